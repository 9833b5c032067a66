//! A session's task: it gets a seat from the gateway, drives the session there, and tells the game
//! how that is going.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tickwire_proto::{Closed, Door, Hello, PROTOCOL_VERSION};
use tickwire_wire::LinkConditions;
use tokio::time::{sleep, sleep_until, timeout};

use super::account::Account;
use super::admission::{self, Admission, Answer, SeatNews};
use super::driver::{Driver, next_event};
use super::login::SavedSeat;
use super::shared::{Intent, Shared};
use super::stream::Endpoint;
use super::{EndReason, ErrorCode, Join, Status, clock, lock};
use crate::joining::JoinRetries;
use crate::session::{Ending, SessionEvent, SessionMachine};

/// For calls that are a courtesy or a hint, and must not hold up the session.
const ASIDE_TIMEOUT: Duration = Duration::from_secs(3);
/// Most resumes take less than this, and never trouble the gateway.
const SEAT_CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// Keeps a gateway that answers long polls at once from being asked in a tight loop.
const POLL_INTERVAL_MIN: Duration = Duration::from_millis(100);

pub(super) struct SessionTask {
    account: Arc<Account>,
    shared: Arc<Shared>,
    link: Arc<Mutex<LinkConditions>>,
    join: Join,
    admission: Admission,
    /// Whether the seat in the credentials is this session's.
    has_saved_seat: bool,
    /// Once the game has a replica, only a resume fits it: a new ticket would start packet numbers
    /// again.
    has_replica: bool,
    /// The room of the seat, if it can go on at another server. Otherwise empty.
    room_id: String,
}

impl SessionTask {
    pub(super) fn new(
        account: Arc<Account>,
        shared: Arc<Shared>,
        link: Arc<Mutex<LinkConditions>>,
        join: Join,
    ) -> Self {
        let admission = Admission::new(join.request());
        Self {
            account,
            shared,
            link,
            join,
            admission,
            has_saved_seat: false,
            has_replica: false,
            room_id: String::new(),
        }
    }

    pub(super) async fn run(mut self) {
        // A session that was dropped leaves its seat in the credentials, for the next one to
        // reclaim.
        if let Err(reason) = self.play().await {
            self.forget_seat();
            self.set_status(Status::Ended(reason));
        }
    }

    /// It is `Ok` only when the game has dropped the session.
    async fn play(&mut self) -> Result<(), EndReason> {
        self.reclaim_saved_seat().await?;
        loop {
            let intent = self.shared.lock().controls.intent;
            match intent {
                Intent::Play => self.claim_seat().await?,
                Intent::Suspend => {
                    self.set_status(Status::Suspended);
                    self.shared.intent_changes_from(Intent::Suspend).await;
                }
                Intent::Leave => {
                    // If nobody hears this, the place or the seat lapses by itself.
                    _ = timeout(ASIDE_TIMEOUT, admission::cancel(&self.account)).await;
                    return Err(EndReason::Left);
                }
                Intent::Abandon => return Ok(()),
            }
        }
    }

    async fn reclaim_saved_seat(&mut self) -> Result<(), EndReason> {
        if self.admission.seeks_new_seat() {
            return Ok(());
        }
        let Some(seat) = self.account.read(|credentials| credentials.seat.clone()) else {
            return Ok(());
        };
        self.has_saved_seat = true;
        let token = seat.token();
        self.room_id.clone_from(&token.room_id);
        let session = SessionMachine::reclaim(token, self.join.udp, clock::now());
        match self.drive(session, seat.endpoint).await {
            // Saved credentials may be older than the seat that the player has now.
            Err(EndReason::SeatLost) if !self.has_replica => {
                self.forget_seat();
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// Gets a ticket and plays with it, until the game wants something else. Asking again is always
    /// safe, since a player has one admission.
    async fn claim_seat(&mut self) -> Result<(), EndReason> {
        self.set_status(Status::Joining);
        let mut retries = JoinRetries::new(self.join.patience, self.admission.takes_any_room());
        loop {
            let asked_at = clock::now();
            let Some(answer) = self
                .shared
                .unless_interrupted(self.admission.ask(&self.account))
                .await
            else {
                return Ok(());
            };
            let (reason, retry_after) = match answer {
                Ok(Answer::Waiting(status)) => {
                    self.set_status(status);
                    retries.handle_queued();
                    self.shared.lock().setback = None;
                    self.shared
                        .unless_interrupted(sleep_until(clock::instant(
                            asked_at + POLL_INTERVAL_MIN,
                        )))
                        .await;
                    continue;
                }
                Ok(Answer::Ticket(endpoint, ticket)) => {
                    self.set_status(Status::Joining);
                    let session =
                        SessionMachine::join(self.hello(ticket), self.join.udp, clock::now());
                    let Err(reason) = self.drive(session, endpoint).await else {
                        return Ok(());
                    };
                    if self.has_replica || !retries.handle_ending(&reason) {
                        return Err(reason);
                    }
                    (reason, None)
                }
                // Maintenance passes too, but its message must not wait for the patience to run out.
                Err(error)
                    if error.is_temporary() && error.code() != Some(ErrorCode::Maintenance) =>
                {
                    (EndReason::not_admitted(error.clone()), error.retry_after())
                }
                Err(error) if error.code() == Some(ErrorCode::NoAdmission) => {
                    return Err(EndReason::SeatLost);
                }
                Err(error) => return Err(EndReason::not_admitted(error)),
            };
            let Some(pause) = retries.pause(asked_at, clock::now(), &mut rand::rng()) else {
                return Err(reason);
            };
            self.shared.lock().setback = Some(reason);
            let pause = retry_after.unwrap_or_default() + pause;
            self.shared.unless_interrupted(sleep(pause)).await;
        }
    }

    /// Runs a session to its end. It is `Ok` if the game hung up, or the player was sent on.
    async fn drive(
        &mut self,
        session: SessionMachine,
        mut endpoint: Endpoint,
    ) -> Result<(), EndReason> {
        let shared = self.shared.clone();
        let driver = Driver::start(session, endpoint.clone(), self.link.clone(), &shared);
        loop {
            let is_resuming = lock(&driver).session.is_resuming();
            let event = tokio::select! {
                biased;
                event = next_event(&driver, &shared) => event,
                news = news_of_seat(&self.account, &endpoint, &self.room_id), if is_resuming => {
                    match news {
                        SeatNews::Unchanged => {}
                        SeatNews::Recovering => lock(&driver).session.keep_trying(clock::now()),
                        SeatNews::Moved(server) => {
                            endpoint = server;
                            lock(&driver).follow(endpoint.clone());
                        }
                        SeatNews::Gone => lock(&driver).session.handle_seat_gone(),
                    }
                    continue;
                }
            };
            match event {
                SessionEvent::Welcomed {
                    token,
                    room,
                    resumed,
                } => {
                    self.room_id.clone_from(&token.room_id);
                    self.account
                        .set_seat(Some(SavedSeat::new(endpoint.clone(), token)));
                    self.has_saved_seat = true;
                    self.has_replica = true;
                    shared.lock().handle_welcome(&endpoint.url, room, resumed);
                }
                SessionEvent::Playing(transport) => {
                    shared.lock().set_playing(transport, clock::now())
                }
                SessionEvent::Moved(address) => {
                    endpoint = (*address).into();
                    lock(&driver).follow(endpoint.clone());
                }
                SessionEvent::ConnectionLost => shared.lock().handle_connection_lost(),
                SessionEvent::Suspended => {
                    shared.lock().stop_timing_pauses();
                    self.set_status(Status::Suspended);
                }
                SessionEvent::Unsuspended if self.has_replica => {
                    self.set_status(Status::Reconnecting)
                }
                SessionEvent::Unsuspended => self.set_status(Status::Joining),
                SessionEvent::Ended(Ending::Closed(Closed {
                    door: Some(door), ..
                })) => {
                    self.go_through(*door);
                    return Ok(());
                }
                SessionEvent::Ended(ending) => return outcome(ending, &endpoint),
            }
        }
    }

    /// Starts again as a player who has just asked for the room behind a door.
    fn go_through(&mut self, door: Door) {
        self.forget_seat();
        self.has_replica = false;
        self.join = self.join.clone().through(door);
        self.admission = Admission::new(self.join.request());
        self.shared.lock().stop_timing_pauses();
    }

    fn hello(&self, ticket: String) -> Hello {
        Hello {
            protocol_version: PROTOCOL_VERSION,
            ticket,
            name: self.join.name.clone(),
            options_json: self.join.options_json.clone(),
            supports_prediction: true,
            supports_moving: true,
        }
    }

    fn forget_seat(&mut self) {
        if std::mem::take(&mut self.has_saved_seat) {
            self.account.set_seat(None);
        }
    }

    fn set_status(&self, status: Status) {
        self.shared.lock().status = status;
    }
}

fn outcome(ending: Ending, endpoint: &Endpoint) -> Result<(), EndReason> {
    EndReason::of(ending, &endpoint.url).map_or(Ok(()), Err)
}

/// A dead or frozen server cannot say that a seat is gone or has moved, but the gateway can, long
/// before the hold is over. Asking is also what has a dead server's room recovered.
///
/// The gateway must say twice that a seat is gone, because it also knows of none for a moment after
/// Redis is flushed.
async fn news_of_seat(account: &Account, endpoint: &Endpoint, room_id: &str) -> SeatNews {
    let mut said_gone = false;
    let mut pause = SEAT_CHECK_INTERVAL;
    loop {
        sleep(std::mem::replace(&mut pause, SEAT_CHECK_INTERVAL)).await;
        let asking = admission::ask_after_seat(account, endpoint, room_id);
        let news = match timeout(ASIDE_TIMEOUT, asking).await {
            Ok(Ok(news)) => news,
            Ok(Err(error)) => {
                pause = pause.max(error.retry_after().unwrap_or_default());
                SeatNews::Unchanged
            }
            Err(_) => SeatNews::Unchanged,
        };
        match news {
            SeatNews::Unchanged => said_gone = false,
            SeatNews::Gone if !said_gone => said_gone = true,
            news => return news,
        }
    }
}

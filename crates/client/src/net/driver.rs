//! A session's task: it gets a seat, plays on one connection after another, and says why it stopped.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tickwire_proto::{Hello, Leave, PROTOCOL_VERSION, Resume, Welcome, client_frame, server_frame};
use tokio::time::{Instant, sleep, timeout};

use super::account::Account;
use super::admission::{self, Admission, Answer};
use super::clock::Backoff;
use super::connection::{Connection, Ending};
use super::login::Seat;
use super::mailbox::{Mailbox, Wish};
use super::stream::{Endpoint, Stream};
use super::{EndReason, ErrorCode, Join, Status};

/// For TCP, TLS, the WebSocket upgrade and the Welcome together.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(8);
/// For calls that are a courtesy or a hint, and must not hold up the session.
const ASIDE_TIMEOUT: Duration = Duration::from_secs(3);
/// Most resumes take less than this, and never trouble the gateway.
const GONE_CHECK_INTERVAL: Duration = Duration::from_secs(1);
const RETRY: Backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(2));
/// Keeps a gateway that answers long polls at once from being asked in a tight loop.
const POLL_INTERVAL_MIN: Duration = Duration::from_millis(100);
/// How many rooms may refuse a player before matchmaking is given up, since the reason may be one that every room has.
const REFUSALS_MAX: u32 = 3;

pub(super) struct Driver {
    account: Arc<Account>,
    mailbox: Arc<Mailbox>,
    join: Join,
    admission: Admission,
    seat: Option<Seat>,
    /// Once the game has a replica, only a resume fits it: a new ticket would start packet numbers again.
    started: bool,
}

impl Driver {
    pub(super) fn new(account: Arc<Account>, mailbox: Arc<Mailbox>, mut join: Join) -> Self {
        let admission = Admission::new(join.request.take());
        Self { account, mailbox, join, admission, seat: None, started: false }
    }

    pub(super) async fn run(mut self) {
        if !self.admission.seeks_new_seat() {
            self.seat = self.account.read(|credentials| credentials.seat.clone());
        }
        // A session that was dropped leaves its seat in the credentials, for the next one to reclaim.
        if let Some(reason) = self.follow_wishes().await {
            if self.seat.is_some() {
                self.account.set_seat(None);
            }
            self.set_status(Status::Ended(reason));
        }
    }

    async fn follow_wishes(&mut self) -> Option<EndReason> {
        loop {
            let wish = self.mailbox.open().controls.wish;
            match wish {
                Wish::Play => {
                    if let Err(reason) = self.play().await {
                        return Some(reason);
                    }
                }
                Wish::Suspend => {
                    self.set_status(Status::Suspended);
                    self.mailbox.wish_changes_from(Wish::Suspend).await;
                }
                Wish::Leave => {
                    // If nobody hears this, the place or the seat lapses by itself.
                    _ = timeout(ASIDE_TIMEOUT, self.leave()).await;
                    return Some(EndReason::Left);
                }
                Wish::Abandon => return None,
            }
        }
    }

    /// Makes one connection and plays on it, until it is lost or the game wants something else.
    async fn play(&mut self) -> Result<(), EndReason> {
        self.set_status(if self.started { Status::Reconnecting } else { Status::Joining });
        let mailbox = self.mailbox.clone();
        let (stream, endpoint, mut welcome) = tokio::select! {
            biased;
            () = mailbox.wish_changes_from(Wish::Play) => return Ok(()),
            welcomed = self.connect() => welcomed?,
        };

        mailbox.open().server = Some(endpoint.url.clone());
        let (session_id, resume_key, hold_ms) = (welcome.session_id, welcome.resume_key.clone(), welcome.hold_ms);
        self.seat = Some(Seat { endpoint, session_id, resume_key, hold_ms });
        self.account.set_seat(self.seat.clone());
        if !std::mem::replace(&mut self.started, true) {
            mailbox.open().room = Some(welcome.room.take().unwrap_or_default());
        }
        match Connection::new(&mailbox, stream, &welcome, self.join.udp).run().await {
            Ending::Closed(closed) => return Err(EndReason::closed(closed)),
            Ending::Lost => {
                self.set_status(Status::Reconnecting);
                mailbox.open().stats.connections_lost += 1;
                // Those whom one fault dropped together do not all come back in the same millisecond.
                let pause = { RETRY }.pause(&mut rand::rng()) / 4;
                sleep(pause).await;
            }
            Ending::HungUp => {}
        }
        Ok(())
    }

    async fn connect(&mut self) -> Result<(Stream, Endpoint, Welcome), EndReason> {
        if let Some(seat) = self.seat.clone() {
            match self.resume(&seat).await {
                Ok((stream, welcome)) => return Ok((stream, seat.endpoint, welcome)),
                // Saved credentials may be older than the seat that the player has now.
                Err(EndReason::SeatLost) if !self.started => {
                    self.seat = None;
                    self.account.set_seat(None);
                }
                Err(reason) => return Err(reason),
            }
        }
        self.claim_seat().await
    }

    /// Gets a ticket and presents it. Asking again is always safe, since a player has one admission.
    async fn claim_seat(&mut self) -> Result<(Stream, Endpoint, Welcome), EndReason> {
        let mut retry = RETRY;
        let mut failing_since = None;
        let mut refusals = 0;
        loop {
            let asked_at = Instant::now();
            let (reason, retry_after) = match self.admission.ask(&self.account).await {
                Ok(Answer::Waiting(status)) => {
                    self.set_status(status);
                    (retry, failing_since) = (RETRY, None);
                    tokio::time::sleep_until(asked_at + POLL_INTERVAL_MIN).await;
                    continue;
                }
                Ok(Answer::Ticket(endpoint, ticket)) => {
                    self.set_status(Status::Joining);
                    match handshake(&endpoint, self.hello(ticket)).await {
                        Ok((stream, welcome)) => return Ok((stream, endpoint, welcome)),
                        Err(
                            reason @ (EndReason::Unreachable(_)
                            | EndReason::SeatLost
                            | EndReason::RoomClosed(_)
                            | EndReason::RoomFailed
                            | EndReason::ShuttingDown),
                        ) => (reason, None),
                        Err(reason @ EndReason::Refused(_)) if self.admission.takes_any_room() => {
                            refusals += 1;
                            if refusals == REFUSALS_MAX {
                                return Err(reason);
                            }
                            (reason, None)
                        }
                        Err(reason) => return Err(reason),
                    }
                }
                Err(error) if error.is_temporary() => (EndReason::not_admitted(error.clone()), error.retry_after()),
                Err(error) if error.code() == Some(ErrorCode::NoAdmission) => return Err(EndReason::SeatLost),
                Err(error) => return Err(EndReason::not_admitted(error)),
            };
            if failing_since.get_or_insert(asked_at).elapsed() >= self.join.patience {
                return Err(reason);
            }
            let pause = retry_after.unwrap_or_default() + retry.pause(&mut rand::rng());
            sleep(pause).await;
        }
    }

    /// Tries for as long as the seat is held, and needs no gateway to succeed.
    async fn resume(&self, seat: &Seat) -> Result<(Stream, Welcome), EndReason> {
        let attempts = async {
            let give_up_at = Instant::now() + Duration::from_millis(seat.hold_ms.into());
            let mut retry = RETRY;
            loop {
                match handshake(&seat.endpoint, self.resume_frame(seat)).await {
                    Err(EndReason::Unreachable(_)) if Instant::now() < give_up_at => {}
                    outcome => return outcome.inspect(|_| self.mailbox.open().stats.resumes += 1),
                }
                let pause = retry.pause(&mut rand::rng());
                sleep(pause).await;
            }
        };
        tokio::select! {
            biased;
            outcome = attempts => outcome,
            () = self.word_that_it_is_gone(seat) => Err(EndReason::SeatLost),
        }
    }

    /// A dead or frozen server cannot say that a seat is gone, but the gateway can, long before the hold is over. It
    /// must say so twice, because it also knows of no seats for a moment after Redis is flushed.
    async fn word_that_it_is_gone(&self, seat: &Seat) {
        let mut said_gone = false;
        loop {
            sleep(GONE_CHECK_INTERVAL).await;
            let answer = timeout(ASIDE_TIMEOUT, admission::is_gone(&self.account, &seat.endpoint)).await;
            if let Ok(Err(error)) = &answer {
                sleep(error.retry_after().unwrap_or_default()).await;
            }
            let gone = matches!(answer, Ok(Ok(true)));
            if std::mem::replace(&mut said_gone, gone) && gone {
                return;
            }
        }
    }

    /// A seat is given up with its own key. The gateway would free whichever seat the player has now, and that may be
    /// another device's.
    async fn leave(&self) {
        let Some(seat) = &self.seat else {
            _ = admission::cancel(&self.account).await;
            return;
        };
        if let Ok((mut stream, _)) = handshake(&seat.endpoint, self.resume_frame(seat)).await {
            stream.send(client_frame::Kind::Leave(Leave {}));
            while !matches!(stream.receive().await, Err(_) | Ok(Some(server_frame::Kind::Closed(_)))) {}
        }
    }

    fn resume_frame(&self, seat: &Seat) -> client_frame::Kind {
        client_frame::Kind::Resume(Resume {
            protocol_version: PROTOCOL_VERSION,
            session_id: seat.session_id,
            resume_key: seat.resume_key.clone(),
            restart: !self.started,
        })
    }

    fn hello(&self, ticket: String) -> client_frame::Kind {
        let (name, options_json) = (self.join.name.clone(), self.join.options_json.clone());
        client_frame::Kind::Hello(Hello { protocol_version: PROTOCOL_VERSION, ticket, name, options_json })
    }

    fn set_status(&self, status: Status) {
        self.mailbox.open().status = status;
    }
}

async fn handshake(endpoint: &Endpoint, first: client_frame::Kind) -> Result<(Stream, Welcome), EndReason> {
    let exchange = async {
        let mut stream = Stream::connect(endpoint).await?;
        stream.send(first);
        loop {
            match stream.receive().await? {
                Some(server_frame::Kind::Welcome(welcome)) => return Ok(Ok((stream, welcome))),
                Some(server_frame::Kind::Closed(closed)) => return Ok(Err(EndReason::closed(closed))),
                _ => {}
            }
        }
    };
    let outcome: io::Result<_> = timeout(HANDSHAKE_TIMEOUT, exchange).await.unwrap_or_else(|late| Err(late.into()));
    outcome.unwrap_or_else(|error| Err(EndReason::Unreachable(format!("{}: {error}", endpoint.url))))
}

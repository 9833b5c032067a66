//! One bot, through one session after another.

use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};

use super::Plan;
use super::report::Tally;
use crate::net::{Client, EndReason, ErrorCode, Join, Session, Status};
use crate::{Bot, BotRng};

const REJOIN_PAUSE: Duration = Duration::from_millis(500);

/// A [`Player`] of whatever game.
pub(super) trait AnyPlayer {
    fn frame(&mut self, plan: &Plan, now: Instant);
    /// Leaves, and joins no more.
    fn retire(&mut self);
    fn is_done(&self) -> bool;
    fn tally(&self) -> Tally;
    fn last_match(&self) -> Option<&str>;
    fn client(&self) -> &Client;
}

pub(super) struct Player<B: Bot> {
    client: Client,
    join: Join,
    rng: BotRng,
    /// `None` once it has retired.
    join_at: Option<Instant>,
    visit: Option<Visit<B>>,
    /// All but the present session's statistics.
    tally: Tally,
    last_match: Option<String>,
}

struct Visit<B: Bot> {
    session: Session<B::Schema>,
    bot: B,
    last_frame_at: Instant,
    time_left: Option<Duration>,
}

impl<B: Bot> Player<B> {
    pub(super) fn new(client: Client, join: Join, index: u32, seed: u64, join_at: Instant) -> Self {
        let mut rng = BotRng::seed_from_u64(seed);
        rng.set_stream(index.into());
        Self {
            client,
            join,
            rng,
            join_at: Some(join_at),
            visit: None,
            tally: Tally::default(),
            last_match: None,
        }
    }

    fn begin_visit(&mut self, plan: &Plan, now: Instant) {
        self.visit = Some(Visit {
            session: self.client.join(self.join.clone()),
            bot: B::new(&mut self.rng),
            last_frame_at: now,
            time_left: plan
                .churn
                .map(|stay| stay.mul_f32(self.rng.random_range(0.5..1.5))),
        });
    }

    fn end_visit(&mut self, reason: &EndReason, now: Instant) {
        self.tally = self.tally();
        self.tally.add_ending(reason);
        self.visit = None;
        self.join_at = self
            .join_at
            .filter(|_| may_pass(reason))
            .map(|_| now + REJOIN_PAUSE);
    }
}

impl<B: Bot> AnyPlayer for Player<B> {
    fn frame(&mut self, plan: &Plan, now: Instant) {
        let Some(visit) = &mut self.visit else {
            if self.join_at.is_some_and(|at| now >= at) {
                self.begin_visit(plan, now);
            }
            return;
        };
        let elapsed = now - std::mem::replace(&mut visit.last_frame_at, now);
        if let Some(replica) = visit.session.update() {
            visit.bot.frame(replica, replica.dt(), &mut self.rng);
            while replica.poll_event().is_some() {}
            self.tally.played += elapsed;
            if let Some(result) = replica.last_result()
                && self.last_match.as_ref() != Some(&result.match_id)
            {
                self.last_match = Some(result.match_id.clone());
                self.tally.results += 1;
            }
            visit.time_left = visit.time_left.map(|left| left.saturating_sub(elapsed));
        }
        visit.session.flush();

        if let Status::Ended(reason) = visit.session.status().clone() {
            self.end_visit(&reason, now);
        } else if visit.time_left == Some(Duration::ZERO) {
            visit.session.leave();
        }
        if plan.one_match && self.last_match.is_some() {
            self.retire();
        }
    }

    fn retire(&mut self) {
        self.join_at = None;
        self.visit.iter().for_each(|visit| visit.session.leave());
    }

    fn is_done(&self) -> bool {
        self.join_at.is_none() && self.visit.is_none()
    }

    fn tally(&self) -> Tally {
        let mut tally = self.tally.clone();
        tally.status = self
            .visit
            .as_ref()
            .map(|visit| visit.session.status().clone());
        tally.setback = self
            .visit
            .as_ref()
            .and_then(|visit| visit.session.setback());
        if let Some(Visit { session, .. }) = &self.visit {
            tally.add_session(&session.stats());
            tally.snapshots += session
                .replica()
                .map_or(0, |replica| replica.stats().snapshots);
        }
        tally
    }

    fn last_match(&self) -> Option<&str> {
        self.last_match.as_deref()
    }

    fn client(&self) -> &Client {
        &self.client
    }
}

/// Whether joining again could end differently.
fn may_pass(reason: &EndReason) -> bool {
    match reason {
        EndReason::NotAdmitted(error) => {
            let passing = [
                ErrorCode::RoomFull,
                ErrorCode::RoomLocked,
                ErrorCode::UnknownMode,
            ];
            error.is_temporary() || error.code().is_some_and(|code| passing.contains(&code))
        }
        EndReason::Refused(_)
        | EndReason::Banned { .. }
        | EndReason::Maintenance(_)
        | EndReason::UpdateRequired
        | EndReason::Incompatible(_) => false,
        _ => true,
    }
}

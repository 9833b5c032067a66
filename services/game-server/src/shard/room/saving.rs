//! Taking a room's checkpoints, and acting on what becomes of them.

use tickwire_proto::{self as proto, CloseReason};
use tickwire_room::{CheckpointError, Output, SavedRoom};

use super::handover::Stake;
use super::publisher::Publisher;
use super::{Room, Standing};
use crate::checkpoints::{Fate, NamedParcel, Receipt};
use crate::clock::unix_ms;
use crate::metrics::Fault;
use crate::shard::{Context, closed};

impl Room {
    pub(super) fn epoch(&self) -> u64 {
        self.publisher.as_ref().map_or(0, Publisher::epoch)
    }

    pub(super) fn is_named(&self) -> bool {
        self.options.key.is_some()
    }

    /// Starts a commit or a result on its way to the database.
    pub(super) fn take_stake(&mut self, output: Output, at_unix_ms: i64, context: &Context) {
        let Some(stake) = Stake::of(output, &context.server.server_id, self.epoch(), at_unix_ms)
        else {
            return;
        };
        match &mut self.publisher {
            Some(publisher) => publisher.hold(stake, context.now()),
            None => stake.hand_over(context),
        }
    }

    /// Sends a checkpoint if one is due, and lets go of whatever has waited long enough.
    pub(super) fn publish(&mut self, context: &Context) {
        let now = context.now();
        if self.standing == Standing::Moving {
            return;
        }
        if self.publisher.as_ref().is_some_and(|it| it.is_due(now)) {
            self.send_checkpoint(false, context);
        }
        let Some(publisher) = &mut self.publisher else {
            return;
        };
        while let Some(stake) = publisher.release(now) {
            stake.hand_over(context);
        }
        if publisher.is_urgent() {
            context.server.checkpoints.hurry();
        }
        while let Some(match_id) = publisher.next_final_result(now) {
            self.game.run(|game| game.result_saved(&match_id));
        }
    }

    /// Puts a named room to sleep, or says that a match must not be restored.
    pub(super) fn publish_the_end(&mut self, context: &Context) {
        if self.publisher.is_some() {
            self.send_checkpoint(true, context);
        }
    }

    pub(super) fn handle_receipt(&mut self, receipt: Receipt) {
        let awaiting = |it: &&mut Publisher| it.awaits(receipt.epoch, receipt.serial);
        let Some(publisher) = self.publisher.as_mut().filter(awaiting) else {
            return;
        };
        match receipt.fate {
            Fate::Stored { bytes, answer } => {
                publisher.note_stored(bytes, &answer.verdicts);
                self.handle_stored(answer.verdicts, answer.data);
            }
            Fate::Failed => publisher.note_failure(),
            Fate::Superseded => self.supersede(u64::MAX),
            Fate::Deleted => {
                let why = closed(CloseReason::RoomClosed, "");
                self.standing = Standing::Gone(Some(Box::new(why)));
            }
        }
    }

    pub(super) fn handle_result_saved(&mut self, match_id: &str) {
        match &mut self.publisher {
            Some(publisher) => publisher.note_result_saved(match_id),
            None => drop(self.game.run(|game| game.result_saved(match_id))),
        }
    }

    /// A result from an epoch that has passed was dropped, and a moving room's may have passed.
    pub(super) fn handle_result_delivered(&mut self, match_id: &str, epoch: u64) {
        let counts = |it: &&mut Publisher| it.epoch() == epoch && self.standing != Standing::Moving;
        if let Some(publisher) = self.publisher.as_mut().filter(counts) {
            publisher.note_result_stored(match_id);
            self.game.run(|game| {
                game.result_saved(match_id);
                game.result_stored(match_id);
            });
        }
    }

    /// With no `saved`, it only names the room.
    pub(super) fn checkpoint_of(&self, saved: Option<SavedRoom>) -> proto::Checkpoint {
        let mut checkpoint = proto::Checkpoint {
            room_id: self.options.id.clone(),
            mode: self.mode.name().into(),
            code: self.options.code.clone(),
            private: self.options.private,
            epoch: self.epoch(),
            taken_at_unix_ms: unix_ms(),
            opened_at_unix_ms: self.opened_at_unix_ms,
            ..Default::default()
        };
        if let Some(saved) = saved {
            checkpoint.last_commit = saved.last_commit;
            checkpoint.last_result = saved.last_result;
            checkpoint.state = saved.bytes;
            checkpoint.seats = self.seating.save();
        }
        checkpoint
    }

    fn send_checkpoint(&mut self, is_last: bool, context: &Context) {
        let is_named = self.is_named();
        let is_over = !is_named && (is_last || self.game.is_closing());
        let saved = if is_over { None } else { self.save(context) };
        let has_state = saved.is_some();
        // Once a match can be restored no more, nothing can undo any of its results.
        let last_result = saved.as_ref().map_or(u64::MAX, |saved| saved.last_result);
        let mut checkpoint = self.checkpoint_of(saved);
        let Some(publisher) = &mut self.publisher else {
            return;
        };
        checkpoint.serial = publisher.send(last_result, context.now());
        let queue = &context.server.checkpoints;
        if !is_named {
            queue.push_match(checkpoint);
            // Only players have a room recovered, so one that they have all left is in no hurry.
            if is_over && !self.is_deserted {
                queue.hurry();
            }
            if is_last {
                publisher
                    .release_all()
                    .for_each(|stake| stake.hand_over(context));
            }
        } else if has_state || is_last {
            // With no state the room goes back to its last checkpoint, so nothing since may count.
            let mut parcel = NamedParcel::default();
            parcel.request.checkpoint = Some(checkpoint);
            parcel.request.sleeps = is_last;
            if has_state {
                parcel.request.commits = publisher.unconfirmed().to_vec();
            }
            if has_state && is_last {
                parcel.results = publisher.release_results();
            }
            queue.push_named(parcel);
        }
    }

    /// The state of a game that has failed cannot be trusted.
    fn save(&mut self, context: &Context) -> Option<SavedRoom> {
        if self.has_failed {
            return None;
        }
        let saved = self.game.run(|game| game.checkpoint())?;
        if let Err(error) = &saved {
            self.report_unsaved(error, context);
        }
        saved.ok()
    }

    fn report_unsaved(&mut self, error: &CheckpointError, context: &Context) {
        context.server.metrics.faults.count(Fault::Checkpoint);
        let room = &self.options.id;
        if self.is_named() {
            tracing::error!(room, %error, "a named room cannot be saved, so it goes back to its last checkpoint");
            self.has_failed = true;
            self.game
                .run(|game| game.close(CloseReason::RoomFailed, ""));
        } else if !std::mem::replace(&mut self.was_unsaved, true) {
            tracing::error!(room, %error, "a room cannot be saved, so it would not outlive this server");
        }
    }
}

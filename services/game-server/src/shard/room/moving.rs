//! A room that comes from another server, or goes to one.

use std::time::Duration;

use tickwire_proto::move_room_response::Owner;
use tickwire_proto::{self as proto, CloseReason, RestoreCause};
use tickwire_room::HostedRoom;
use tickwire_wire::Time;

use super::publisher::Publisher;
use super::{Room, RoomKey, Standing};
use crate::shard::sandbox::Sandbox;
use crate::shard::{Context, Leaving, Restore, closed};
use crate::shards::Tenancy;

/// How long a restored room waits for those who were connected.
const GATHERING_TIME: Duration = Duration::from_secs(3);
/// How long an empty named room stays awake for those who asked for it.
const LINGER: Duration = Duration::from_secs(10);

impl Room {
    pub(in crate::shard) fn restore(
        key: RoomKey,
        restore: Restore,
        tenancy: Tenancy,
        context: &mut Context,
    ) -> Self {
        let now = context.now();
        let cause = restore.request.cause();
        let checkpoint = restore.request.checkpoint.unwrap_or_default();
        let game = Sandbox::open(tenancy, || restore.game);
        // Rooms are restored many at a time and in full play, too quickly for their cost to show.
        let rules = restore.mode.rules();
        let phase = context
            .slots
            .place_apart(rules.max_players, rules.tick_rate, now);
        let mut room = Self::new(key, restore.options, restore.mode, game, phase, now);
        room.opened_at_unix_ms = checkpoint.opened_at_unix_ms;
        room.standing = Standing::Gathering {
            until: now + GATHERING_TIME,
        };
        room.seating
            .restore(checkpoint.seats, restore.capacity, &mut room.game, context);
        if cause == RestoreCause::Woken {
            room.keep(now);
            room.take_mode_settings(context);
        }
        // What it sends again is dated from the checkpoint.
        let _ = room.take_outputs(checkpoint.taken_at_unix_ms, context);
        context.server.metrics.restores.count(cause.into());
        tracing::info!(
            room = room.id(),
            epoch = room.epoch(),
            ?cause,
            "a room has been restored"
        );
        room
    }

    /// Starts a restored room once its players are back, or have had their time.
    pub(super) fn gather(&mut self, now: Time) {
        let Standing::Gathering { until } = self.standing else {
            return;
        };
        if now >= until || !self.seating.expects_anyone() || self.game.is_closing() {
            self.seating.stop_expecting(&mut self.game);
            let start = self.phase.last_start(now);
            self.game.run(|game| game.restart_clock(start));
            self.standing = Standing::Running;
        }
    }

    pub(super) fn keep(&mut self, now: Time) {
        if self.is_named() {
            self.kept_until = now + LINGER;
        }
    }

    /// The others are drained once it is known that they have nowhere to go.
    pub(in crate::shard) fn drain_unless_restorable(&mut self) {
        if self.publisher.is_none() {
            self.game.run(HostedRoom::drain);
        }
    }

    pub(super) fn leave(&mut self, is_final: bool, now: Time) -> Result<Leaving, String> {
        if let Some(obstacle) = self.obstacle_to_moving(now) {
            return Err(obstacle.into());
        }
        let save = if is_final {
            HostedRoom::last_checkpoint
        } else {
            HostedRoom::checkpoint
        };
        let saved = self
            .game
            .run(|game| save(game))
            .ok_or("its game has failed")?;
        let saved = saved.map_err(|error| error.to_string())?;
        if is_final {
            self.standing = Standing::Moving;
        }
        let name = self.options.key.clone().map(|room_key| proto::RoomName {
            room_key,
            maker: self.options.maker.clone().unwrap_or_default(),
        });
        Ok(Leaving {
            checkpoint: self.checkpoint_of(Some(saved)),
            name,
        })
    }

    fn obstacle_to_moving(&mut self, now: Time) -> Option<&'static str> {
        if self.publisher.is_none() {
            Some("its game does not make checkpoints")
        } else if self.game.is_closing() || !self.seating.has_players() {
            Some("it is closing")
        } else if self.is_paused(now) {
            Some("it is paused, or already moving")
        } else if !self.seating.can_all_follow() {
            Some("one of its clients cannot follow")
        } else {
            None
        }
    }

    pub(super) fn end_move(&mut self, owner: Option<Owner>, now: Time) {
        if self.standing != Standing::Moving {
            return;
        }
        self.standing = match owner {
            Some(Owner::KeptInEpoch(epoch)) => {
                // The database drops whatever is still on its way from the last epoch.
                self.publisher = Some(Publisher::new(self.is_named(), epoch, now));
                self.game.run(HostedRoom::resend_unconfirmed);
                Standing::Running
            }
            Some(Owner::MovedTo(address)) => Standing::Gone(Some(Box::new(proto::Closed {
                moved_to: Some(Box::new(address)),
                ..closed(CloseReason::Moved, "")
            }))),
            None => Standing::Gone(None),
        };
    }

    /// A moving room hears who has it from the answer to its move.
    pub(super) fn supersede(&mut self, epoch: u64) {
        if self.standing != Standing::Moving {
            self.make_way_for(epoch);
        }
    }

    /// Its clients are told nothing, so they resume, and ask a gateway where.
    pub(in crate::shard) fn make_way_for(&mut self, epoch: u64) {
        if self.epoch() < epoch {
            tracing::warn!(
                room = self.id(),
                "a room has gone on elsewhere, so this copy ends"
            );
            self.standing = Standing::Gone(None);
        }
    }
}

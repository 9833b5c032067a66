//! What comes of players' commands.

use tickwire_room::{Command, Delivery, Room, RoomError};

use super::Wave;
use crate::messages::{self, Blow, Deed, Push};

const STUNNED_DAMAGE: u32 = 4;

/// Why a command came to nothing.
enum Failure {
    Refused(&'static str),
    Room(RoomError),
}

impl From<&'static str> for Failure {
    fn from(reason: &'static str) -> Self {
        Self::Refused(reason)
    }
}

impl From<RoomError> for Failure {
    fn from(error: RoomError) -> Self {
        Self::Room(error)
    }
}

impl Wave {
    pub(super) fn handle_command(
        &mut self,
        room: &mut Room<Self>,
        command: Command<messages::Command>,
    ) -> Result<(), RoomError> {
        match self.carry_out(room, &command) {
            Ok(()) => {}
            Err(Failure::Refused(reason)) => room.refuse(command.origin, reason),
            Err(Failure::Room(error)) => return Err(error),
        }
        Ok(())
    }

    fn carry_out(
        &mut self,
        room: &mut Room<Self>,
        command: &Command<messages::Command>,
    ) -> Result<(), Failure> {
        let seat = command.seat;
        let path = command.body.path.as_ref();
        let fighter = self
            .fighters
            .get_mut(&seat)
            .ok_or("you are not in a fight")?;
        let evidence = self.waves.evidence(room);
        let tick_rate = evidence.tick_rate;

        // Commands come in order, so all that a client has to say about earlier ticks has been
        // said.
        let dated = path.map_or(command.sent_at.tick(tick_rate), |path| path.last_tick);
        if dated > evidence.latest_tick() {
            return Err("that tick has not come".into());
        }
        if let Some(path) = path {
            fighter.watch.handle_path(path);
        }
        let Some(deed) = command.body.deed else {
            path.ok_or("the command is unknown")?;
            fighter.judge_until(dated, &self.stage, evidence);
            return Ok(());
        };
        let judge_until = match deed {
            Deed::Caught(catch) => catch.tick.min(dated),
            Deed::Escaped(tick) => tick.min(dated),
            Deed::Strike(_) | Deed::Push(_) => dated,
        };
        fighter.judge_until(judge_until, &self.stage, evidence);
        let tick = dated.max(fighter.watch.judged());

        match deed {
            Deed::Caught(catch) => fighter.handle_catch(catch, path, &self.stage, evidence)?,
            Deed::Escaped(tick) => fighter
                .catches
                .handle_escape(tick, evidence.latest_tick())?,
            _ if !room.in_match() => return Err("you are not in a fight".into()),
            _ if fighter.is_down() => return Err("you are down".into()),
            Deed::Strike(_) => {
                fighter.touch(self.stage.level.boss.rect(), tick, tick_rate)?;
                let is_stunned = (self.stunned_from..room.shared().stunned_until).contains(&tick);
                let damage = if is_stunned { STUNNED_DAMAGE } else { 1 };
                fighter.tally.damage_dealt += damage;
                let least = u32::from(self.stage.settings.practice);
                room.update_shared(|arena| {
                    arena.boss_health = arena.boss_health.saturating_sub(damage).max(least)
                })?;
                room.emit(
                    Delivery::everyone(),
                    &Blow {
                        seat: seat.0,
                        damage,
                    },
                )?;
            }
            Deed::Push(Push {
                crystal: index,
                right,
            }) => {
                let index = index as usize;
                let place = *room
                    .shared()
                    .crystals
                    .get(index)
                    .ok_or("there is no such crystal")?;
                let notches = &self.stage.level.crystals[index].notches;
                let notch = (place.notch as usize).checked_add_signed(if right { 1 } else { -1 });
                let notch = notch
                    .filter(|&notch| notch < notches.len())
                    .ok_or("the crystal is at the end of its rail")?;
                if room.tick() < place.arrives {
                    return Err("the crystal is still moving".into());
                }
                fighter.touch(notches[place.notch as usize].rect(), tick, tick_rate)?;
                self.waves.move_crystal(room, &self.stage, index, notch)?;
            }
        }
        Ok(())
    }
}

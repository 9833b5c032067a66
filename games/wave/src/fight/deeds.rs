//! What comes of players' commands.

use std::time::Duration;

use tickwire_maps::Rect;
use tickwire_room::{Command, Delivery, Room, RoomError, SeatId};

use super::{Fighter, Wave};
use crate::character::{REACH, gap_to};
use crate::messages::{self, Blow, Deed, Pose, Push};

/// The time from one strike or push to the next.
pub(crate) const COOLDOWN: Duration = Duration::from_millis(500);
/// A bad link delivers commands in bunches, so this many can be saved up.
const SAVED_UP: u32 = 3;
/// The server's idea of where a player is can be a report or two old.
const REACH_LEEWAY: f32 = 2.0;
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
        match self.carry_out(room, command.seat, command.body.deed) {
            Ok(()) => {}
            Err(Failure::Refused(reason)) => room.refuse(command.origin, reason),
            Err(Failure::Room(error)) => return Err(error),
        }
        Ok(())
    }

    fn carry_out(&mut self, room: &mut Room<Self>, seat: SeatId, deed: Option<Deed>) -> Result<(), Failure> {
        let fighter = self.fighters.get_mut(&seat).filter(|_| room.in_match()).ok_or("you are not in a fight")?;
        match deed.ok_or("the command is unknown")? {
            Deed::Escaped(tick) => fighter.watch.handle_escape(tick, room.tick())?,
            _ if fighter.vitals.hearts == 0 => return Err("you are down".into()),
            Deed::Caught(catch) => {
                fighter.watch.handle_catch(catch, self.waves.evidence(room.tick()))?;
                fighter.vitals.caught += 1;
                fighter.lose_heart(&self.stage.settings);
            }
            Deed::Strike(_) => {
                fighter.touch(room, self.stage.level.boss.rect())?;
                let damage = if room.tick() < room.shared().stunned_until { STUNNED_DAMAGE } else { 1 };
                fighter.damage_dealt += damage;
                let least = u32::from(self.stage.settings.practice);
                room.update_shared(|arena| arena.boss_health = arena.boss_health.saturating_sub(damage).max(least))?;
                room.emit(Delivery::everyone(), &Blow { seat: seat.0, damage })?;
            }
            Deed::Push(Push { crystal: index, right }) => {
                let index = index as usize;
                let place = *room.shared().crystals.get(index).ok_or("there is no such crystal")?;
                let notches = &self.stage.level.crystals[index].notches;
                let notch = (place.notch as usize).checked_add_signed(if right { 1 } else { -1 });
                let notch =
                    notch.filter(|&notch| notch < notches.len()).ok_or("the crystal is at the end of its rail")?;
                if room.tick() < place.arrives {
                    return Err("the crystal is still moving".into());
                }
                fighter.touch(room, notches[place.notch as usize].rect())?;
                self.waves.move_crystal(room, &self.stage, index, notch)?;
            }
        }
        Ok(())
    }
}

impl Fighter {
    /// Spends a turn on touching `target`, if the player is free, near and rested.
    fn touch(&mut self, room: &Room<Wave>, target: Rect) -> Result<(), &'static str> {
        if self.watch.pose(room.tick()) == Pose::Swept {
            return Err("a wave has you");
        }
        if room.entity(self.body).is_none_or(|body| gap_to(body.transform().xy(), target) > REACH + REACH_LEEWAY) {
            return Err("it is out of reach");
        }
        let rested_at = self.rested_at.max(room.now() - COOLDOWN * (SAVED_UP - 1));
        if rested_at > room.now() {
            return Err("it is too soon");
        }
        self.rested_at = rested_at + COOLDOWN;
        Ok(())
    }
}

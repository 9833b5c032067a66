//! The client's half of the rules.

use std::ops::Range;

use tickwire_client::{EntityId, MapData, Replica, SeatId, Time};

use crate::{Action, Chassis, Controls, Course, Effect, Kart, MISSILE_RANGE, RacerState};

/// A longer frame than this is not caught up on. The room would not accept the distance.
const MAX_FRAME_SECONDS: f64 = 4.0;

/// Drives a player's kart: it holds it on the grid, applies boosts and hits, and reports each move.
#[derive(Debug, Default)]
pub struct Cockpit {
    course: Option<(MapData, Course)>,
    kart: Option<(EntityId, Chassis)>,
    /// As it was known when the frame began, since news must not act on time that passed before it came.
    racer: RacerState,
}

impl Cockpit {
    /// The room's course, from the first frame after its map has come.
    pub fn course(&self) -> Option<&Course> {
        self.course.as_ref().map(|(_, course)| course)
    }

    /// The player's kart after the last frame, if they have one.
    pub fn chassis(&self) -> Option<&Chassis> {
        self.kart.as_ref().map(|(_, chassis)| chassis)
    }

    /// The nearest rival who is this many metres ahead along the track, and within a missile's range.
    pub fn rival_ahead(&self, replica: &Replica<Kart>, metres: Range<f32>) -> Option<SeatId> {
        let (course, chassis) = self.course().zip(self.chassis())?;
        let ahead = replica.entities().filter(|kart| !kart.is_own()).filter_map(|kart| {
            let place = course.find(kart.transform().xy(), chassis.distance, MISSILE_RANGE)?;
            let gap = course.track().gap(chassis.distance, place.distance);
            metres.contains(&gap).then_some((gap, kart.owner()?))
        });
        ahead.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, seat)| seat)
    }

    /// Plays one frame. Call it after each [`Replica::advance`], with or without a kart.
    pub fn drive(&mut self, replica: &mut Replica<Kart>, controls: Controls) {
        if let Some(map) = replica.map()
            && self.course.as_ref().is_none_or(|(known, _)| known.sha256() != map.sha256())
        {
            self.course = Course::from_bytes(map.bytes()).ok().map(|course| (map.clone(), course));
        }
        let racer = replica.player(replica.seat()).map(|player| player.state).unwrap_or_default();
        self.kart = self.simulate(replica, &racer, controls);
        // The barriers keep a kart within its kind's range, and a full stream ends the session anyway.
        if let Some((kart, chassis)) = self.kart {
            replica.report_move(kart, chassis.transform()).ok();
        }
        if racer.hits > self.racer.hits {
            replica.send(&Action::Yield(()).into()).ok();
        }
        self.racer = racer;
    }

    fn simulate(&self, replica: &Replica<Kart>, racer: &RacerState, controls: Controls) -> Option<(EntityId, Chassis)> {
        let (course, own, now) = (self.course()?, replica.own_entity()?, replica.now()?);
        // The replica has the last word on where the kart is, since the room may have put it back.
        let (transform, last) = (own.transform(), self.kart.filter(|(kart, _)| *kart == own.id()));
        let last_seen = last.map_or(racer.checkpoints as f32 * course.checkpoint_spacing(), |(_, last)| last.distance);
        let distance = match last {
            Some((_, last)) if last.position == transform.xy() => last_seen,
            _ => course.find(transform.xy(), last_seen, f32::INFINITY).map_or(last_seen, |place| place.distance),
        };
        let mut chassis = Chassis::new(&transform, distance);

        // A kart can arrive before the shared state that says when its race starts.
        let starts_at = Some(replica.shared().starts_at).filter(|at| *at > 0 && racer.place > 0);
        let racing = starts_at.map_or(0.0, |at| now.seconds_since(Time::from_micros(at)));
        let seconds = f64::from(replica.dt()).min(racing).clamp(0.0, MAX_FRAME_SECONDS);
        let steps = (seconds / f64::from(Chassis::MAX_STEP)).ceil();
        for steps_left in (1..=steps as u32).rev() {
            let at = now.plus_seconds(-seconds * f64::from(steps_left) / steps);
            chassis.step(course, controls, self.racer.effect_at(at), (seconds / steps) as f32);
        }
        Some((own.id(), chassis))
    }
}

impl RacerState {
    /// What items do to this player's kart at an instant.
    pub fn effect_at(&self, time: Time) -> Effect {
        match time.as_micros() {
            time if time < self.slowed_until => Effect::Slowed,
            time if time < self.boosted_until => Effect::Boosted,
            _ => Effect::None,
        }
    }
}

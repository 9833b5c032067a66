//! One entity, and the ways in which it is moved and handed over.

use std::time::Duration;

use glam::Vec3;
use serde::{Deserialize, Serialize};
use tickwire_codec::snapshot::{Control, Layout, Motion, Versions};
use tickwire_codec::{Push, WorkingSet};
use tickwire_wire::{CommandKey, EntityId, Kind, MoveRefusal, Prediction, SeatId, Time, Transform};

use super::pushes::{INSTANT, Pushes};
use super::trail::Trail;
use super::{Addressees, Synced};
use crate::move_validation::MoveValidator;
use crate::setup::Blueprint;
use crate::{Audience, RoomError};

/// An entity, as the engine keeps it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Body {
    pub id: EntityId,
    pub kind: u8,
    #[serde(skip)]
    pub prediction: Prediction,
    pub audience: Audience,
    pub transform: Transform,
    pub motion: Motion,
    pub state: Synced,
    pub control: Control,
    pub answers: Option<(SeatId, CommandKey)>,
    pub validator: Option<Box<MoveValidator>>,
    pub pushes: Option<Box<Pushes>>,
    /// No client of a restored room has seen anything from before, so none is saved.
    #[serde(skip)]
    pub trail: Option<Box<Trail>>,
    motion_version: u32,
    control_version: u32,
    /// The control version at the last change of owner. Corrections are no news to other players.
    owner_version: u32,
}

impl Body {
    pub(super) fn new(
        id: EntityId,
        kind: u8,
        transform: Transform,
        state: Synced,
        blueprint: &Blueprint,
        now: Time,
    ) -> Result<Self, RoomError> {
        let (declared, layout) = blueprint.kind(kind);
        let transform = within_dimensions(transform, declared);
        let trail = || Box::new(Trail::new(now, transform.position, blueprint.tick_length()));
        Ok(Self {
            id,
            kind,
            prediction: declared.prediction,
            audience: declared.interest.visibility.into(),
            transform,
            motion: Motion {
                pose: layout.quantise(&transform)?,
                at: now,
                ..Motion::default()
            },
            state,
            control: Control::default(),
            answers: None,
            validator: None,
            pushes: None,
            trail: declared.rewindable.then(trail),
            motion_version: 1,
            control_version: 0,
            owner_version: 0,
        })
    }

    /// Takes up its kind after it has been read from a checkpoint.
    pub fn take_kind(
        &mut self,
        kind: u8,
        has_changed: bool,
        blueprint: &Blueprint,
    ) -> Result<(), RoomError> {
        let (declared, layout) = blueprint.kind(kind);
        self.kind = kind;
        self.prediction = declared.prediction;
        if has_changed {
            self.transform = within_dimensions(self.transform, declared);
            self.motion.pose = layout.quantise(&self.transform)?;
        }
        let trail = || {
            Trail::new(
                self.motion.at,
                self.transform.position,
                blueprint.tick_length(),
            )
        };
        self.trail = declared.rewindable.then(trail).map(Box::new);
        Ok(())
    }

    pub(super) fn note_working_set(&self, set: &mut WorkingSet) {
        self.state.note_working_set(set);
        if let Some(validator) = self.validator.as_deref() {
            set.add(validator);
        }
    }

    pub fn addressees(&self) -> Addressees {
        Addressees {
            audience: self.audience,
            owner: self.control.owner,
        }
    }

    /// The player who reports its moves. The owner of a predicted entity sends inputs instead.
    pub fn reporter(&self) -> Option<SeatId> {
        let is_reported = self.prediction == Prediction::None;
        self.control.owner.filter(|_| is_reported)
    }

    /// The versions that matter to other players, and to its owner, who is not sent their own moves
    /// back.
    pub fn versions(&self) -> [Versions; 2] {
        let for_others = Versions {
            motion: self.motion_version,
            state: self.state.version(),
            control: self.owner_version,
        };
        let for_owner = Versions {
            motion: 0,
            control: self.control_version,
            ..for_others
        };
        // Those who predict it get its motion and its state in their prediction sets.
        let for_predictors = Versions {
            motion: 0,
            state: 0,
            control: self.owner_version,
        };
        match self.prediction {
            Prediction::None => [for_others, for_owner],
            Prediction::Owner => [for_others, for_predictors],
            _ => [for_predictors; 2],
        }
    }

    pub fn set_motion(&mut self, transform: Transform, motion: Motion) {
        if let Some(trail) = &mut self.trail {
            trail.push(&self.motion, &motion, transform.position);
        }
        self.transform = transform;
        self.motion = motion;
        self.motion_version = self.motion_version.wrapping_add(1);
    }

    pub fn come_to_rest(&mut self) {
        if !self.motion.resting {
            self.motion.resting = true;
            self.motion_version = self.motion_version.wrapping_add(1);
        }
    }

    /// Tells the owner to go on from where the entity is, and ignores its moves until it does.
    pub fn correct(&mut self, refusal: Option<MoveRefusal>, now: Time) {
        self.control = Control {
            correction: self.control.correction.wrapping_add(1),
            refusal,
            ..self.control
        };
        self.control_version = self.control_version.wrapping_add(1);
        self.validator.get_or_insert_default().restart(now);
        self.pushes = None;
    }

    /// Whether its owner had its last correction when they made a report that names this number.
    pub fn is_current(&self, correction: u8) -> bool {
        let behind = self.control.correction.wrapping_sub(correction);
        behind == 0
            || self
                .pushes
                .as_ref()
                .is_some_and(|pushes| pushes.explain(behind))
    }

    /// The date of its last move, pushes aside.
    pub fn reported_at(&self) -> Time {
        self.pushes
            .as_ref()
            .map_or(self.motion.at, |pushes| pushes.reported_at())
    }

    /// Puts it exactly somewhere. If it has an owner, that is a correction.
    pub fn place(
        &mut self,
        transform: Transform,
        teleport: bool,
        blueprint: &Blueprint,
        now: Time,
    ) -> Result<(), RoomError> {
        let (kind, layout) = blueprint.kind(self.kind);
        let transform = within_dimensions(transform, kind);
        let pose = layout.quantise(&transform)?;
        if teleport || pose != self.motion.pose {
            let epoch = self.motion.epoch.wrapping_add(teleport.into());
            // Its owner may have nothing more to report, and others must not take this step for a
            // velocity.
            let resting = self.reporter().is_some() && transform == transform.stopped();
            self.set_motion(
                transform,
                Motion {
                    pose,
                    at: now.max(self.motion.at),
                    epoch,
                    resting,
                },
            );
        }
        self.transform = transform;
        if self.reporter().is_some() {
            // Its owner still hears why, if the game does this in answer to a refusal.
            let was_just_placed = self
                .validator
                .as_ref()
                .is_some_and(|it| it.was_placed_at(now));
            self.correct(self.control.refusal.filter(|_| was_just_placed), now);
        }
        Ok(())
    }

    /// Puts it where a predicted step left it, rounded to what travels.
    pub fn finish_step(&mut self, stepped: &Transform, teleport: bool, layout: &Layout, now: Time) {
        let pose = layout.round_step(&self.motion.pose, stepped);
        self.transform = layout.restore(&pose);
        if teleport || pose != self.motion.pose {
            let motion = Motion {
                pose,
                at: now,
                resting: false,
                epoch: self.motion.epoch.wrapping_add(teleport.into()),
            };
            self.set_motion(self.transform, motion);
        }
    }

    /// Whether a push can take it to a transform. If not, that takes a correction.
    pub fn can_be_pushed_to(&self, transform: Transform, blueprint: &Blueprint) -> bool {
        let (kind, _) = blueprint.kind(self.kind);
        let position = within_dimensions(transform, kind).position;
        let is_jump = self.transform.position.distance(position) > kind.drawing.snap_distance;
        let is_full = self.pushes.as_ref().is_some_and(|pushes| pushes.is_full());
        !is_jump && !is_full
    }

    /// Pushes it to a transform, and gives what its owner must be told, if anything.
    pub fn push(
        &mut self,
        transform: Transform,
        blueprint: &Blueprint,
        now: Time,
        round_trip: Duration,
    ) -> Result<Option<Push>, RoomError> {
        let (kind, layout) = blueprint.kind(self.kind);
        let transform = within_dimensions(transform, kind);
        let pose = layout.quantise(&transform)?;
        let push = Push::between(&self.transform, &transform, kind);
        if push == Push::default() {
            self.transform = transform;
            return Ok(None);
        }
        self.pushes
            .get_or_insert_with(|| Box::new(Pushes::new(now, self.motion.at)))
            .add(push);
        self.control.correction = self.control.correction.wrapping_add(1);

        // It is dated as a report that arrived now would be, so that pushes and moves make one
        // timeline.
        let at = (now - round_trip / 2).max(self.motion.at + INSTANT);
        self.set_motion(
            transform,
            Motion {
                pose,
                at,
                ..self.motion
            },
        );
        Ok(Some(push))
    }

    pub(super) fn hand_to(&mut self, owner: Option<SeatId>, now: Time) {
        self.control.owner = owner;
        self.correct(None, now);
        self.validator.get_or_insert_default().forgive();
        self.owner_version = self.control_version;
    }
}

/// A flat kind's height does not travel, so it must not count in distances either.
fn within_dimensions(transform: Transform, kind: &Kind) -> Transform {
    let flat = |vector: Vec3| {
        if kind.dimensions == 2 {
            vector.with_z(0.0)
        } else {
            vector
        }
    };
    Transform {
        position: flat(transform.position),
        velocity: flat(transform.velocity),
        ..transform
    }
}

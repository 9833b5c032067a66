//! Drawing entities, moving one's own, and predicting them.

use std::ffi::c_char;
use std::time::Duration;

use tickwire_client::glam::{Quat, Vec3};
use tickwire_client::{CommandKey, Entity, EntityId, Kind, Opaque, Replica, Time, Transform};

use crate::error::{Failure, Outcome};
use crate::memory::{Out, OutArray, OutBytes, optional_value, slice, text, value};
use crate::session::{with_live_room, with_room};
use crate::{TwBuffer, TwResult, TwSession};

/// A point or a direction. A 2D kind uses x and y.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TwVector {
    /// The first axis.
    pub x: f32,
    /// The second.
    pub y: f32,
    /// The third.
    pub z: f32,
}

/// A rotation. One that is all zeros is taken as none, so a zeroed transform is valid.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TwQuaternion {
    /// The first imaginary part.
    pub x: f32,
    /// The second.
    pub y: f32,
    /// The third.
    pub z: f32,
    /// The real part.
    pub w: f32,
}

/// Where an entity is and how it moves. Only the parts that its kind names travel.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TwTransform {
    /// Where it is.
    pub position: TwVector,
    /// Which way it faces. A heading is a turn about z.
    pub rotation: TwQuaternion,
    /// How fast it moves.
    pub velocity: TwVector,
    /// The axis that it turns about, scaled by radians a second.
    pub angular_velocity: TwVector,
}

/// An entity, as it is to be drawn in this frame.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TwEntity {
    /// Smoothed; or if this client reports its moves, where it was last reported or put.
    pub transform: TwTransform,
    /// A predicted entity has a temporary one.
    pub id: u32,
    /// The index of its kind.
    pub kind: u32,
    /// The seat of the player who moves it, or 0 if the server does.
    pub owner: u32,
    /// The key of this client's command that made it.
    pub key: u32,
    /// Whether this client moves it.
    pub own: bool,
    /// Whether it is a prediction that the room has not confirmed.
    pub predicted: bool,
    /// Whether the game's step moves it, so that its owner sends inputs and reports no moves.
    pub kind_is_predicted: bool,
    /// For later versions.
    pub reserved: [u32; 6],
}

/// Lists every visible entity in the order of their ids. `count` is how many there are, even if they do not all fit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_sample(
    session: *mut TwSession,
    entities: *mut TwEntity,
    capacity: usize,
    count: *mut usize,
) -> TwResult {
    with_room(session, |room| {
        unsafe { OutArray::new(entities, capacity, count, "entities") }?
            .fill(room.entities().map(|entity| copy_entity(entity, room)))
    })
}

/// Gives one of them, or `TW_RESULT_NOTHING`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_entity(
    session: *mut TwSession,
    id: u32,
    entity: *mut TwEntity,
) -> TwResult {
    with_room(session, |room| {
        let out = unsafe { Out::new(entity, "entity") }?;
        let entity = room.entity(EntityId(id)).ok_or(Failure::NOTHING)?;
        out.put(copy_entity(entity, room))
    })
}

/// Gives its state at the drawn time, at most 512 bytes in the game's own encoding, or `TW_RESULT_NOTHING`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_entity_state(
    session: *mut TwSession,
    id: u32,
    buffer: *mut TwBuffer,
) -> TwResult {
    with_room(session, |room| {
        unsafe { OutBytes::new(buffer) }?
            .fill(&room.entity(EntityId(id)).ok_or(Failure::NOTHING)?.state().0)
    })
}

/// Moves one of this client's entities, and reports it as of this frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_report_move(
    session: *mut TwSession,
    id: u32,
    to: *const TwTransform,
) -> TwResult {
    with_live_room(session, |room| {
        Ok(room.report_move(EntityId(id), unsafe { read_transform(to, "to") }?)?)
    })
}

/// The same, for physics whose last step ended at another time on the synced clock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_report_move_at(
    session: *mut TwSession,
    id: u32,
    to: *const TwTransform,
    time: f64,
) -> TwResult {
    with_live_room(session, |room| {
        let to = unsafe { read_transform(to, "to") }?;
        if !room
            .now()
            .is_some_and(|now| (time - now.as_seconds()).abs() <= 60.0)
        {
            return Err(Failure::invalid(
                "`time` must be within a minute of the synced clock",
            ));
        }
        Ok(room.report_move_at(EntityId(id), to, Time::from_seconds(time))?)
    })
}

/// Draws at once the entity that the command with this key will spawn, moving at its own velocity. The real one takes
/// over when it arrives. The prediction goes if the command is refused, or after `lifetime`. `id` is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_predict(
    session: *mut TwSession,
    key: u32,
    kind: *const c_char,
    at: *const TwTransform,
    state: *const u8,
    length: usize,
    lifetime: f32,
    id: *mut u32,
) -> TwResult {
    with_live_room(session, |room| {
        let (kind, at, state, id) = unsafe {
            (
                text(kind, "kind")?,
                read_transform(at, "at")?,
                slice(state, length, "state")?,
                Out::optional(id),
            )
        };
        if key == 0 || !(0.0..=3_600.0).contains(&lifetime) {
            return Err(Failure::invalid(
                "a prediction needs a command's key, and a lifetime of 0 to 3,600 seconds",
            ));
        }
        id.put(
            room.predict(
                CommandKey(key),
                kind,
                at,
                Opaque(state.into()),
                Duration::from_secs_f32(lifetime),
            )?
            .0,
        )
    })
}

/// Ends a prediction early, as when it hits a wall. Its real entity is then never drawn.
#[unsafe(no_mangle)]
pub extern "C" fn tw_room_cancel_prediction(session: *mut TwSession, key: u32) -> TwResult {
    with_room(session, |room| {
        room.cancel_prediction(CommandKey(key));
        Ok(())
    })
}

/// Sets where the player looks from, which decides when errors snap. Without `point`, it is their own entity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_room_set_camera(
    session: *mut TwSession,
    point: *const TwVector,
) -> TwResult {
    with_room(session, |room| {
        let point = unsafe { optional_value(point) }.map(Vec3::from);
        if point.is_some_and(|point| !point.is_finite()) {
            return Err(Failure::invalid("`point` is not finite"));
        }
        room.set_camera(point);
        Ok(())
    })
}

pub(crate) unsafe fn read_transform(pointer: *const TwTransform, name: &str) -> Outcome<Transform> {
    let transform = Transform::from(unsafe { value(pointer, name) }?);
    let vectors = [
        transform.position,
        transform.velocity,
        transform.angular_velocity,
    ];
    if !(vectors.into_iter().all(Vec3::is_finite) && transform.rotation.is_finite()) {
        return Err(Failure::invalid(format_args!("`{name}` is not finite")));
    }
    Ok(transform)
}

fn copy_entity(entity: &Entity<Opaque>, room: &Replica<Opaque>) -> TwEntity {
    let kind = room.kinds().nth(entity.kind_index());
    TwEntity {
        transform: entity.transform().into(),
        id: entity.id().0,
        kind: entity.kind_index() as u32,
        owner: entity.owner().map_or(0, |seat| seat.0),
        key: entity.key().map_or(0, |key| key.0),
        own: entity.is_own(),
        predicted: entity.is_predicted(),
        kind_is_predicted: kind.is_some_and(Kind::is_predicted),
        ..TwEntity::default()
    }
}

impl From<TwVector> for Vec3 {
    fn from(TwVector { x, y, z }: TwVector) -> Self {
        Self { x, y, z }
    }
}

impl From<Vec3> for TwVector {
    fn from(Vec3 { x, y, z }: Vec3) -> Self {
        Self { x, y, z }
    }
}

impl From<TwTransform> for Transform {
    fn from(given: TwTransform) -> Self {
        let TwQuaternion { x, y, z, w } = given.rotation;
        let rotation = Quat::from_xyzw(x, y, z, w);
        Self {
            position: given.position.into(),
            rotation: if rotation.length_squared() == 0.0 {
                Quat::IDENTITY
            } else {
                rotation.normalize()
            },
            velocity: given.velocity.into(),
            angular_velocity: given.angular_velocity.into(),
        }
    }
}

impl From<Transform> for TwTransform {
    fn from(transform: Transform) -> Self {
        let [x, y, z, w] = transform.rotation.to_array();
        Self {
            position: transform.position.into(),
            rotation: TwQuaternion { x, y, z, w },
            velocity: transform.velocity.into(),
            angular_velocity: transform.angular_velocity.into(),
        }
    }
}

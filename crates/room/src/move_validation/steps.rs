//! Cutting a long move of a continuous entity into the short ones that it stands for.
//!
//! Nobody can tell what a long move hides, so none is taken on trust. Its owner's path fills it,
//! and what that leaves open is filled with a cubic. So an owner who reports seldom is judged as
//! one who reported that curve.

use tickwire_codec::snapshot::{Layout, MAX_GAP, MAX_STEP, Motion};
use tickwire_wire::{Kind, Time, Transform};

/// One of the short moves.
pub(super) struct Step {
    pub motion: Motion,
    /// It starts no earlier than this, which is after the step before it if the entity paused.
    pub not_before: Time,
}

/// The steps from where an entity last was to `end`, by way of as few of the points of `path` as
/// keep them short.
pub(super) fn between(
    kind: &Kind,
    layout: &Layout,
    from: Transform,
    from_at: Time,
    path: &[Motion],
    end: Motion,
) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut last = from;
    let mut last_at = from_at;
    let usable = |point: &&Motion| point.at > from_at.max(end.at - MAX_GAP) && point.at < end.at;
    let mut points = path.iter().filter(usable).chain([&end]).peekable();
    while let Some(point) = points.next() {
        let can_be_skipped = points
            .peek()
            .is_some_and(|next| next.at <= last_at + MAX_STEP);
        if can_be_skipped || point.at <= last_at {
            continue;
        }
        let to = layout.restore(&point.pose);
        let gap = point.at.since(last_at);
        let mut not_before = last_at;
        if gap > MAX_STEP {
            let seconds = seconds_of_motion(&last, &to, 2.0 * kind.precision)
                .min(gap.min(MAX_GAP).as_secs_f64());
            not_before = point.at.plus_seconds(-seconds);
            let count = (seconds / MAX_STEP.as_secs_f64()).ceil();
            for share in (1..count as u32).map(|step| f64::from(step) / count) {
                // A curve that leaves its kind's range has no pose there, and is judged by where it
                // comes back.
                if let Ok(pose) = layout.quantise(&cubic(&last, &to, seconds as f32, share as f32))
                {
                    let at = not_before.plus_seconds(seconds * share);
                    steps.push(Step {
                        motion: Motion {
                            pose,
                            at,
                            resting: false,
                            ..*point
                        },
                        not_before,
                    });
                }
            }
        }
        steps.push(Step {
            motion: *point,
            not_before,
        });
        last = to;
        last_at = point.at;
    }
    steps
}

/// How long a steady acceleration takes from one state to the other. An entity that had longer is
/// taken to have paused first, as one does that waits at rest or whose client stalls. A pause gains
/// no ground.
fn seconds_of_motion(from: &Transform, to: &Transform, rounding: f32) -> f64 {
    let mean_speed = from
        .velocity
        .midpoint(to.velocity)
        .length()
        .max(f32::MIN_POSITIVE);
    let metres = from.position.distance(to.position);
    let seconds_for = |metres: f32| f64::from(metres / mean_speed);
    let step = MAX_STEP.as_secs_f64();
    // Rounding can be most of a short move, which is then given the time that it may have had.
    if seconds_for(metres - rounding) <= step {
        seconds_for(metres + rounding).clamp(0.001, step)
    } else {
        seconds_for(metres)
    }
}

/// The state at a share of the way along the cubic Hermite curve between two.
fn cubic(from: &Transform, to: &Transform, seconds: f32, share: f32) -> Transform {
    let rest = 1.0 - share;
    let chord = to.position - from.position;
    let bow = (from.velocity * rest - to.velocity * share) * share * rest * seconds;
    let ends =
        from.velocity * rest * (1.0 - 3.0 * share) + to.velocity * share * (1.0 - 3.0 * rest);
    Transform {
        position: from.position + chord * share * share * (1.0 + 2.0 * rest) + bow,
        velocity: chord * 6.0 * share * rest / seconds + ends,
        rotation: from.rotation.slerp(to.rotation, share),
        angular_velocity: from.angular_velocity.lerp(to.angular_velocity, share),
    }
}

use std::f32::consts::TAU;

use glam::{Vec2, vec2};
use tickwire_maps::{Track, TrackPoint};

fn square() -> Track {
    Track::parse("square", "0,0,2,4\n100,0,4,8\n100,100,2,4\n0,100,2,4").unwrap()
}

/// Drives a lap `offset` to the left of the centre line, and checks that the car is followed all
/// the way.
pub fn assert_follows_a_lap(track: &Track, offset: f32) {
    let mut hint = 0.0;
    for distance in (0..track.length() as u32)
        .step_by(2)
        .map(|metres| metres as f32)
    {
        let car = track.point_at(distance).position + track.direction_at(distance).perp() * offset;
        let found = track.locate_near(car, hint, 10.0);
        assert!(
            track.gap(distance, found.distance).abs() < 1.0,
            "{found:?} at {distance}"
        );
        assert!(
            (found.offset - offset).abs() < 0.2 && found.beyond_edge() < 0.0,
            "{found:?} at {distance}"
        );
        hint = found.distance;
    }
}

#[test]
fn distances_wrap_round_the_lap() {
    let track = square();
    assert_eq!(track.length(), 400.0);
    assert_eq!(
        track.point_at(850.0),
        TrackPoint {
            position: vec2(50.0, 0.0),
            width_right: 3.0,
            width_left: 6.0
        }
    );
    assert_eq!(track.point_at(-25.0).position, vec2(0.0, 25.0));
    assert_eq!(
        (track.gap(390.0, 5.0), track.gap(5.0, 390.0)),
        (15.0, -15.0)
    );
    assert_eq!(
        track.locate_near(vec2(1.0, 25.0), 5.0, 50.0).distance,
        375.0
    );
}

#[test]
fn each_side_of_the_road_has_its_own_width() {
    let track = square();
    assert_eq!(track.locate(vec2(50.0, 5.0)).beyond_edge(), -1.0);
    assert_eq!(track.locate(vec2(50.0, -5.0)).beyond_edge(), 2.0);
    let (left, right) = track.edges().next().unwrap();
    let inwards = Vec2::ONE.normalize();
    assert!(
        left.abs_diff_eq(inwards * 4.0, 1e-4) && right.abs_diff_eq(inwards * -2.0, 1e-4),
        "{left} {right}"
    );
}

#[test]
fn a_hint_keeps_a_car_on_its_own_road_through_a_crossing() {
    let eight = Track::from_points((0..200).map(|step| {
        let angle = TAU * step as f32 / 200.0;
        TrackPoint {
            position: vec2(200.0 * angle.sin(), 100.0 * (2.0 * angle).sin()),
            width_right: 6.0,
            width_left: 6.0,
        }
    }))
    .unwrap();
    let beside_the_crossing = eight.direction_at(0.0).perp() * 3.0;
    assert!(
        eight
            .gap(0.0, eight.locate(beside_the_crossing).distance)
            .abs()
            > 100.0,
        "the other road is nearer"
    );
    assert_follows_a_lap(&eight, 3.0);
}

#[test]
fn a_search_never_leaves_its_reach() {
    let found = square().locate_near(vec2(90.0, 0.0), 20.0, 10.0);
    assert!(
        (found.distance - 30.0).abs() < 1e-3 && (found.beyond_edge() - 54.8).abs() < 1e-3,
        "{found:?}"
    );
}

#[test]
fn a_position_that_is_not_finite_is_off_the_road() {
    for wild in [Vec2::NAN, Vec2::INFINITY, Vec2::MAX] {
        assert_eq!(
            square().locate_near(wild, f32::NAN, f32::NAN).beyond_edge(),
            f32::INFINITY
        );
    }
}

#[test]
fn the_compact_form_loses_nothing() {
    let bytes = square().to_bytes();
    assert_eq!(Track::from_bytes(&bytes).unwrap(), square());
    assert!(Track::from_bytes(&bytes[..bytes.len() - 1]).is_err());
}

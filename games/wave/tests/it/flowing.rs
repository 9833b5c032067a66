//! The wave's rule alone, on small levels whose outcomes can be worked out on paper.

use glam::{IVec2, ivec2};
use tickwire_wave::rule::Direction::{Falling, Left, Right, Rising};
use tickwire_wave::rule::{
    Area, Body, Condition, Direction, Flow, FlowChange, FlowSpawn, Gate, Judgement, Outlet, Place,
    STRUGGLES_TO_ESCAPE, TOLERANCE, Terrain,
};
use tickwire_wire::{Rule, SimulatedId, Step, Stepped};

/// A box between two corners, in metres.
fn area(left: i32, top: i32, right: i32, bottom: i32) -> Area {
    Area::from_centimetres(ivec2(left, top) * 100, ivec2(right, bottom) * 100).unwrap()
}

/// Ten metres square, with a ledge from x = 2 to 4 whose top is at y = 5.
fn terrain(position: IVec2, direction: Direction) -> Terrain {
    let sources = vec![Outlet {
        position,
        direction,
    }];
    Terrain {
        bounds: area(0, 0, 10, 10),
        platforms: vec![area(2, 5, 4, 6)],
        gates: Vec::new(),
        sources,
    }
}

const ON_LEDGE: IVec2 = ivec2(3_000, 4_999);
const ON_FLOOR: IVec2 = ivec2(5_000, 9_999);

fn spawn(terrain: &Terrain, segments: u32, speed: i32, crystals: &[Area]) -> Flow {
    let crystals = crystals.iter().map(|&crystal| crystal.into()).collect();
    Flow::spawn(
        terrain,
        &FlowSpawn {
            source: 0,
            segments,
            spacing: 100,
            speed,
            crystals,
        },
    )
    .unwrap()
}

fn step(tick: u64) -> Step {
    Step::new(SimulatedId(1), tick)
}

/// Where a lone segment is after so many metres.
fn after(metres: u64, terrain: &Terrain, crystals: &[Area]) -> (IVec2, Direction) {
    let mut flow = spawn(terrain, 1, 1_000, crystals);
    for tick in 1..=metres {
        flow.step(terrain, step(tick), None);
    }
    (flow.segments()[0].position, flow.segments()[0].direction)
}

#[test]
fn it_pours_over_a_ledge_lands_and_turns_back_at_the_maps_edge() {
    let terrain = terrain(ON_LEDGE, Right);
    assert_eq!(after(2, &terrain, &[]), (ivec2(4_000, 5_999), Falling));
    assert_eq!(after(7, &terrain, &[]), (ivec2(5_000, 9_999), Right));
    assert_eq!(after(13, &terrain, &[]), (ivec2(8_998, 9_999), Left));
}

#[test]
fn it_lands_going_the_way_that_it_left_its_ledge() {
    assert_eq!(
        after(7, &terrain(ON_LEDGE, Left), &[]),
        (ivec2(1_000, 9_999), Left)
    );
}

#[test]
fn a_crystal_sends_it_back_whichever_way_it_came() {
    assert_eq!(
        after(2, &terrain(ON_FLOOR, Right), &[area(6, 9, 7, 10)]),
        (ivec2(4_998, 9_999), Left)
    );
    assert_eq!(
        after(
            2,
            &terrain(ivec2(6_500, 7_999), Falling),
            &[area(6, 9, 7, 10)]
        ),
        (ivec2(6_500, 7_999), Rising)
    );
}

#[test]
fn a_rising_segment_falls_back_from_a_platform_or_the_top_of_the_map() {
    assert_eq!(
        after(3, &terrain(ivec2(3_000, 8_000), Rising), &[]),
        (ivec2(3_000, 7_000), Falling)
    );
    assert_eq!(
        after(9, &terrain(ivec2(5_000, 8_000), Rising), &[]),
        (ivec2(5_000, 1_000), Falling)
    );
}

#[test]
fn a_crystal_pushed_into_a_wave_turns_only_what_is_behind_it() {
    let terrain = terrain(ivec2(1_000, 9_999), Right);
    let mut flow = spawn(&terrain, 30, 1_000, &[area(0, 0, 1, 1)]);
    (1..=4).for_each(|tick| _ = flow.step(&terrain, step(tick), None));
    flow.change(&terrain, &FlowChange::crystal(0, area(3, 9, 4, 10)));
    flow.step(&terrain, step(5), None);
    let going_right = flow
        .segments()
        .iter()
        .take_while(|segment| segment.direction == Right)
        .count();
    assert_eq!(going_right, 21, "the segments from x = 5 m back to 3 m");
    assert!(
        flow.segments()[21..]
            .iter()
            .all(|segment| segment.direction == Left)
    );
}

fn with_gate(exit: Option<Outlet>) -> Terrain {
    Terrain {
        gates: vec![Gate {
            area: area(7, 8, 8, 10),
            exit,
        }],
        ..terrain(ON_FLOOR, Right)
    }
}

/// Runs until the landmark, and gives its tick.
fn run_to_landmark(flow: &mut Flow, terrain: &Terrain) -> u64 {
    (1..1_000)
        .find(|&tick| flow.step(terrain, step(tick), None) == Stepped::Landmark)
        .unwrap()
}

#[test]
fn the_one_landmark_is_when_the_whole_wave_is_in_a_gate() {
    let terrain = with_gate(None);
    let mut flow = spawn(&terrain, 11, 100, &[]);
    // The tail has 3 m to go. It meets the gate in step 30, which takes it in at the start of the
    // next.
    assert_eq!(run_to_landmark(&mut flow, &terrain), 31);
    assert!(flow.is_sealed());
    assert!((32..99).all(|tick| flow.step(&terrain, step(tick), None) == Stepped::Onward));
}

#[test]
fn a_gate_hides_the_whole_wave_and_then_lets_it_out_at_its_exit() {
    let terrain = with_gate(Some(Outlet {
        position: ivec2(1_000, 8_000),
        direction: Rising,
    }));
    let mut flow = spawn(&terrain, 11, 100, &[]);
    run_to_landmark(&mut flow, &terrain);
    assert!(
        flow.segments()
            .iter()
            .all(|segment| segment.place == Place::Passage)
    );
    (0..50).for_each(|tick| _ = flow.step(&terrain, step(tick), None));
    let head = flow.segments()[0].position;
    for (segment, index) in flow.segments().iter().zip(0..) {
        assert_eq!((segment.place, segment.direction), (Place::Open, Rising));
        assert_eq!(segment.position, ivec2(1_000, head.y + 100 * index));
    }
}

#[test]
fn tolerance_at_a_landmark_is_the_same_ahead_and_behind() {
    let terrain = with_gate(Some(Outlet {
        position: ON_LEDGE,
        direction: Left,
    }));
    let started_ahead = |distance| {
        let mut flow = spawn(&terrain, 11, 7, &[]);
        flow.run_on(&terrain, distance);
        flow
    };
    let mut truth = started_ahead(500);
    let landmark = run_to_landmark(&mut truth, &terrain);
    for (off_by, is_close) in [
        (TOLERANCE, true),
        (-TOLERANCE, true),
        (TOLERANCE + 1, false),
        (-TOLERANCE - 1, false),
    ] {
        let mut own = started_ahead(500 + off_by);
        (1..=landmark).for_each(|tick| _ = own.step(&terrain, step(tick), None));
        assert_eq!(
            own.is_close_to(&terrain, &truth),
            is_close,
            "off by {off_by}"
        );
    }
}

#[test]
fn a_character_is_swept_along_until_it_struggles_free_and_is_then_briefly_safe() {
    let terrain = terrain(ivec2(1_000, 9_999), Right);
    let mut flow = spawn(&terrain, 200, 100, &[]);
    let mut body = Body::new(ivec2(3_000, 10_000), 30);
    let mut untouched = flow.clone();
    for tick in 1..=100 {
        flow.step(&terrain, step(tick), Some(&mut body));
        untouched.step(&terrain, step(tick), None);
        if tick == 40 {
            assert!(matches!(body.condition, Condition::Swept { .. }));
            assert_eq!(body.feet, flow.segments()[0].position);
            (0..STRUGGLES_TO_ESCAPE).for_each(|_| body.struggle());
        }
    }
    let [first, escape, second] = body.judgements[..] else {
        panic!("{:?}", body.judgements)
    };
    assert_eq!(
        first,
        Judgement::Caught {
            step: step(15),
            segment: 0
        }
    );
    assert_eq!(escape, Judgement::Escaped { tick: 41 });
    assert!(
        matches!(second, Judgement::Caught { step, .. } if step.tick == 41 + 45),
        "{second:?}"
    );
    assert_eq!(flow, untouched, "a character has no effect on the wave");
}

#[test]
fn a_gate_takes_the_wave_but_not_the_character() {
    let terrain = with_gate(Some(Outlet {
        position: ON_LEDGE,
        direction: Left,
    }));
    let mut flow = spawn(&terrain, 5, 100, &[]);
    let mut body = Body::new(ivec2(6_500, 10_000), 30);
    (1..=40).for_each(|tick| _ = flow.step(&terrain, step(tick), Some(&mut body)));
    assert!(matches!(body.condition, Condition::Invincible { .. }));
    assert_eq!(body.feet, ivec2(6_999, 9_999));
}

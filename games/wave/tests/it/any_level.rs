//! The rule on random levels, against a walker that goes a millimetre at a time and shares none of
//! its code.

use glam::{IVec2, ivec2};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use tickwire_wave::rule::Direction::{Falling, Left, Right, Rising};
use tickwire_wave::rule::{
    Area, Direction, Flow, FlowChange, FlowSpawn, FlowState, Gate, MAX_SPEED, Outlet, Place,
    Terrain,
};
use tickwire_wire::{Payload, Rule, SimulatedId, Step};

/// Levels are this many centimetres square, so small that one fast step holds many turns.
const SIDE: i32 = 40;
const STEP: Step = Step::new(SimulatedId(1), 1);

#[derive(Clone, Debug)]
struct Scene {
    terrain: Terrain,
    crystals: Vec<Area>,
    segments: u32,
    spacing: i32,
    speeds: Vec<i32>,
}

impl Scene {
    fn spawn(&self) -> Flow {
        let crystals = self
            .crystals
            .iter()
            .map(|&crystal| crystal.into())
            .collect();
        let spawn = FlowSpawn {
            source: 0,
            segments: self.segments,
            spacing: self.spacing,
            speed: 1,
            crystals,
        };
        Flow::spawn(&self.terrain, &spawn).unwrap()
    }

    fn is_solid(&self, point: IVec2) -> bool {
        !self.terrain.bounds.contains(point)
            || self
                .terrain
                .platforms
                .iter()
                .any(|platform| platform.contains(point))
    }

    /// Where the head is after each millimetre: `None` while it is in a gate.
    fn walk(&self, length: usize) -> Vec<Option<IVec2>> {
        let passage = (self.segments as usize - 1) * self.spacing as usize + 3_101;
        let Outlet {
            mut position,
            mut direction,
        } = self.terrain.sources[0];
        let mut heading = Right;
        let mut path = vec![Some(position)];
        while path.len() <= length {
            if direction.is_level() {
                heading = direction;
            }
            let next = position + direction.unit();
            let enters = |area: Area| area.contains(next) && !area.contains(position);
            if direction.is_level() && !self.is_solid(position + IVec2::Y) {
                direction = Falling;
            } else if self.is_solid(next) {
                direction = if direction == Falling {
                    heading
                } else {
                    direction.reversed()
                };
            } else if self.crystals.iter().any(|&crystal| enters(crystal)) {
                direction = direction.reversed();
            } else if let Some(gate) = self.terrain.gates.iter().find(|gate| enters(gate.area)) {
                let Some(exit) = gate.exit else { break };
                path.extend(vec![None; passage - 1]);
                Outlet {
                    position,
                    direction,
                } = exit;
                path.push(Some(position));
            } else {
                position = next;
                path.push(Some(position));
            }
        }
        path.resize(length + 1, None);
        path
    }
}

fn any_area(largest: i32) -> impl Strategy<Value = Area> {
    (
        -SIDE / 2..SIDE / 2,
        -SIDE / 2..SIDE / 2,
        1..largest,
        1..largest / 2,
    )
        .prop_map(|(x, y, width, height)| {
            Area::from_centimetres(ivec2(x, y), ivec2(x + width, y + height)).unwrap()
        })
}

fn any_outlet() -> impl Strategy<Value = Outlet> {
    let directions: &[Direction] = &[Left, Right, Falling, Rising];
    (-SIDE * 5..SIDE * 5, -SIDE * 5..SIDE * 5, select(directions)).prop_map(|(x, y, direction)| {
        Outlet {
            position: ivec2(x, y),
            direction,
        }
    })
}

prop_compose! {
    fn any_scene()(
        platforms in prop::collection::vec(any_area(20), 0..8),
        crystals in prop::collection::vec(any_area(8), 0..4),
        gates in prop::collection::vec((any_area(10), prop::option::weighted(0.8, any_outlet())), 0..3),
        source in any_outlet(),
        segments in 2..12u32,
        spacing in 1..90,
        speeds in prop::collection::vec(prop_oneof![3 => 1..60, 1 => 1..=MAX_SPEED], 40),
    ) -> Scene {
        let gates: Vec<_> = gates.into_iter().map(|(area, exit)| Gate { area, exit }).collect();
        let outlets: Vec<_> = gates.iter().filter_map(|gate| gate.exit).chain([source]).collect();
        let buries_none = |platform: &Area| !outlets.iter().any(|outlet| platform.contains(outlet.position));
        let bounds = Area::from_centimetres(IVec2::splat(-SIDE / 2), IVec2::splat(SIDE / 2)).unwrap();
        let platforms = platforms.into_iter().filter(buries_none).collect();
        Scene { terrain: Terrain { bounds, platforms, gates, sources: vec![source] }, crystals, segments, spacing, speeds }
    }
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn spacing_along_the_path_is_exact_after_every_turn_and_change_of_speed(scene in any_scene()) {
        let path = scene.walk(scene.speeds.iter().sum::<i32>() as usize);
        let mut flow = scene.spawn();
        let mut travelled = 0;
        for &speed in &scene.speeds {
            flow.change(&scene.terrain, &FlowChange::speed(speed));
            flow.step(&scene.terrain, STEP, None);
            travelled += speed;
            for (segment, index) in flow.segments().iter().zip(0..) {
                let expected = usize::try_from(travelled - index * scene.spacing).ok().and_then(|along| path[along]);
                prop_assert_eq!((segment.place == Place::Open).then_some(segment.position), expected);
            }
        }
    }

    #[test]
    fn no_segment_enters_a_platform_or_stands_still_while_crystals_move(
        scene in any_scene(),
        moves in prop::collection::vec(any_area(8), 6),
    ) {
        let mut flow = scene.spawn();
        for (index, area) in moves.into_iter().enumerate() {
            flow.change(&scene.terrain, &FlowChange::crystal(index % 3, area));
            // At a millimetre a step, nothing can be jumped over.
            for _ in 0..150 {
                let before = flow.clone();
                flow.step(&scene.terrain, STEP, None);
                for (now, before) in flow.segments().iter().zip(before.segments()) {
                    prop_assert!(!scene.is_solid(now.position));
                    if (now.place, before.place) == (Place::Open, Place::Open) {
                        prop_assert_eq!(now.position.manhattan_distance(before.position), 1);
                    }
                }
            }
        }
    }

    #[test]
    fn a_saved_wave_is_restored_exactly(scene in any_scene(), moved in any_area(8)) {
        let mut flow = scene.spawn();
        for (step, &speed) in scene.speeds.iter().enumerate() {
            let change = if step == 9 { FlowChange::crystal(0, moved) } else { FlowChange::speed(speed) };
            flow.change(&scene.terrain, &change);
            flow.step(&scene.terrain, STEP, None);
            let state = FlowState::from_bytes(&flow.save().to_bytes()).unwrap();
            prop_assert_eq!(Flow::restore(&scene.terrain, &state), Some(flow.clone()));
        }
    }

    #[test]
    fn a_damaged_state_is_refused_or_flows_within_the_map(scene in any_scene(), at in any::<prop::sample::Index>(), byte: u8) {
        let mut bytes = scene.spawn().save().to_bytes();
        *at.get_mut(&mut bytes) = byte;
        if let Some(mut flow) = FlowState::from_bytes(&bytes).and_then(|state| Flow::restore(&scene.terrain, &state)) {
            (0..5).for_each(|_| flow.run_on(&scene.terrain, MAX_SPEED));
            prop_assert!(flow.segments().iter().all(|segment| scene.terrain.bounds.contains(segment.position)));
        }
    }
}

//! What must hold whatever the game and the link do.

use std::collections::BTreeSet;
use std::time::Duration;

use glam::{Quat, Vec2, Vec3};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use tickwire_client::BotRng;
use tickwire_codec::snapshot::Layout;
use tickwire_lab::{Lab, LinkConditions};
use tickwire_room::{Delivery, EntityId, Transform, Viewpoint};
use tickwire_wire::{MAX_MESSAGE_BYTES, Opaque};

use crate::sandbox::*;

fn point(rng: &mut BotRng, reach: f32) -> Vec2 {
    Vec2::new(
        rng.random_range(-reach..reach),
        rng.random_range(-reach..reach),
    )
}

fn any_link(rng: &mut BotRng) -> LinkConditions {
    let link = LinkConditions::new(
        rng.random_range(0..300),
        rng.random_range(0..300),
        rng.random_range(0.0..70.0),
    );
    link.duplicates_percent(rng.random_range(0.0..20.0))
}

fn blob(rng: &mut BotRng, max_len: usize) -> Opaque {
    let len = rng.random_range(0..=max_len) >> rng.random_range(0..12);
    Opaque((0..len).map(|_| rng.random()).collect())
}

/// Makes one random change to the entities that the game moves.
fn meddle(lab: &mut Lab<Sandbox>, rng: &mut BotRng) {
    let all: Vec<EntityId> = lab
        .room()
        .entities()
        .filter(|one| one.owner().is_none())
        .map(|one| one.id())
        .collect();
    let somewhere = Transform {
        rotation: Quat::from_scaled_axis(point(rng, 3.0).extend(rng.random())),
        ..Transform::at(point(rng, 30.0))
    };
    let Some(&entity) = all.get(rng.random_range(0..all.len() + 5)) else {
        let kind = ["crate", "drone", "bullet"][rng.random_range(0..3)];
        lab.room_mut()
            .spawn(kind, somewhere, blob(rng, 512))
            .unwrap();
        return;
    };
    match rng.random_range(0..7) {
        0 => assert!(lab.room_mut().despawn(entity)),
        1 => lab.room_mut().teleport(entity, somewhere).unwrap(),
        2 => lab.room_mut().set_transform(entity, somewhere).unwrap(),
        3 => lab.room_mut().set_state(entity, blob(rng, 512)).unwrap(),
        4 => lab.stop(entity),
        _ => lab.push(entity, point(rng, 8.0)),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn interest_equals_a_brute_force_check(seed: u64) {
        let (mut lab, mut rng) = (open(seed), BotRng::seed_from_u64(seed));
        let ana = lab.enter(LinkConditions::default());
        let crates: Vec<_> = (0..300).map(|_| lab.put("crate", 500.0, 500.0)).collect();
        let mut expected = BTreeSet::new();
        for _ in 0..8 {
            let eye = point(&mut rng, 16.0).extend(rng.random_range(-5.0..5.0));
            lab.room_mut().set_viewpoint(ana, Viewpoint::Point(eye)).unwrap();
            for &entity in &crates {
                let position = point(&mut rng, 45.0);
                lab.room_mut().teleport(entity, Transform::at(position)).unwrap();
                let radius = if expected.remove(&entity) { 22.0 } else { 18.0 };
                expected.extend((position.extend(0.0).distance(eye) <= radius).then_some(entity));
            }
            lab.run_for(SECOND);
            let seen = lab.replica(ana).entities().filter(|drawn| drawn.kind() == "crate").map(|drawn| drawn.id());
            prop_assert_eq!(&seen.collect::<BTreeSet<_>>(), &expected);
        }
    }

    #[test]
    fn after_any_loss_every_replica_equals_the_quantised_state(seed: u64) {
        let (mut lab, mut rng) = (open(seed), BotRng::seed_from_u64(seed));
        let seats = [(); 2].map(|()| lab.enter(LinkConditions::default()));
        for _ in 0..400 {
            meddle(&mut lab, &mut rng);
            let seat = seats[rng.random_range(0..2)];
            match rng.random_range(0..60) {
                0..4 => lab.set_links(seat, any_link(&mut rng), any_link(&mut rng)),
                4..8 => lab.walk(seat, point(&mut rng, 4.0)),
                8 => lab.blackout(seat, Duration::from_millis(rng.random_range(0..9_000))),
                9 => lab.freeze(seat, Duration::from_millis(rng.random_range(0..2_000))),
                _ => {}
            }
            lab.run_for(Duration::from_millis(rng.random_range(0..100)));
        }
        lab.game_mut().0.velocities.clear();
        for seat in seats {
            lab.set_link(seat, slow_link());
            lab.walk(seat, Vec2::ZERO);
        }
        lab.run_for(13 * SECOND);

        prop_assert_eq!(lab.malformed_packets(), 0);
        for seat in seats {
            let (replica, eye) = (lab.replica(seat), lab.true_xy(lab.game().walkers[&seat]));
            for truth in lab.room().entities() {
                let (distance, hides) = (truth.transform().xy().distance(eye), ["crate", "bullet"].contains(&truth.kind()));
                let Some(drawn) = replica.entity(truth.id()) else {
                    prop_assert!(hides && distance > 18.0, "{} is missing", truth.id());
                    continue;
                };
                prop_assert!(!hides || distance <= 22.0);
                let layout = Layout::new(replica.kinds().nth(drawn.kind_index()).unwrap());
                let quantised = |transform| layout.restore(&layout.quantise(&transform).unwrap());
                let held = if drawn.is_own() { quantised(drawn.transform()) } else { drawn.received().0 };
                prop_assert_eq!(held, quantised(truth.transform()));
                prop_assert!(drawn.is_own() || drawn.transform().position.abs_diff_eq(held.position, 1e-4));
                prop_assert!(Vec3::AXES.iter().all(|axis| (drawn.transform().rotation * *axis).abs_diff_eq(held.rotation * *axis, 1e-3)));
                prop_assert_eq!(drawn.state(), truth.state());
            }
            prop_assert!(replica.entities().all(|drawn| lab.room().entity(drawn.id()).is_some()));
        }
    }

    #[test]
    fn reliable_messages_arrive_once_and_in_order(seed: u64) {
        let (mut lab, mut rng) = (open(seed), BotRng::seed_from_u64(seed));
        let ana = lab.enter(LinkConditions::default());
        let mut sent = vec![Opaque(vec![7; MAX_MESSAGE_BYTES])];
        sent.extend((0..60).map(|_| blob(&mut rng, MAX_MESSAGE_BYTES / 2)));
        for message in &sent {
            lab.replica_mut(ana).send(message).unwrap();
            lab.room_mut().emit(Delivery::everyone(), message).unwrap();
            match rng.random_range(0..12) {
                0..3 => lab.set_links(ana, any_link(&mut rng), any_link(&mut rng)),
                3 => lab.blackout(ana, 2 * SECOND),
                4 => lab.disconnect(ana),
                _ => lab.resume(ana),
            }
            lab.run_for(Duration::from_millis(rng.random_range(0..400)));
        }
        lab.resume(ana);
        lab.set_link(ana, bad_link());
        lab.expect_within(60 * SECOND, |lab| lab.game().commands.len().min(lab.game_events(ana).count()) >= sent.len());
        lab.run_for(2 * SECOND);
        prop_assert!(lab.game().commands.iter().map(|command| &command.body).eq(&sent));
        prop_assert!(lab.game_events(ana).eq(&sent));
    }
}

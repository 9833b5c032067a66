//! Presses that fire: their projectiles and their rewinds.

use tickwire_client::Event;

use super::*;

#[test]
fn rolling_back_past_an_unconfirmed_shot_leaves_one_projectile_that_never_flickers() {
    let mut lab = open();
    let ana = Skater::enter(&mut lab, delay(100));
    let ben = Skater::enter(&mut lab, delay(100));
    ben.weave(&mut lab, 30);
    let rollbacks = ana.stats(&lab).rollbacks;
    ana.fire();
    for frame in 0..60 {
        ben.steer(Vec2::from_angle(frame as f32));
        lab.frame();
        let bolts = lab
            .replica(ana.seat)
            .entities()
            .filter(|it| it.kind() == "bolt");
        assert_eq!(bolts.count(), 1, "in frame {frame}");
    }
    assert!(ana.stats(&lab).rollbacks > rollbacks + 20);
    assert_eq!(*ana.shots.borrow(), 1);
    assert!(
        lab.events(ana.seat)
            .any(|event| matches!(event, Event::Confirmed { .. }))
    );
}

#[test]
fn a_shot_is_judged_where_its_shooter_saw_the_target() {
    for kind in ["runner", "skater"] {
        let mut lab = Lab::load("tick_rate = 30", 1).unwrap();
        let ana = Skater::enter(&mut lab, delay(100));
        let ben = Skater::enter_as(&mut lab, kind, PlayerSetup::on(delay(30)));
        lab.game_mut().0.target = Some(ben.body);
        ben.steer(Vec2::X);
        lab.run_for(2 * SECOND);
        ana.fire();
        assert!(lab.run_until(SECOND, |_| *ana.shots.borrow() == 1));
        let seen = ana.sees(&lab, ben.body);
        assert!(lab.run_until(SECOND, |lab| !lab.game().rewinds.is_empty()));
        let miss = lab.game().rewinds[0].truncate().distance(seen);
        // A predicted target is drawn up to a tick short of the shot's.
        let limit = if kind == "runner" { 0.02 } else { SPEED / 30.0 };
        assert!(miss <= limit, "a {kind} is missed by {miss}");
    }
}

//! Ways round the quotas and the area of interest, and the honest play that looks like them.

use tickwire_client::{EntityId, Event, SeatId};
use tickwire_lab::Lab;
use tickwire_relay::Command;
use tickwire_relay::messages::command::Action;
use tickwire_relay::messages::{Finish, StartMatch};

use crate::story::{SECOND, Story, TANKS, at};

const OVER_TELEPORTS: &str = "quota: over `teleports_per_minute`";
const TOO_FAR: &str = "invalid: that entity is further away";

/// The leader has a drone at x = 900, and the first of the other two has a tank at the origin.
struct Field {
    story: Story,
    ben: SeatId,
    cem: SeatId,
    tank: EntityId,
    secret: EntityId,
}

impl Field {
    fn new(teleports_per_minute: u32) -> Self {
        let table = format!(
            "settings.quotas.teleports_per_minute = {teleports_per_minute}\n{TANKS}
            [[settings.kinds]]\nname = 'shell'\nmax_speed = 40
            [[settings.kinds]]\nname = 'crate'"
        );
        let mut story = Story {
            lab: Lab::load(&table, 7).unwrap(),
        };
        let [ana, ben, cem] = [(); 3].map(|()| story.join());
        let secret = story.spawn(ana, "drone", 900.0);
        let tank = story.spawn(ben, "tank", 0.0);
        Self {
            story,
            ben,
            cem,
            tank,
            secret,
        }
    }

    fn sees_secret(&mut self, seat: SeatId) -> bool {
        self.story.lab.run_for(2 * SECOND);
        self.story
            .lab
            .events(seat)
            .any(|event| *event == Event::Appeared(self.secret))
    }
}

#[test]
fn a_spawn_in_place_of_a_teleport_is_paid_for_as_one() {
    let Field {
        mut story,
        ben,
        tank,
        ..
    } = Field::new(1);
    story.ask(ben, Command::despawn(tank)).unwrap();
    let tank = story.spawn(ben, "tank", 300.0);
    story.assert_refused(ben, Command::teleport(tank, at(600.0)), OVER_TELEPORTS);
    story.ask(ben, Command::despawn(tank)).unwrap();
    story.assert_refused(ben, Command::spawn("tank", at(600.0), &[]), OVER_TELEPORTS);
    // It could have driven this far by now.
    story.spawn(ben, "tank", 310.0);
}

#[test]
fn so_is_one_made_before_the_despawn_or_after_a_gift_or_a_rejoin() {
    let Field {
        mut story,
        ben,
        tank,
        ..
    } = Field::new(1);
    story.spawn(ben, "tank", 300.0);
    story.ask(ben, Command::despawn(tank)).unwrap();
    story.assert_refused(ben, Command::spawn("tank", at(600.0), &[]), OVER_TELEPORTS);

    let Field {
        mut story,
        ben,
        cem,
        tank,
        ..
    } = Field::new(0);
    story.ask(ben, Command::hand_over(tank, cem)).unwrap();
    story.assert_refused(ben, Command::spawn("tank", at(600.0), &[]), OVER_TELEPORTS);

    let Field {
        mut story,
        ben,
        tank,
        ..
    } = Field::new(1);
    story.ask(ben, Command::teleport(tank, at(300.0))).unwrap();
    let ben = story.rejoin(ben);
    story.assert_refused(ben, Command::spawn("tank", at(600.0), &[]), OVER_TELEPORTS);
    story.spawn(ben, "tank", 300.0);
}

#[test]
fn hops_too_small_to_notice_add_up_to_no_more_than_the_speed_limit() {
    let Field { mut story, ben, .. } = Field::new(0);
    let own = |story: &Story| {
        story
            .lab
            .room()
            .entities()
            .find(|it| it.owner() == Some(ben))
            .map(|it| it.id())
    };
    let began = story.lab.now();
    let mut x = 0.0;
    for _ in 0..40 {
        if let Some(tank) = own(&story) {
            x = story
                .lab
                .room()
                .entity(tank)
                .unwrap()
                .transform()
                .position
                .x;
            story
                .lab
                .replica_mut(ben)
                .send(&Command::despawn(tank))
                .unwrap();
        }
        story
            .lab
            .replica_mut(ben)
            .send(&Command::spawn("tank", at(x + 3.0), &[]))
            .unwrap();
        story.lab.run_for(SECOND / 5);
    }
    assert!(
        x > 0.0 && x <= 8.0 * story.lab.now().since(began).as_secs_f32(),
        "{x}"
    );
}

#[test]
fn shells_leave_a_tank_for_free_but_the_tank_cannot_follow_them() {
    let Field {
        mut story,
        ben,
        tank,
        ..
    } = Field::new(0);
    let mut shell = story.spawn(ben, "shell", 2.0);
    for _ in 0..3 {
        story.drive(ben, shell, 39.0);
        story
            .lab
            .replica_mut(ben)
            .send(&Command::despawn(shell))
            .unwrap();
        shell = story.spawn(ben, "shell", 2.0);
    }
    story.drive(ben, shell, 39.0);
    story.ask(ben, Command::despawn(tank)).unwrap();
    story.assert_refused(ben, Command::spawn("tank", at(41.0), &[]), OVER_TELEPORTS);
}

#[test]
fn nobody_looks_from_an_entity_that_was_put_far_away() {
    for kind in ["tank", "shell", "crate"] {
        let mut field = Field::new(20);
        let spy = field.story.spawn(field.ben, kind, 900.0);
        field
            .story
            .assert_refused(field.ben, Action::LookFrom(spy.0), TOO_FAR);

        let gift = field.story.spawn(field.cem, kind, 900.0);
        field
            .story
            .ask(field.cem, Command::hand_over(gift, field.ben))
            .unwrap();
        field
            .story
            .assert_refused(field.ben, Action::LookFrom(gift.0), TOO_FAR);
        assert!(!field.sees_secret(field.ben), "{kind}");
    }
}

#[test]
fn the_view_does_not_follow_an_entity_with_no_speed_limit_that_flies_off() {
    let mut field = Field::new(20);
    let spy = field.story.spawn(field.ben, "crate", 1.0);
    field.story.ask(field.ben, Action::LookFrom(spy.0)).unwrap();
    field.story.drive(field.ben, spy, 899.0);
    assert!(!field.sees_secret(field.ben));
}

#[test]
fn a_view_that_falls_to_a_far_entity_costs_a_teleport() {
    for (teleports_per_minute, sees) in [(0, false), (1, true)] {
        let mut field = Field::new(teleports_per_minute);
        field.story.spawn(field.ben, "crate", 900.0);
        field
            .story
            .ask(field.ben, Command::despawn(field.tank))
            .unwrap();
        assert_eq!(field.sees_secret(field.ben), sees);

        let mut field = Field::new(teleports_per_minute);
        let ben = field.story.rejoin(field.ben);
        field.story.spawn(ben, "crate", 900.0);
        assert_eq!(field.sees_secret(ben), sees);
    }
}

#[test]
fn a_leader_cannot_store_results_in_a_loop() {
    let (mut story, [ana]) = Story::of("");
    for _ in 0..300 {
        story
            .lab
            .replica_mut(ana)
            .send(&Action::Finish(Finish::default()).into())
            .unwrap();
        story
            .lab
            .replica_mut(ana)
            .send(&Action::StartMatch(StartMatch {}).into())
            .unwrap();
        story.lab.run_for(SECOND / 10);
    }
    // Six at once, and then one every ten seconds.
    assert!(
        (8..=9).contains(&story.lab.results().len()),
        "{}",
        story.lab.results().len()
    );
    story.ask(ana, Action::Finish(Finish::default())).ok();
    story.assert_refused(
        ana,
        Action::StartMatch(StartMatch {}),
        "quota: over `matches_per_minute`",
    );
    story.lab.run_for(10 * SECOND);
    story.ask(ana, Action::StartMatch(StartMatch {})).unwrap();
}

#[test]
fn nor_by_leaving_and_joining_again() {
    let (mut story, [mut ana]) = Story::of("settings.matches_per_minute = 2");
    for _ in 0..10 {
        let player_id = story.lab.room().player(ana).unwrap().player_id().to_owned();
        story.lab.leave(ana);
        story.lab.run_for(SECOND / 5);
        ana = story.join_as(&player_id);
    }
    assert_eq!(story.lab.results().len(), 2);
}

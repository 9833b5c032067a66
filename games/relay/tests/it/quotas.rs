//! Quotas, and configs that cannot work.

use tickwire_client::Event;
use tickwire_lab::Lab;
use tickwire_relay::messages::command::Action;
use tickwire_relay::{Command, PublicSettings, Relay};

use crate::story::{SECOND, Story, at};

#[test]
fn entities_are_counted_through_spawns_gifts_and_removals() {
    let (mut story, [ana, ben]) =
        Story::of("settings.quotas = { entities_per_player = 1, room_entities = 1 }");
    let [anas, bens] = [ana, ben].map(|seat| story.spawn(seat, "tank", 0.0));
    let drone = story.spawn(ana, "drone", 0.0);
    story.assert_refused(
        ana,
        Command::spawn("tank", at(0.0), &[]),
        "quota: over `entities_per_player`",
    );
    story.assert_refused(
        ana,
        Command::spawn("drone", at(0.0), &[]),
        "quota: over `room_entities`",
    );
    story.assert_refused(
        ana,
        Command::hand_over(anas, ben),
        "quota: over `entities_per_player`",
    );

    story.ask(ben, Command::despawn(bens)).unwrap();
    story.ask(ana, Command::despawn(drone)).unwrap();
    story.ask(ana, Command::hand_over(anas, ben)).unwrap();
    story.assert_refused(ben, Command::spawn("tank", at(0.0), &[]), "quota");
    story.spawn(ana, "tank", 0.0);
    story.spawn(ana, "drone", 0.0);
}

#[test]
fn sizes_are_limited_to_the_byte() {
    let (mut story, [ana]) = Story::of(
        "settings.quotas = { event_bytes = 9, player_state_bytes = 9, shared_bytes = 9 }",
    );
    let commands = |bytes: &[u8]| {
        [
            Command::emit(None, 0, bytes),
            Action::SetPlayerState(bytes.into()).into(),
            Action::SetShared(bytes.into()).into(),
        ]
    };
    for (fits, too_long) in commands(&[1; 9]).into_iter().zip(commands(&[1; 10])) {
        story.ask(ana, fits).unwrap();
        story.assert_refused(ana, too_long, "quota");
    }
}

#[test]
fn a_flood_is_cut_to_the_quota_and_its_sender_recovers() {
    let floods = [
        (
            "settings.quotas.commands_per_second = 10",
            1,
            "commands_per_second",
        ),
        (
            "settings.quotas.bytes_per_second = 10_000",
            1_000,
            "bytes_per_second",
        ),
    ];
    for (quota, bytes, name) in floods {
        let (mut story, [ana, ben]) = Story::of(quota);
        let command = Command::emit(None, 0, &vec![0; bytes]);
        for _ in 0..200 {
            story.lab.replica_mut(ben).send(&command).unwrap();
        }
        story.lab.run_for(10 * SECOND);
        let over = |event: &&Event<_>| matches!(event, Event::Refused { reason, .. } if reason.contains(name));
        let (passed, refused) = (
            story.lab.game_events(ana).count(),
            story.lab.events(ben).filter(over).count(),
        );
        assert!(
            (50..100).contains(&passed) && passed + refused == 200,
            "{passed} passed, {refused} refused"
        );
        story.ask(ben, command).unwrap();
    }
}

#[test]
fn teleports_are_rationed_only_where_they_would_defeat_a_speed_limit() {
    let (mut story, [ana]) = Story::of("settings.quotas.teleports_per_minute = 1");
    let (tank, drone) = (
        story.spawn(ana, "tank", 0.0),
        story.spawn(ana, "drone", 0.0),
    );
    story.ask(ana, Command::teleport(tank, at(50.0))).unwrap();
    story.assert_refused(
        ana,
        Command::teleport(tank, at(90.0)),
        "quota: over `teleports_per_minute`",
    );
    story.ask(ana, Command::teleport(drone, at(90.0))).unwrap();
}

#[test]
fn clients_are_told_the_kinds_and_quotas() {
    let (story, [ana]) = Story::of("settings.quotas.event_bytes = 77");
    let told: PublicSettings = story.lab.replica(ana).settings().unwrap();
    assert_eq!(
        (told.kinds, told.room_kinds, told.quotas.event_bytes),
        (vec!["tank".into()], vec!["drone".into()], 77)
    );
}

#[test]
fn a_config_that_cannot_work_says_why() {
    for (settings, cause) in [
        ("quotas.room_entities = 990", "add up to at most 1,000"),
        ("matches_per_minute = 0", "must be 1 to 60"),
        ("quotas.commands_per_second = 0", "must be 1 to 128"),
        (
            "quotas.bytes_per_second = 4_000_000_000",
            "must be 1 to 131,072",
        ),
        ("quotas.bytes_per_second = 100", "must exceed"),
        ("quotas.shared_bytes = 65_536", "at most 61,440"),
        ("kinds = [{ name = 'a', dimensions = 4 }]", "must be 2 or 3"),
        ("kinds = [{ name = 'a', speed = 4 }]", "unknown key `speed`"),
        (
            "kinds = [{ name = 'a' }]\nroom_kinds = [{ name = 'a' }]",
            "two entity kinds named `a`",
        ),
    ] {
        let error = Lab::<Relay>::load(&format!("[settings]\n{settings}"), 1)
            .err()
            .expect(settings)
            .to_string();
        assert!(error.contains(cause), "{error}");
    }
}

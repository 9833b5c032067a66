//! Who hears an event.

use tickwire_client::SeatId;
use tickwire_relay::messages::emit::Audience;
use tickwire_relay::{Command, Event};

use crate::story::Story;

#[test]
fn an_event_reaches_its_audience_once_with_its_true_sender() {
    let (mut story, seats @ [_, ben, cem, dia]) = Story::of("");
    let tank = story.spawn(ben, "tank", 0.0);
    story.spawn(cem, "tank", 5.0);
    story.spawn(dia, "tank", 500.0);
    let audiences = [
        (None, [1, 1, 1, 1]),
        (Some(Audience::Seat(dia.0)), [0, 0, 0, 1]),
        (Some(Audience::Leader(true)), [1, 0, 0, 0]),
        (Some(Audience::WatchersOf(tank.0)), [1, 1, 1, 0]),
    ];
    for (code, (audience, expected)) in (0..).zip(audiences) {
        story
            .ask(ben, Command::emit(audience, code, b"boom"))
            .unwrap();
        let event = Event {
            sender: ben.0,
            code,
            body: b"boom".into(),
        };
        let heard = |seat: SeatId| {
            story
                .lab
                .game_events(seat)
                .filter(|heard| **heard == event)
                .count()
        };
        assert_eq!(seats.map(heard), expected, "{audience:?}");
    }
}

#[test]
fn an_event_for_nobody_or_about_anothers_entity_is_refused() {
    let (mut story, [ana, ben]) = Story::of("");
    let tank = story.spawn(ana, "tank", 0.0);
    story.assert_refused(
        ben,
        Command::emit(Some(Audience::Seat(99)), 0, &[]),
        "invalid",
    );
    story.assert_refused(
        ben,
        Command::emit(Some(Audience::WatchersOf(tank.0)), 0, &[]),
        "not_owner",
    );
    assert_eq!(story.lab.game_events(ana).count(), 0);
}

//! The bot, which must play whatever a config declares.

use tickwire_lab::{Lab, LinkConditions, PlayerSetup};
use tickwire_relay::{Command, Event, Relay, RelayBot};

use crate::story::{SECOND, Story, TANKS};

#[test]
fn bots_play_two_matches_of_any_kinds_with_no_move_refused() {
    let slow_and_small = "settings.kinds = [{ name = 'snail', model = 'extrapolated', velocities = true, range = 3, max_speed = 0.5 }]";
    for (kinds, entities) in [("", 11), (TANKS, 11), (slow_and_small, 3)] {
        let mut lab = Lab::<Relay>::load(&format!("time_limit = '6s'\n{kinds}"), 3).unwrap();
        for _ in 0..3 {
            lab.join_bot::<RelayBot>(PlayerSetup::on(LinkConditions::new(80, 20, 10.0)))
                .unwrap();
        }
        assert!(
            lab.run_until(30 * SECOND, |lab| lab.results().len() == 2),
            "{kinds}"
        );
        let mut ranks: Vec<_> = lab.results()[1]
            .players
            .iter()
            .map(|player| player.rank)
            .collect();
        ranks.sort_unstable();
        assert_eq!(ranks, [1, 2, 3]);
        let moving = lab
            .room()
            .entities()
            .filter(|entity| lab.now().since(entity.moved_at()) < SECOND);
        assert_eq!(moving.count(), entities);
        assert!(
            lab.room()
                .players()
                .all(|player| player.refused_moves() == 0)
        );
    }
}

#[test]
fn a_bot_answers_a_ping_to_its_sender_alone() {
    let (mut story, [ana, ben, bot]) = Story::of("");
    let mut brain = RelayBot::default();
    story.lab.drive(bot, move |replica, dt, rng| {
        tickwire_client::Bot::frame(&mut brain, replica, dt, rng)
    });
    story
        .ask(ben, Command::emit(None, RelayBot::PING, b"hello"))
        .unwrap();
    let pong = Event {
        sender: bot.0,
        code: RelayBot::PONG,
        body: b"hello".into(),
    };
    story.until(|lab| lab.game_events(ben).any(|event| *event == pong));
    story.lab.run_for(SECOND);
    assert!(story.lab.game_events(ana).all(|event| *event != pong));
}

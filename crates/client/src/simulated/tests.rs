//! The schedule, driving a rule that writes down everything that is done to it.

use tickwire_proto::SimulatedEvent;
use tickwire_proto::simulated_event::Kind;
use tickwire_wire::Stepped;

use super::*;

const OBJECT: SimulatedId = SimulatedId(1);

/// Its ticks, with each change as a letter: `1 2 a3` felt `a` before step 3.
#[derive(Clone)]
struct Diary(String);

impl Rule for Diary {
    type World = ();
    type Spawn = ();
    type Change = String;
    type State = String;
    /// The steps that the player has lived through.
    type Local = Vec<u64>;

    fn spawn((): &(), (): &()) -> Option<Self> {
        Some(Self(String::new()))
    }

    fn change(&mut self, (): &(), change: &String) {
        self.0 += change;
    }

    fn step(&mut self, (): &(), step: Step, lived: Option<&mut Vec<u64>>) -> Stepped {
        self.0 += &format!("{} ", step.tick);
        if let Some(lived) = lived {
            lived.push(step.tick);
        }
        Stepped::Onward
    }

    fn save(&self) -> String {
        self.0.clone()
    }

    fn restore((): &(), state: &String) -> Option<Self> {
        Some(Self(state.clone()))
    }
}

#[derive(Default)]
struct Client {
    schedule: Schedule,
    simulation: Simulation<Diary>,
    audit: Audit,
    lived: Vec<u64>,
}

impl Client {
    fn with_object() -> Self {
        let mut client = Self::default();
        client.run_to(0);
        client.hear(0, Kind::Spawn(Vec::new()));
        client
    }

    fn hear(&mut self, tick: u64, kind: Kind) {
        self.schedule.handle_event(SimulatedEvent {
            object: OBJECT.0,
            tick,
            kind: Some(kind),
        });
    }

    fn run_to(&mut self, tick: u64) -> Option<&str> {
        while let Some(instruction) = self.schedule.poll(tick) {
            self.simulation
                .follow(instruction, &(), Some(&mut self.lived), &mut self.audit);
        }
        self.simulation.get(OBJECT).map(|diary| diary.0.trim_end())
    }
}

fn text(text: &str) -> Vec<u8> {
    text.to_owned().to_bytes()
}

#[test]
fn changes_apply_in_order_of_date_and_then_of_sending() {
    let mut client = Client::with_object();
    for (tick, letter) in [(3, "b"), (2, "a"), (3, "c")] {
        client.hear(tick, Kind::Change(text(letter)));
    }
    assert_eq!(client.run_to(4), Some("1 a2 bc3 4"));
}

#[test]
fn a_late_change_is_run_again_from_the_confirmed_tick_but_lived_through_only_once() {
    let mut client = Client::with_object();
    client.schedule.handle_confirmation(2);
    assert_eq!(client.run_to(5), Some("1 2 3 4 5"));
    client.hear(4, Kind::Change(text("a")));
    assert_eq!(client.run_to(6), Some("1 2 3 a4 5 6"));
    assert_eq!(client.lived, [1, 2, 3, 4, 5, 6]);
}

#[test]
fn a_frozen_client_lives_through_the_whole_life_of_an_object_that_came_and_went() {
    let mut client = Client::default();
    client.run_to(10);
    client.hear(13, Kind::Spawn(Vec::new()));
    client.schedule.handle_confirmation(15);
    client.hear(17, Kind::Removed(true));
    assert_eq!(client.run_to(30), None);
    assert_eq!(client.lived, [14, 15, 16, 17]);
}

#[test]
fn steps_that_were_never_on_screen_do_not_touch_the_player() {
    let mut client = Client::default();
    client.run_to(10);
    client.hear(7, Kind::State(text("… 7 ")));
    assert_eq!(client.run_to(11), Some("… 7 8 9 10 11"));
    assert_eq!(client.lived, [11]);
}

#[test]
fn an_object_is_hidden_until_its_tick_and_may_be_removed_before_it() {
    let mut client = Client::default();
    client.hear(5, Kind::Spawn(Vec::new()));
    assert_eq!(client.run_to(4), None);
    client.hear(3, Kind::Removed(true));
    assert_eq!(client.run_to(9), None);
    assert!(client.lived.is_empty());
}

#[test]
fn a_landmark_corrects_only_a_copy_that_is_off() {
    for (truth, corrections) in [("1 2 ", 0), ("1 x2 ", 1)] {
        let mut client = Client::with_object();
        client.run_to(4);
        client.hear(2, Kind::Landmark(text(truth)));
        client.schedule.handle_confirmation(2);
        assert_eq!(client.run_to(4), Some(&*format!("{truth}3 4")));
        assert_eq!(client.audit.corrections, corrections);
    }
}

#[test]
fn events_that_nobody_polls_are_not_kept_without_end() {
    let mut client = Client::with_object();
    assert_eq!(client.run_to(1), Some("1"));
    for tick in 2..300 {
        client.hear(tick, Kind::Change(vec![0; 60_000]));
    }
    assert_eq!(client.run_to(2), None);
}

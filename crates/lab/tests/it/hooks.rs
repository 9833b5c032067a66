//! A room's opening and closing, its tasks, and a game's own errors.

use std::num::ParseIntError;
use std::time::Duration;

use serde_json::{Value, json};
use tickwire_lab::{CloseReason, Lab, PlayerSetup};
use tickwire_room::*;

const SECOND: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
struct Diarist {
    fails_to_open: bool,
    diary: Vec<String>,
    answers: Vec<(TaskId, Result<Value, TaskError>)>,
}

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Settings {
    fails_to_open: bool,
}

impl Schema for Diarist {
    type Command = ();
    type Event = ();
    type State = ();
    type Shared = ();
    type Player = ();
}

impl Game for Diarist {
    type Settings = Settings;

    fn load(settings: Settings, _: &mut Setup) -> Result<Self, LoadError> {
        Ok(Self {
            fails_to_open: settings.fails_to_open,
            ..Self::default()
        })
    }

    fn open(&mut self, room: &mut Room<Self>) -> Result<(), RoomError> {
        self.diary.push(format!(
            "open {} {} {}",
            room.id(),
            room.code(),
            room.mode()
        ));
        if self.fails_to_open {
            return Err(RoomError::game("the door is stuck"));
        }
        Ok(())
    }

    fn tick(&mut self, _: &mut Room<Self>, inbox: Inbox<Self>) -> Result<(), RoomError> {
        for input in inbox {
            match input {
                Input::Resumed(_) => self.diary.push("resumed".into()),
                Input::Restarted(_) => self.diary.push("restarted".into()),
                Input::Answered(id, answer) => self.answers.push((id, answer)),
                _ => {}
            }
        }
        Ok(())
    }

    fn close(&mut self, room: &mut Room<Self>) -> Result<(), RoomError> {
        self.diary.push("close".into());
        let seats: Vec<_> = room.players().map(|player| player.seat()).collect();
        seats
            .into_iter()
            .try_for_each(|seat| room.save(seat, "farewells", Progress::Add(1)))
    }
}

fn start(lab: &mut Lab<Diarist>, deadline: Duration) -> TaskId {
    let work = |_| async { Err("the lab runs no work".into()) };
    lab.game_mut().1.start_task("ask", deadline, work)
}

#[test]
fn a_game_hears_once_of_its_opening_and_closing_however_the_room_ends() {
    let endings: [fn(&mut Lab<Diarist>); 3] = [
        |lab| lab.game_mut().1.close(),
        |lab| lab.host_mut().drain(),
        |lab| lab.host_mut().close(CloseReason::ShuttingDown, ""),
    ];
    for end in endings {
        let mut lab = Lab::<Diarist>::load("", 1).unwrap();
        lab.join(PlayerSetup::default()).unwrap();
        lab.run_for(SECOND);
        end(&mut lab);
        assert!(lab.run_until(5 * SECOND, Lab::is_closed));
        assert_eq!(lab.game().diary, ["open lab LAB lab", "close"]);
        assert_eq!(lab.database().data("player-1"), &json!({ "farewells": 1 }));
    }
}

#[test]
fn a_games_own_error_closes_its_room_with_its_own_words() {
    let mut lab = Lab::<Diarist>::load("settings.fails_to_open = true", 1).unwrap();
    assert!(lab.run_until(5 * SECOND, Lab::is_closed));
    assert_eq!(
        (lab.failure(), lab.game().diary.len()),
        (Some("the door is stuck"), 1)
    );

    let error = "x".parse::<u8>().map_err(RoomError::game).unwrap_err();
    assert!(matches!(error, RoomError::Game(own) if own.downcast_ref::<ParseIntError>().is_some()));
}

#[test]
fn a_restarted_client_is_told_from_one_that_resumed() {
    let mut lab = Lab::<Diarist>::load("", 1).unwrap();
    let ana = lab.join(PlayerSetup::default()).unwrap();
    lab.disconnect(ana);
    lab.resume(ana);
    lab.restart(ana).unwrap();
    lab.run_for(SECOND);
    assert_eq!(lab.game().diary[1..], ["resumed", "resumed", "restarted"]);
}

#[test]
fn each_task_has_one_answer_by_its_deadline() {
    let mut lab = Lab::<Diarist>::load("", 1).unwrap();
    let (answered, ignored) = (start(&mut lab, 2 * SECOND), start(&mut lab, 2 * SECOND));
    lab.run_for(SECOND);
    assert!(
        lab.tasks()
            .map(|task| (task.id, &*task.name))
            .eq([(answered, "ask"), (ignored, "ask")])
    );
    lab.answer(answered, Ok(json!(1)));
    lab.answer(answered, Ok(json!(2)));
    lab.run_for(2 * SECOND);
    lab.answer(ignored, Ok(json!(3)));
    lab.run_for(SECOND);
    assert_eq!(
        lab.game().answers,
        [
            (answered, Ok(json!(1))),
            (ignored, Err(TaskError::TimedOut))
        ]
    );
    assert_eq!(lab.tasks().count(), 0);
}

#[test]
fn a_room_has_a_cap_on_tasks_and_on_their_deadlines() {
    let mut lab = Lab::<Diarist>::load("", 1).unwrap();
    let tasks: Vec<_> = (0..65).map(|_| start(&mut lab, Duration::MAX)).collect();
    lab.run_for(29 * SECOND);
    assert_eq!(lab.game().answers, [(tasks[64], Err(TaskError::TooMany))]);
    lab.run_for(2 * SECOND);
    assert_eq!(lab.game().answers.len(), 65);
}

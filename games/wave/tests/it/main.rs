//! The wave game, through its public API.

mod agreement;
mod any_level;
mod cheats;
mod fighting;
mod flowing;
mod honesty;
mod hostile;
mod levels;

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use tickwire_lab::{Lab, LinkConditions, PlayerSetup};
use tickwire_wave::messages::Vitals;
use tickwire_wave::rule::Judgement;
use tickwire_wave::{Controls, Wave, WaveClient};
use tickwire_wire::SeatId;

fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

fn good_link() -> PlayerSetup {
    PlayerSetup::on(LinkConditions::new(20, 0, 0.0))
}

fn bad_link() -> PlayerSetup {
    PlayerSetup::on(LinkConditions::new(200, 20, 20.0)).drifting(200.0)
}

/// A room that is recording, in which nobody can fall.
fn practice(settings: &str, seed: u64) -> Lab<Wave> {
    let mut lab = Lab::load(&format!("[settings]\npractice = true\n{settings}"), seed).unwrap();
    lab.start_recording();
    lab
}

#[track_caller]
fn wait_for(lab: &mut Lab<Wave>, condition: impl FnMut(&Lab<Wave>) -> bool) {
    assert!(
        lab.run_until(seconds(120.0), condition),
        "it never happened"
    );
}

/// A player whose controls the test holds.
struct Puppet {
    seat: SeatId,
    state: Rc<RefCell<PuppetState>>,
}

#[derive(Default)]
struct PuppetState {
    client: WaveClient,
    controls: Controls,
    judgements: Vec<Judgement>,
}

impl Puppet {
    fn join(lab: &mut Lab<Wave>, setup: PlayerSetup) -> Self {
        let seat = lab.join(setup).unwrap();
        Self::take_over(lab, seat)
    }

    fn take_over(lab: &mut Lab<Wave>, seat: SeatId) -> Self {
        let puppet = Self {
            seat,
            state: Rc::default(),
        };
        let state = Rc::clone(&puppet.state);
        lab.drive(seat, move |replica, _, _| {
            let PuppetState {
                client,
                controls,
                judgements,
            } = &mut *state.borrow_mut();
            client.frame(replica, *controls).unwrap();
            judgements.extend(client.judgements());
        });
        puppet
    }

    fn hold(&self, controls: Controls) {
        self.state.borrow_mut().controls = controls;
    }

    fn feet(&self) -> Option<glam::Vec2> {
        self.state
            .borrow()
            .client
            .character()
            .map(|character| character.feet)
    }

    /// Drops from its start to the floor, and runs along it to `x`.
    fn walk_to(&self, lab: &mut Lab<Wave>, x: f32) {
        self.hold(Controls {
            drop: true,
            ..Controls::default()
        });
        wait_for(lab, |_| self.feet().is_some_and(|feet| feet.y == 17.0));
        let run = (x - self.feet().unwrap().x).signum();
        self.hold(Controls {
            run,
            ..Controls::default()
        });
        wait_for(lab, |_| (x - self.feet().unwrap().x) * run <= 0.0);
        self.hold(Controls::default());
    }

    fn vitals(&self, lab: &Lab<Wave>) -> Vitals {
        *lab.room().player(self.seat).unwrap().state()
    }
}

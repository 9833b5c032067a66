//! The messages of `proto/horde.proto`, and short ways to make and read them.

use glam::Vec2;

pub use self::generated::command::Order;
pub use self::generated::event::News;
pub use self::generated::{
    Activity, Aim, Body, Breed, Command, Ending, Event, Phase, Record, Shot, Situation, Weapon,
};

mod generated {
    include!(concat!(env!("OUT_DIR"), "/tickwire.horde.v1.rs"));
}

impl Command {
    /// Says whether the player is ready for the next match.
    pub fn ready(ready: bool) -> Self {
        Self {
            order: Some(Order::Ready(ready)),
        }
    }

    /// Takes another weapon.
    pub fn equip(weapon: Weapon) -> Self {
        Self {
            order: Some(Order::Equip(weapon.into())),
        }
    }

    /// Fires the weapon in hand. [`Controls`](crate::Controls) also keeps to its rate and predicts
    /// its bolt.
    pub fn fire(from: Vec2, heading: f32) -> Self {
        Self {
            order: Some(Order::Fire(Aim {
                x: from.x,
                y: from.y,
                heading,
            })),
        }
    }
}

impl From<News> for Event {
    fn from(news: News) -> Self {
        Self { news: Some(news) }
    }
}

impl Body {
    /// Whether it is a survivor who waits for help, or a dead zombie.
    pub fn is_down(&self) -> bool {
        self.activity() == Activity::Down
    }
}

//! The messages of `proto/horde.proto`, and short ways to make and read them.

use glam::Vec2;
use tickwire_wire::SeatId;

pub use self::generated::command::Order;
pub use self::generated::event::News;
pub use self::generated::{
    Activity, Aim, Body, Breed, Command, Ending, Event, Phase, Prices, Purchase, Record, Shot,
    Situation, Ware, Weapon,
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

    /// Buys from the shop, at the price that it shows.
    pub fn buy(ware: Ware, prices: Prices) -> Self {
        Self {
            order: Some(Order::Buy(Purchase {
                ware: ware.into(),
                price: prices.of(ware),
            })),
        }
    }

    /// Hands a vest to a team-mate.
    pub fn give_vest(to: SeatId) -> Self {
        Self {
            order: Some(Order::GiveVest(to.0)),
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

impl Prices {
    /// In coins.
    pub fn of(self, ware: Ware) -> u32 {
        match ware {
            Ware::Vest => self.vest,
            Ware::Backpack => self.backpack,
        }
    }
}

impl Record {
    /// How many vests the player can carry.
    pub fn vests_max(&self) -> u32 {
        if self.has_backpack { 3 } else { 1 }
    }

    /// Whether the player has a use or a place for this, whatever it costs.
    pub fn has_room_for(&self, ware: Ware) -> bool {
        match ware {
            Ware::Vest => self.vests < self.vests_max(),
            Ware::Backpack => !self.has_backpack,
        }
    }
}

//! Small maps, and players who do as a test says.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use glam::Vec2;
use tickwire_client::Event;
use tickwire_horde::{Body, Controls, Horde, Intent, News, Record, ZOMBIE};
use tickwire_lab::{LinkConditions, PlayerSetup};
use tickwire_room::{Entity, Mode, ModeError, SeatId, Transform};

pub type Lab = tickwire_lab::Lab<Horde>;

/// A long room with a lair at its far end.
pub const HALL: &str = "
    ....................
    .S.................L
    .S..................
    ....................";

pub fn seconds(seconds: f32) -> Duration {
    Duration::from_secs_f32(seconds)
}

pub fn usual_link() -> PlayerSetup {
    PlayerSetup::on(LinkConditions::new(50, 10, 5.0))
}

/// Loads a mode from its table, given as TOML.
pub fn try_mode(table: &str) -> Result<Mode, ModeError> {
    Mode::load::<Horde>("horde", &toml::from_str(table).unwrap(), ".".as_ref())
}

pub fn mode(table: &str) -> Mode {
    try_mode(table).unwrap()
}

/// The same on a map drawn in text, at a metre for each tile: `#` is a wall, `S` a spawn point and
/// `L` a lair.
pub fn try_mode_on(drawing: &str, table: &str) -> Result<Mode, ModeError> {
    let rows: Vec<_> = drawing.split_whitespace().collect();
    let cells = || {
        rows.iter()
            .enumerate()
            .flat_map(|(y, row)| row.chars().enumerate().map(move |(x, it)| (x, y, it)))
    };
    let tiles: Vec<_> = cells().map(|(.., it)| u8::from(it == '#')).collect();
    let objects = cells().filter(|(.., it)| "SL".contains(*it)).enumerate().map(|(index, (x, y, it))| {
        let class = if it == 'S' { "spawn" } else { "lair" };
        serde_json::json!({ "id": index + 1, "type": class, "point": true, "x": 16 * x + 8, "y": 16 * y + 8 })
    });
    let (width, height) = (rows[0].len(), rows.len());
    let map = serde_json::json!({
        "orientation": "orthogonal", "width": width, "height": height, "tilewidth": 16, "tileheight": 16,
        "tilesets": [{ "firstgid": 1, "name": "wall", "tilewidth": 16, "tileheight": 16, "tilecount": 1 }],
        "layers": [
            { "type": "tilelayer", "name": "walls", "width": width, "height": height, "data": tiles },
            { "type": "objectgroup", "name": "markers", "objects": objects.collect::<Vec<_>>() },
        ],
    });
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("drawn.tmj"), map.to_string()).unwrap();
    let table = format!("settings.map = 'drawn.tmj'\nsettings.metres_per_tile = 1.0\n{table}");
    Mode::load::<Horde>("horde", &toml::from_str(&table).unwrap(), folder.path())
}

pub fn lab_on(drawing: &str, table: &str) -> Lab {
    Lab::new(&try_mode_on(drawing, table).unwrap(), 1).unwrap()
}

#[track_caller]
pub fn within(lab: &mut Lab, limit: f32, condition: impl FnMut(&Lab) -> bool) {
    assert!(
        lab.run_until(seconds(limit), condition),
        "not within {limit} s; the game's error: {:?}",
        lab.failure()
    );
}

pub fn zombies(lab: &Lab) -> impl Iterator<Item = Entity<'_, Horde>> {
    lab.room()
        .entities()
        .filter(|entity| entity.kind() == ZOMBIE)
}

pub fn body_of(lab: &Lab, seat: SeatId) -> Option<Entity<'_, Horde>> {
    lab.room()
        .entities()
        .find(|entity| entity.owner() == Some(seat))
}

pub fn record(lab: &Lab, seat: SeatId) -> Record {
    *lab.room().player(seat).unwrap().state()
}

pub fn news(lab: &Lab, seat: SeatId) -> impl Iterator<Item = News> {
    lab.game_events(seat).filter_map(|event| event.news)
}

pub fn refusals(lab: &Lab, seat: SeatId) -> Vec<&str> {
    let reasons = lab.events(seat).filter_map(|event| match event {
        Event::Refused { reason, .. } => Some(reason.as_str()),
        _ => None,
    });
    reasons.collect()
}

/// A player who keeps doing what they were last told.
pub struct Person {
    pub seat: SeatId,
    intent: Rc<Cell<Intent>>,
}

impl Person {
    /// Joins, and waits for a body.
    pub fn join(lab: &mut Lab, setup: PlayerSetup) -> Self {
        let person = Self {
            seat: lab.join(setup).unwrap(),
            intent: Rc::default(),
        };
        let (intent, mut controls) = (person.intent.clone(), Controls::default());
        lab.drive(person.seat, move |replica, _, _| {
            controls.load(replica).unwrap();
            controls.apply(replica, intent.get()).unwrap();
        });
        within(lab, 10.0, |lab| {
            lab.replica(person.seat).own_entity().is_some()
        });
        person
    }

    pub fn walk(&self, direction: Vec2) {
        self.intent.set(Intent {
            walk: direction,
            ..Intent::default()
        });
    }

    pub fn shoot(&self, heading: f32) {
        self.intent.set(Intent {
            heading,
            fire: true,
            ..Intent::default()
        });
    }

    pub fn rest(&self) {
        self.intent.take();
    }

    pub fn body(&self, lab: &Lab) -> Body {
        *body_of(lab, self.seat).unwrap().state()
    }

    pub fn position(&self, lab: &Lab) -> Vec2 {
        body_of(lab, self.seat).unwrap().transform().xy()
    }

    pub fn put(&self, lab: &mut Lab, position: Vec2) {
        let entity = body_of(lab, self.seat).unwrap().id();
        lab.game_mut()
            .1
            .teleport(entity, Transform::at(position))
            .unwrap();
    }

    pub fn refused_moves(&self, lab: &Lab) -> u32 {
        lab.room().player(self.seat).unwrap().refused_moves()
    }
}

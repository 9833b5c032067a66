//! The scoreboard, the experience that outlasts a match, and the weapons that it unlocks.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};
use tickwire_room::{Delivery, Order, Outcome, Progress, SeatId, Standing};

use super::leavers::Leavers;
use super::{Done, Room};
use crate::{Ending, News, Record, Weapon};

/// Keys in the server's part of a player's saved data.
const EXPERIENCE: &str = "experience";
const BEST_WAVE: &str = "best_wave";
pub(super) const COINS: &str = "coins";
pub(super) const VESTS: [&str; 2] = ["items", "vest"];
pub(super) const BACKPACK: [&str; 2] = ["items", "backpack"];

/// A player's join options.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Loadout {
    weapon: Option<String>,
}

/// The record that a player starts with, or why their options are refused.
pub(super) fn first_record(options: &Value, saved: &Value) -> Result<Record, String> {
    let loadout = Option::<Loadout>::deserialize(options)
        .map_err(|error| format!("bad join options: {error}"))?;
    let mut record = with_saved(Record::default(), saved);
    if let Some(name) = loadout.unwrap_or_default().weapon {
        let weapon = Weapon::ALL
            .into_iter()
            .find(|weapon| weapon.stats().name == name);
        equip(
            &mut record,
            weapon.ok_or("the weapon must be `rifle`, `crossbow` or `shotgun`")?,
        )?;
    }
    Ok(record)
}

fn with_saved(record: Record, saved: &Value) -> Record {
    let item = |[bag, item]: [&str; 2]| &saved[bag][item];
    let vests = item(VESTS).as_u64().unwrap_or(0);
    Record {
        experience: saved[EXPERIENCE].as_u64().unwrap_or(0),
        coins: saved[COINS].as_u64().unwrap_or(0),
        vests: vests.try_into().unwrap_or(u32::MAX),
        has_backpack: *item(BACKPACK) == true,
        ..record
    }
}

/// Brings a player's record in line with their saved data.
pub(super) fn show(room: &mut Room, seat: SeatId) -> Done {
    let player = room.player(seat);
    let record = player.map(|player| with_saved(*player.state(), player.server_data()));
    record.map_or(Ok(()), |record| room.set_player_state(seat, record))
}

pub(super) fn show_all(room: &mut Room) -> Done {
    let seats: Vec<_> = room.players().map(|player| player.seat()).collect();
    seats.into_iter().try_for_each(|seat| show(room, seat))
}

/// Puts a weapon in a player's hand, or says why not.
pub(super) fn equip(record: &mut Record, weapon: Weapon) -> Result<(), String> {
    let stats = weapon.stats();
    let earned = record.experience;
    if !weapon.is_unlocked(earned) {
        return Err(format!(
            "the {} takes {} experience, and you have {earned}",
            stats.name, stats.experience
        ));
    }
    record.set_weapon(weapon);
    Ok(())
}

/// Adds to a player's score, experience and coins. They keep the last two even if they leave before the
/// match ends.
pub(super) fn award(
    room: &mut Room,
    seat: SeatId,
    points: u32,
    tally: impl FnOnce(&mut Record),
) -> Done {
    let Some(before) = room
        .player(seat)
        .map(|player| *player.state())
        .filter(|_| room.in_match())
    else {
        return Ok(());
    };
    let mut record = Record {
        score: before.score.saturating_add(points),
        experience: before.experience.saturating_add(points.into()),
        coins: before.coins.saturating_add(points.into()),
        ..before
    };
    tally(&mut record);
    for weapon in Weapon::ALL {
        if weapon.is_unlocked(record.experience) && !weapon.is_unlocked(before.experience) {
            room.emit(Delivery::to(seat), &News::Unlocked(weapon.into()).into())?;
        }
    }
    room.save(seat, EXPERIENCE, Progress::Add(points.into()))?;
    room.save(seat, COINS, Progress::Add(points.into()))?;
    room.set_player_state(seat, record)
}

/// Notes that a player has seen a wave begin.
pub(super) fn reach_wave(room: &mut Room, seat: SeatId, wave: u32) -> Done {
    room.save(seat, BEST_WAVE, Progress::AtLeast(wave.into()))
}

/// Changes every player's record.
pub(super) fn update_records(room: &mut Room, change: impl Fn(&mut Record)) -> Done {
    let seats: Vec<_> = room.players().map(|player| player.seat()).collect();
    seats
        .into_iter()
        .try_for_each(|seat| room.update_player_state(seat, &change))
}

/// The scoreboard as a match's result. Those who left are ranked too, or leaving would spare their
/// rating a loss.
pub(super) fn outcome(room: &Room, leavers: &Leavers, ending: Ending, wave: u32) -> Outcome {
    let mut lines = BTreeMap::new();
    lines.extend(
        room.players()
            .map(|player| (player.player_id(), (player.seat(), *player.state()))),
    );
    lines.extend(
        leavers
            .iter()
            .map(|(player_id, leaver)| (player_id, (leaver.seat, leaver.record))),
    );
    let standings = lines.values().map(
        |&(
            seat,
            Record {
                score,
                kills,
                revives,
                downs,
                ..
            },
        )| {
            let ahead = lines
                .values()
                .filter(|(_, other)| other.score > score)
                .count();
            let stats = json!({ "kills": kills, "revives": revives, "downs": downs });
            Standing::new(seat)
                .rank(ahead as u32 + 1)
                .score(score.into())
                .stats(stats)
        },
    );
    let summary = json!({ "ending": format!("{ending:?}").to_lowercase(), "wave": wave });
    Outcome::new(standings)
        .board("score", Order::HighestFirst)
        .summary(summary)
}

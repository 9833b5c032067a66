//! What the gateway tells a player about their account and the world outside a room. Moments are in
//! RFC 3339.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tickwire_proto::json;

/// A player's own account.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Profile {
    /// The account's id.
    pub player_id: String,
    /// A guest has none.
    pub name: Option<String>,
    /// The ways in which the player can log in.
    pub identities: Vec<Identity>,
    /// One for each mode in which the player has finished a ranked match.
    pub ratings: Vec<Rating>,
}

/// One way to log in to an account.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Identity {
    /// For [`Client::remove_identity`](super::Client::remove_identity).
    pub id: String,
    /// `device`, `password` and so on.
    pub kind: String,
    /// Tells it from others of its kind.
    pub label: Option<String>,
}

/// A player's skill in one mode.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rating {
    /// The mode's name.
    pub mode: String,
    /// The estimate, which starts at 1,500.
    pub rating: f64,
    /// How far off it may be.
    pub uncertainty: f64,
    /// How many matches it rests on.
    pub matches: u64,
}

/// A player's saved progress.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SavedData {
    /// Rises with each write to either part.
    pub version: u64,
    /// The part that the client writes.
    #[serde(deserialize_with = "json::object")]
    pub client: Map<String, Value>,
    /// The part that only game servers write.
    #[serde(deserialize_with = "json::object")]
    pub server: Map<String, Value>,
}

/// Part of a list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Page<T> {
    /// This page's items.
    #[serde(alias = "matches", alias = "rooms")]
    pub items: Vec<T>,
    /// Leads to the next page, if there is one.
    pub next_cursor: Option<String>,
}

/// A match in a player's history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MatchRecord {
    /// The match's id.
    pub id: String,
    /// The mode's name.
    pub mode: String,
    /// The map's name.
    pub map: String,
    /// The room that it was played in.
    pub room_id: String,
    /// When it began.
    pub started_at: String,
    /// When it ended.
    pub ended_at: String,
    /// `finished`, `interrupted` or `abandoned`.
    pub ending: String,
    /// A client decided the result.
    pub unverified: bool,
    /// The game's own account of it.
    #[serde(deserialize_with = "json::value")]
    pub summary: Value,
    /// Who played.
    pub players: Vec<MatchPlayer>,
}

/// One player's part in a [`MatchRecord`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MatchPlayer {
    /// The account's id.
    pub player_id: String,
    /// The name that they played under.
    pub name: Option<String>,
    /// Whether that is the name which their account has registered.
    #[serde(default)]
    pub name_is_registered: bool,
    /// Counted from 0, in a mode with teams.
    pub team: Option<u32>,
    /// They left early, so their rating counted the match as lost.
    #[serde(default)]
    pub walked_out: bool,
    /// 1 is first.
    pub rank: Option<u32>,
    /// What went on the leaderboard.
    pub score: Option<f64>,
    /// The game's own figures.
    #[serde(deserialize_with = "json::value")]
    pub stats: Value,
}

/// Friends who are seated together or not at all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Party {
    /// What others type to join it.
    pub code: String,
    /// The id of the member who chooses where to play.
    pub leader: String,
    /// Everyone in it, the leader too.
    pub members: Vec<PartyMember>,
    /// The ids of those whom the leader has removed, and who cannot come back.
    #[serde(default)]
    pub removed: Vec<String>,
}

/// A player in a [`Party`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PartyMember {
    /// The account's id.
    pub player_id: String,
    /// A guest has none.
    pub name: Option<String>,
}

/// A public room that takes players.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OpenRoom {
    /// The room's id.
    pub id: String,
    /// For [`Join::code`](super::Join::code).
    pub code: String,
    /// The mode's name.
    pub mode: String,
    /// The game's description of the room.
    pub label: String,
    /// The map's name.
    pub map: String,
    /// Its game server's region.
    pub region: String,
    /// `lobby` or `playing`.
    pub state: String,
    /// Seats that are taken.
    pub players: u32,
    /// Seats in all.
    pub max_players: u32,
}

/// What the fleet offers now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Catalog {
    /// What can be played.
    pub modes: Vec<ModeListing>,
    /// Where it can be played.
    pub regions: Vec<Region>,
}

/// A mode in the [`Catalog`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModeListing {
    /// For [`Join::mode`](super::Join::mode).
    pub name: String,
    /// How many players a public room needs.
    pub min_players: u32,
    /// How many a room holds.
    pub max_players: u32,
}

/// A region in the [`Catalog`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Region {
    /// The operator's label.
    pub name: String,
    /// One of its game servers.
    pub url: String,
}

/// Some or all of a mode's boards.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Leaderboards {
    /// The mode's name.
    pub mode: String,
    /// Counted from 1.
    #[serde(default = "first_season")]
    pub season: u32,
    /// When the season began. The first has no start.
    pub started_at: Option<String>,
    /// When it ended, or is planned to.
    pub ends_at: Option<String>,
    /// In the order of their names.
    pub boards: Vec<Leaderboard>,
}

/// Each player's best score on one board.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Leaderboard {
    /// The board's name within its mode, such as a track's.
    pub name: String,
    /// True for times.
    pub lower_is_better: bool,
    /// Counted from 1.
    #[serde(default = "first_season")]
    pub season: u32,
    /// Best first.
    pub entries: Vec<LeaderboardEntry>,
    /// For [`BoardQuery::cursor`](super::BoardQuery::cursor), if more entries follow.
    pub next_cursor: Option<String>,
}

fn first_season() -> u32 {
    1
}

/// A row of a [`Leaderboard`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LeaderboardEntry {
    /// 1 is first.
    pub rank: u32,
    /// The account's id.
    pub player_id: String,
    /// The player's name.
    pub name: Option<String>,
    /// Whether that is the name which their account has registered.
    #[serde(default)]
    pub name_is_registered: bool,
    /// Their best.
    pub score: f64,
    /// The match in which they made it.
    pub match_id: String,
    /// When.
    pub achieved_at: String,
}

//! Many [`Bot`]s as real clients: for demos, for filling rooms, and as a load tester.
//!
//! It uses nothing that a game's own client cannot. All the bots think on the calling thread.
//!
//! ```no_run
//! use std::time::Duration;
//!
//! use tickwire_client::net::bots::{Plan, Swarm};
//! use tickwire_client::net::{Error, Join};
//!
//! fn load_test<MyBot: tickwire_client::Bot>() -> Result<(), Error> {
//!     let mut swarm = Swarm::new::<MyBot>(Plan::new("http://127.0.0.1:8080", Join::mode("mine"), 200))?;
//!     swarm.play_for(Duration::from_secs(60));
//!     println!("{}", swarm.leave());
//!     Ok(())
//! }
//! ```

mod player;
mod report;

use std::collections::BTreeMap;
use std::fmt;
use std::thread::sleep;
use std::time::{Duration, Instant};

use self::player::{AnyPlayer, Player};
pub use self::report::Report;
use super::records::MatchRecord;
use super::{Client, Error, Join, Login};
use crate::Bot;

/// The bots are split into this many groups, which take turns, so that their packets do not all
/// leave at once.
const GROUPS: u32 = 4;
/// How long leaving, or reading back results, may hold up the caller.
const WIND_DOWN_TIMEOUT: Duration = Duration::from_secs(8);

/// What a [`Swarm`] is to do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// Bots are spread over these, and each moves to another when its own fails.
    pub gateways: Vec<String>,
    /// What each bot joins, and joins again whenever its session ends.
    pub join: Join,
    /// How many bots. Each is a new guest.
    pub players: u32,
    /// How many bots come as one party. The last may have fewer. Default: 1, for no parties.
    pub party_size: u32,
    /// The name that every bot plays under. Default: `Bot 1`, `Bot 2` and so on.
    pub name: Option<String>,
    /// How many bots start each second. Default: 200.
    pub join_rate: u32,
    /// How many times a second each bot reads, thinks and sends. Default: 60.
    pub frame_rate: u32,
    /// Makes each bot leave after about this long in a room, and join again. Default: never.
    pub churn: Option<Duration>,
    /// Makes each bot leave for good after its first result. Default: false.
    pub one_match: bool,
    /// Seeds the bots' choices. Default: 0.
    pub seed: u64,
}

impl Plan {
    /// A plan with the defaults.
    pub fn new(gateway: impl Into<String>, join: Join, players: u32) -> Self {
        let gateways = vec![gateway.into()];
        Self {
            gateways,
            join,
            players,
            party_size: 1,
            name: None,
            join_rate: 200,
            frame_rate: 60,
            churn: None,
            one_match: false,
            seed: 0,
        }
    }
}

/// Gives each member's way to join. One alone needs no party.
fn form_party(members: &[Client], join: &Join) -> Result<Vec<Join>, Error> {
    let [leader, followers @ ..] = members else {
        return Ok(Vec::new());
    };
    if followers.is_empty() {
        return Ok(vec![join.clone()]);
    }
    let code = leader.create_party().wait()?.code;
    let mut joins = vec![join.clone().with_party()];
    for follower in followers {
        follower.join_party(&code).wait()?;
        joins.push(join.clone().behind_leader());
    }
    Ok(joins)
}

/// Bots that play while [`Swarm::play_for`] runs.
pub struct Swarm {
    plan: Plan,
    players: Vec<Box<dyn AnyPlayer>>,
    began_at: Instant,
    next_turn_at: Instant,
    next_group: usize,
}

impl Swarm {
    /// Makes the bots. They join once they play. Parties are formed now, which blocks until the
    /// gateway has answered.
    pub fn new<B: Bot>(plan: Plan) -> Result<Self, Error> {
        let mut gateways = plan.gateways.clone();
        let clients = (0..plan.players).map(|_| {
            let client = Client::with_gateways(&gateways, Login::guest());
            gateways.rotate_left(1);
            client
        });
        let clients = clients.collect::<Result<Vec<_>, _>>()?;
        let mut joins = Vec::new();
        for party in clients.chunks(plan.party_size.max(1) as usize) {
            joins.extend(form_party(party, &plan.join)?);
        }

        let began_at = Instant::now();
        let players = (0..)
            .zip(clients)
            .zip(joins)
            .map(|((index, client), join)| {
                let name = plan.name.clone();
                let join = join.name(name.unwrap_or_else(|| format!("Bot {}", index + 1)));
                let join_at =
                    began_at + Duration::from_secs(u64::from(index)) / plan.join_rate.max(1);
                let player = Player::<B>::new(client, join, index, plan.seed, join_at);
                Box::new(player) as Box<dyn AnyPlayer>
            });
        Ok(Self {
            players: players.collect(),
            plan,
            began_at,
            next_turn_at: began_at,
            next_group: 0,
        })
    }

    /// Blocks for this long, or until the swarm [is done](Self::is_done).
    pub fn play_for(&mut self, duration: Duration) {
        let start = Instant::now();
        while start.elapsed() < duration && !self.is_done() {
            self.take_turn();
        }
    }

    /// Whether every bot has stopped for good: it has played its one match, or was refused in a way
    /// that will not pass.
    pub fn is_done(&self) -> bool {
        self.players.iter().all(|player| player.is_done())
    }

    /// What has been measured so far.
    pub fn report(&self) -> Report {
        Report::new(
            self.players.iter().map(|player| player.tally()),
            self.began_at.elapsed(),
        )
    }

    /// Has every bot leave for good, waits until the servers know, and reports on the time before
    /// that.
    pub fn leave(&mut self) -> Report {
        let report = self.report();
        self.players.iter_mut().for_each(|player| player.retire());
        self.play_for(WIND_DOWN_TIMEOUT);
        report
    }

    /// Reads back from the gateway the last match that each bot finished, waiting a little for any
    /// not yet stored.
    pub fn stored_matches(&self) -> Result<Vec<MatchRecord>, Error> {
        let give_up_at = Instant::now() + WIND_DOWN_TIMEOUT;
        let mut stored = BTreeMap::new();
        for player in &self.players {
            let Some(id) = player.last_match() else {
                continue;
            };
            while !stored.contains_key(id) {
                let history = player.client().matches(None).wait()?;
                match history.items.into_iter().find(|record| record.id == id) {
                    Some(record) => _ = stored.insert(id, record),
                    None if Instant::now() < give_up_at => sleep(Duration::from_millis(100)),
                    None => break,
                }
            }
        }
        Ok(stored.into_values().collect())
    }

    fn take_turn(&mut self) {
        sleep(self.next_turn_at.saturating_duration_since(Instant::now()));
        let now = Instant::now();
        // Frames that the machine was too busy for are skipped, not made up.
        self.next_turn_at = (self.next_turn_at
            + Duration::from_secs(1) / GROUPS / self.plan.frame_rate.max(1))
        .max(now);
        for player in self
            .players
            .iter_mut()
            .skip(self.next_group)
            .step_by(GROUPS as usize)
        {
            player.frame(&self.plan, Instant::now());
        }
        self.next_group = (self.next_group + 1) % GROUPS as usize;
    }
}

impl fmt::Debug for Swarm {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Swarm")
            .field("plan", &self.plan)
            .finish_non_exhaustive()
    }
}

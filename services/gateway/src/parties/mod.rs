//! Friends who are seated together.
//!
//! A party's record says who is in it. Each member also has a pointer to it, which is believed only
//! if the party agrees.

mod routes;

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::routes::{RouteState, routes};
use crate::{
    accounts::Account,
    codes,
    metrics::Purpose,
    player_id::PlayerId,
    problem::{Code, Problem, Result},
    store::{self, Batch, SWAP_ATTEMPTS, Store},
    wakes::announce_changes,
};

const MEMBERS_MAX: usize = 16;
/// Past this, the player who was removed longest ago may join again.
const REMOVED_MAX: usize = 64;
const REMOVALS_READ_MAX: usize = 1_000;
/// Counted from a member's last use of it.
const LIFETIME: Duration = Duration::from_hours(2);

/// Players who are seated together or not at all.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Party {
    /// The invite code.
    pub code: String,
    pub leader: PlayerId,
    /// In the order that they joined.
    pub members: Vec<PartyMember>,
    /// Players whom a leader has removed, and who cannot join again.
    #[serde(default)]
    removed: Vec<PlayerId>,
}

/// One player in a party.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct PartyMember {
    pub player_id: PlayerId,
    /// `null` for an account without a password.
    name: Option<String>,
}

impl Party {
    fn has(&self, player: PlayerId) -> bool {
        self.members.iter().any(|member| member.player_id == player)
    }

    fn remove(&mut self, player: PlayerId) {
        self.members.retain(|member| member.player_id != player);
        self.leader = self
            .members
            .first()
            .map_or(self.leader, |member| member.player_id);
    }
}

impl From<&Account> for PartyMember {
    fn from(account: &Account) -> Self {
        Self {
            player_id: account.id,
            name: account.name.clone(),
        }
    }
}

pub fn party_key(code: &str) -> String {
    format!("party:{code}")
}

fn member_key(player: PlayerId) -> String {
    format!("party-member:{player}")
}

/// The codes of the parties that have removed the player.
fn removals_key(player: PlayerId) -> String {
    format!("party-removals:{}", player.pseudonym())
}

/// Exists while the player has called a party's route within `queue_timeout`.
pub fn presence_key(player: PlayerId) -> String {
    format!("party-presence:{player}")
}

pub fn not_found() -> Problem {
    Code::PartyNotFound.because("the party does not exist, or you are not in it")
}

pub struct Parties {
    store: Arc<Store>,
    presence_timeout: Duration,
}

impl Parties {
    pub fn new(store: Arc<Store>, presence_timeout: Duration) -> Self {
        Self {
            store,
            presence_timeout,
        }
    }

    /// The party with this code, if the player is in it.
    pub async fn with_member(&self, code: &str, player: PlayerId) -> Result<Party> {
        let stored = self
            .store
            .ask(Purpose::Party, |batch| batch.get(party_key(code)))
            .await?;
        store::decode(&stored)
            .filter(|party: &Party| party.has(player))
            .ok_or_else(not_found)
    }

    /// The player's party, whose lifetime starts again.
    pub async fn current(&self, player: PlayerId) -> Result<Party> {
        let code = self.check_in(player).await?.ok_or_else(not_found)?;
        self.edit(&code, |party| {
            if party.has(player) {
                Ok(())
            } else {
                Err(not_found())
            }
        })
        .await
    }

    pub async fn create(&self, account: &Account) -> Result<Party> {
        match self.current(account.id).await {
            Err(problem) if problem.code == Code::PartyNotFound => {}
            existing => return existing,
        }
        for _ in 0..SWAP_ATTEMPTS {
            let party = Party {
                code: codes::short(),
                leader: account.id,
                members: vec![account.into()],
                removed: Vec::new(),
            };
            let mut batch = Batch::default();
            let taken = batch.swap(
                party_key(&party.code),
                None,
                &store::encode(&party),
                LIFETIME,
            );
            batch.put(member_key(account.id), &party.code, LIFETIME);
            if self
                .store
                .run(Purpose::Party, batch)
                .await?
                .take(taken)
                .is_none()
            {
                return Ok(party);
            }
        }
        Err(Problem::contended())
    }

    /// Joins first and leaves any other party after, so that a wrong code costs nothing.
    pub async fn join(&self, account: &Account, typed_code: &str) -> Result<Party> {
        let code = codes::normalise(typed_code);
        let previous = self.check_in(account.id).await?;
        let add = |party: &mut Party| {
            if party.removed.contains(&account.id) {
                return Err(Code::Forbidden.because("the party's leader has removed you"));
            }
            if !party.has(account.id) {
                if party.members.len() == MEMBERS_MAX {
                    return Err(Code::PartyFull
                        .because(format!("a party has at most {MEMBERS_MAX} members")));
                }
                party.members.push(account.into());
            }
            Ok(())
        };
        let party = self.edit(&code, add).await?;
        if let Some(previous) = previous.filter(|previous| *previous != code) {
            self.leave_party(&previous, account.id).await?;
        }
        let mut batch = Batch::default();
        batch.put(member_key(account.id), code, LIFETIME);
        self.store.run(Purpose::Party, batch).await?;
        Ok(party)
    }

    pub async fn leave(&self, player: PlayerId) -> Result<()> {
        match self
            .store
            .ask(Purpose::Party, |batch| batch.get(member_key(player)))
            .await?
        {
            Some(code) => self.leave_party(&code, player).await,
            None => Ok(()),
        }
    }

    /// Leaves no trace of a player whose account is being deleted.
    pub async fn forget(&self, player: PlayerId) -> Result<()> {
        self.leave(player).await?;
        let read = |batch: &mut Batch| batch.range(removals_key(player), 0, REMOVALS_READ_MAX);
        for code in self.store.ask(Purpose::Party, read).await? {
            let unlist = |party: &mut Party| {
                party.removed.retain(|removed| *removed != player);
                Ok(())
            };
            match self.edit(&code, unlist).await {
                Err(problem) if problem.code != Code::PartyNotFound => return Err(problem),
                _ => {}
            }
        }
        let mut batch = Batch::default();
        batch.delete(member_key(player));
        batch.delete(presence_key(player));
        batch.delete(removals_key(player));
        self.store.run(Purpose::Party, batch).await.map(drop)
    }

    pub async fn expel(&self, leader: PlayerId, member: PlayerId) -> Result<()> {
        let code = self.current(leader).await?.code;
        let remove = |party: &mut Party| {
            check_leader(party, leader)?;
            if party.has(member) && member != leader {
                if party.removed.len() == REMOVED_MAX {
                    party.removed.remove(0);
                }
                party.removed.push(member);
            }
            party.remove(member);
            Ok(())
        };
        self.edit(&code, remove).await.map(drop)
    }

    /// Takes a player out of a party, which they may join again.
    pub async fn leave_party(&self, code: &str, player: PlayerId) -> Result<()> {
        let remove = |party: &mut Party| {
            party.remove(player);
            Ok(())
        };
        match self.edit(code, remove).await {
            Err(problem) if problem.code != Code::PartyNotFound => Err(problem),
            _ => Ok(()),
        }
    }

    /// Notes that the player is present, and returns the code of their party.
    async fn check_in(&self, player: PlayerId) -> Result<Option<String>> {
        let read = |batch: &mut Batch| {
            batch.put(presence_key(player), "yes", self.presence_timeout);
            batch.get(member_key(player))
        };
        self.store.ask(Purpose::Party, read).await
    }

    /// Changes a party and renews it. One with no members left is deleted.
    async fn edit(&self, code: &str, change: impl Fn(&mut Party) -> Result<()>) -> Result<Party> {
        // A whole party may join at once, and each attempt lets one of them in.
        for _ in 0..MEMBERS_MAX + SWAP_ATTEMPTS {
            let stored = self
                .store
                .ask(Purpose::Party, |batch| batch.get(party_key(code)))
                .await?;
            let before: Party = store::decode(&stored).ok_or_else(not_found)?;
            let mut party = before.clone();
            change(&mut party)?;

            let mut batch = Batch::default();
            let found = match &stored {
                Some(text) if party.members.is_empty() => batch.delete_if(party_key(code), text),
                _ => batch.swap(
                    party_key(code),
                    stored.as_deref(),
                    &store::encode(&party),
                    LIFETIME,
                ),
            };
            for member in &party.members {
                batch.swap(member_key(member.player_id), Some(code), code, LIFETIME);
            }
            for player in &party.removed {
                batch.insert(removals_key(*player), code, LIFETIME);
            }
            let departed = before
                .members
                .iter()
                .map(|member| member.player_id)
                .filter(|player| !party.has(*player));
            announce_changes(&mut batch, &departed.collect::<Vec<_>>());
            if self.store.run(Purpose::Party, batch).await?.take(found) == stored {
                return Ok(party);
            }
        }
        Err(Problem::contended())
    }
}

pub fn check_leader(party: &Party, player: PlayerId) -> Result<()> {
    if party.leader == player {
        Ok(())
    } else {
        Err(Code::Forbidden.because("only the party's leader can do that"))
    }
}

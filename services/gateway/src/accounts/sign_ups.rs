//! Group commit for new accounts on PostgreSQL: those who arrive during one statement share the next.
//!
//! A launch brings every player this way, and most of a lone account's cost is its statement and its
//! commit.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
};

use serde::Serialize;
use tokio::sync::oneshot;

use super::logins::LoginRow;
use crate::{
    database::Database,
    metrics::Purpose,
    moment::Moment,
    player_id::PlayerId,
    problem::{Code, Problem, Result},
    request_id,
};

/// When this many are waiting, more are refused.
const WAITING_MAX: usize = 4_096;

/// `ON CONFLICT` alone would wait for an identity that is being shut out or banned, and then take it.
///
/// Identities go in order, so that two gateways' statements cannot deadlock. `OFFSET 0` keeps the
/// checks to their indexes, where a plan for many rows might read whole tables.
const INSERT: &str = "
    WITH wanted AS (
        SELECT * FROM json_to_recordset(CAST($1 AS JSON)) AS wanted (identity_id TEXT, kind TEXT, label TEXT,
            player_id TEXT, login_id TEXT, salt TEXT, current_hash TEXT, expires_at BIGINT, proved_at BIGINT)
    ), identity AS (
        INSERT INTO identities (id, player_id, kind, label, created_at)
        SELECT identity_id, player_id, kind, label, proved_at FROM wanted
        WHERE NOT EXISTS (SELECT 1 FROM identities WHERE id = identity_id OFFSET 0)
            AND NOT EXISTS (SELECT 1 FROM revoked_devices WHERE id = identity_id OFFSET 0)
            AND NOT EXISTS (
                SELECT 1 FROM banned_identities WHERE id = identity_id AND (ban_until IS NULL OR ban_until > $2) OFFSET 0
            )
        ORDER BY identity_id ON CONFLICT DO NOTHING RETURNING player_id, created_at
    ), player AS (INSERT INTO players (id, created_at) SELECT player_id, created_at FROM identity)
    INSERT INTO logins (id, player_id, salt, current_hash, expires_at, identity_id, proved_at)
    SELECT login_id, player_id, salt, current_hash, expires_at, identity_id, proved_at FROM wanted
    WHERE player_id IN (SELECT player_id FROM identity) RETURNING player_id";

/// A player, the identity that they came with, and their first login.
#[derive(Serialize)]
pub(super) struct SignUp {
    pub kind: &'static str,
    pub label: String,
    #[serde(flatten)]
    pub login: LoginRow,
}

type Answer = oneshot::Sender<Result<bool>>;

pub(super) struct SignUps {
    database: Arc<Database>,
    waiting: Mutex<Vec<(SignUp, Answer)>>,
    writing: tokio::sync::Mutex<()>,
}

impl SignUps {
    pub fn new(database: Arc<Database>) -> Arc<Self> {
        Arc::new(Self {
            database,
            waiting: Mutex::default(),
            writing: tokio::sync::Mutex::default(),
        })
    }

    /// Writes nothing and returns false if the identity is an account's, is shut out of one, or is
    /// banned.
    pub async fn create(self: &Arc<Self>, sign_up: SignUp) -> Result<bool> {
        let (answer, answered) = oneshot::channel();
        {
            let mut waiting = crate::lock(&self.waiting);
            if waiting.len() == WAITING_MAX {
                return Err(Code::Unavailable.because("too many accounts are being made"));
            }
            waiting.push((sign_up, answer));
            // A writer takes all who wait, so the first of each batch starts one. It is a task of its
            // own, so that a caller who hangs up does not cancel it for the others.
            if waiting.len() == 1 {
                let writer = self.clone().write_waiting();
                tokio::spawn(request_id::scope(request_id::current(), writer));
            }
        }
        answered.await.map_err(Problem::internal)?
    }

    async fn write_waiting(self: Arc<Self>) {
        let _writing = self.writing.lock().await;
        let waiting = std::mem::take(&mut *crate::lock(&self.waiting));
        let (sign_ups, answers): (Vec<_>, Vec<_>) = waiting.into_iter().unzip();
        let created = self.insert(&sign_ups).await;
        for (sign_up, answer) in sign_ups.iter().zip(answers) {
            let is_among = |created: &BTreeSet<_>| created.contains(&sign_up.login.player_id);
            _ = answer.send(created.as_ref().map(is_among).map_err(Problem::clone));
        }
    }

    async fn insert(&self, sign_ups: &[SignUp]) -> Result<BTreeSet<PlayerId>> {
        let rows = serde_json::to_string(sign_ups).map_err(Problem::internal)?;
        let insert = sqlx::query(INSERT).bind(rows).bind(Moment::now());
        let created: Vec<(PlayerId,)> = self.database.rows(Purpose::Login, insert).await?;
        Ok(created.into_iter().map(|(player,)| player).collect())
    }
}

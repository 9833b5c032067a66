//! Commits as a room and a backend make them.

use serde_json::{Value, json};
use tickwire_gateway::Gateway;
use tickwire_proto::{
    CommitPart, RefusalReason, RoomCommit, SubmitCommitsRequest, SubmitCommitsResponse,
    data_change::Operation,
};
use tickwire_saves::to_change;

use super::{BACKEND_TOKEN, Client, MockServer, Reply, cluster_call};

/// A slash in a key leads inside an object.
pub fn part(player: &Client, changes: &[(&str, Operation)]) -> CommitPart {
    let change = |(key, operation): &(&str, Operation)| {
        to_change(key.split('/').map(Into::into), operation.clone())
    };
    CommitPart {
        player_id: player.id().into(),
        data_order: 1,
        changes: changes.iter().map(change).collect(),
    }
}

pub fn commit(room_id: &str, number: u64, parts: impl Into<Vec<CommitPart>>) -> RoomCommit {
    RoomCommit {
        room_id: room_id.into(),
        number,
        label: "test".into(),
        parts: parts.into(),
        ..RoomCommit::default()
    }
}

pub async fn submit(server: &MockServer, commits: &[RoomCommit]) -> SubmitCommitsResponse {
    let request = cluster_call(SubmitCommitsRequest {
        commits: commits.into(),
    });
    server
        .gateway()
        .submit_commits(request)
        .await
        .unwrap()
        .into_inner()
}

pub async fn refusals(server: &MockServer, commits: &[RoomCommit]) -> Vec<Option<RefusalReason>> {
    let verdicts = submit(server, commits).await.verdicts.into_iter();
    verdicts
        .map(|verdict| Some(verdict.refusal?.reason()))
        .collect()
}

pub async fn from_backend(gateway: &Gateway, player: &Client, key: &str, changes: Value) -> Reply {
    let backend = Client::new(gateway).bearing(BACKEND_TOKEN);
    let path = format!("/backend/v1/players/{}/data", player.id());
    let body = json!({ "changes": changes });
    backend.with("idempotency-key", key).post(&path, body).await
}

pub async fn server_data(player: &Client) -> Value {
    player.get("/v1/me/data").await.ok()["server"].clone()
}

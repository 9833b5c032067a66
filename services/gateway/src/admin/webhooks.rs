//! How the delivery of webhooks is going.

use std::sync::Arc;

use axum::{Json, extract::State, response::NoContent};
use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Admin, Operator, Routes};
use crate::{
    database::Database,
    http::{PageQuery, Path, Query},
    outbox::{self, Backlog, Delivery, Outbox},
    problem::{Code, Result},
    staff::Observer,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_webhooks))
        .routes(routes!(list_failed_deliveries))
        .routes(routes!(retry_deliveries))
}

#[derive(Serialize, ToSchema)]
struct WebhookList {
    webhooks: Vec<WebhookStatus>,
}

#[derive(Serialize, ToSchema)]
struct WebhookStatus {
    name: String,
    /// Its URL's scheme, host and port. The rest may hold a secret.
    origin: String,
    /// Empty for all.
    events: Vec<&'static str>,
    #[serde(flatten)]
    backlog: Backlog,
}

/// The configured endpoints, and what each has yet to take.
#[utoipa::path(get, path = "/admin/v1/webhooks", security(("admin" = [])), responses((status = OK, body = WebhookList)))]
async fn list_webhooks(
    State(database): State<Arc<Database>>,
    State(outbox): State<Arc<Outbox>>,
    _: Observer,
) -> Result<Json<WebhookList>> {
    let mut webhooks = Vec::new();
    for (name, endpoint) in &outbox.endpoints {
        webhooks.push(WebhookStatus {
            name: name.clone(),
            origin: crate::config::web_origin(endpoint.url.expose()).unwrap_or_default(),
            events: endpoint.events.iter().map(|event| event.name()).collect(),
            backlog: outbox::backlog(&database, name).await?,
        });
    }
    Ok(Json(WebhookList { webhooks }))
}

#[derive(Serialize, ToSchema)]
struct DeliveryPage {
    deliveries: Vec<Delivery>,
    next_cursor: Option<String>,
}

/// The deliveries whose last attempt failed, newest first, up to 1,000 a page.
#[utoipa::path(
    get, path = "/admin/v1/webhooks/failures", security(("admin" = [])), params(PageQuery),
    responses((status = OK, body = DeliveryPage)),
)]
async fn list_failed_deliveries(
    State(database): State<Arc<Database>>,
    _: Observer,
    Query(page): Query<PageQuery>,
) -> Result<Json<DeliveryPage>> {
    let page = outbox::failures(&database, &page.paging(100, 1_000)?).await?;
    Ok(Json(DeliveryPage {
        deliveries: page.items,
        next_cursor: page.next_cursor,
    }))
}

/// Tries an endpoint's failed deliveries again now, those that were given up too.
#[utoipa::path(
    post, path = "/admin/v1/webhooks/{name}/retry", security(("admin" = ["operator"])), params(("name" = String, Path)),
    responses((status = NO_CONTENT)),
)]
async fn retry_deliveries(
    State(database): State<Arc<Database>>,
    State(outbox): State<Arc<Outbox>>,
    admin: Admin<Operator>,
    Path(name): Path<String>,
) -> Result<NoContent> {
    if !outbox.endpoints.contains_key(&name) {
        return Err(Code::NotFound.because("no webhook has that name"));
    }
    let work = outbox::retry_failures(&database, &name);
    admin.change("retry_webhook", &name, json!({}), work).await
}

//! The OpenAPI document, generated from the handlers.

use std::sync::LazyLock;

use axum::{http::header, response::IntoResponse};
use utoipa::{
    OpenApi,
    openapi::{
        Content, Ref, RefOr, ResponseBuilder, Server,
        path::Operation,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    admin, admission, auth, fleet, health, parties, problem::Problem, results, saved_data,
};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Tickwire gateway",
        description = "Accounts, admission and administration"
    ),
    components(schemas(Problem))
)]
struct Preamble;

/// The gateway's OpenAPI 3.1 document, as `/openapi.json` serves it.
pub fn openapi_json() -> String {
    let parts = [
        auth::routes().into_openapi(),
        saved_data::routes().into_openapi(),
        results::routes().into_openapi(),
        fleet::routes().into_openapi(),
        parties::routes().into_openapi(),
        admission::routes().into_openapi(),
        admin::routes().into_openapi(),
        health::routes().into_openapi(),
        routes().into_openapi(),
    ];
    let mut document = parts
        .into_iter()
        .fold(Preamble::openapi(), utoipa::openapi::OpenApi::merge_from);
    // Relative, so that it holds under a proxy's path prefix.
    document.servers = Some(vec![Server::new(".")]);
    let components = document.components.get_or_insert_default();
    for name in ["player", "admin", "backend"] {
        components.add_security_scheme(
            name,
            SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)),
        );
    }
    for path in document.paths.paths.values_mut() {
        let operations = [
            &mut path.get,
            &mut path.post,
            &mut path.put,
            &mut path.patch,
            &mut path.delete,
        ];
        operations.into_iter().flatten().for_each(complete);
    }
    document
        .to_pretty_json()
        .expect("the document has only string keys")
}

/// Adds what is the same for every route.
fn complete(operation: &mut Operation) {
    let responses = &mut operation.responses.responses;
    for response in responses.values_mut() {
        if let RefOr::T(response) = response
            && response.description.is_empty()
        {
            response.description = "Success".into();
        }
    }
    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let failure = ResponseBuilder::new()
        .description("Failure")
        .content("application/problem+json", problem);
    responses.insert("default".into(), failure.build().into());
}

pub(super) fn routes() -> OpenApiRouter {
    OpenApiRouter::new().routes(routes!(get_openapi))
}

/// This document.
#[utoipa::path(get, path = "/openapi.json", responses((status = OK, body = Object)))]
async fn get_openapi() -> impl IntoResponse {
    static DOCUMENT: LazyLock<String> = LazyLock::new(openapi_json);
    (
        [(header::CONTENT_TYPE, "application/json")],
        DOCUMENT.as_str(),
    )
}

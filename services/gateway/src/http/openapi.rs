//! The OpenAPI document, generated from the handlers.

use utoipa::{
    OpenApi,
    openapi::{
        Content, Ref, RefOr, ResponseBuilder, Server,
        path::Operation,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};

use crate::problem::Problem;

#[derive(OpenApi)]
#[openapi(
    info(title = "Tickwire gateway", description = "Accounts, admission and administration"),
    components(schemas(Problem))
)]
struct Preamble;

/// The gateway's OpenAPI 3.1 document, as `/openapi.json` serves it.
pub fn openapi_json() -> String {
    let mut document = Preamble::openapi().merge_from(super::routes().into_openapi());
    // Relative, so that it holds under a proxy's path prefix.
    document.servers = Some(vec![Server::new(".")]);
    let components = document.components.get_or_insert_default();
    for name in ["player", "admin", "backend"] {
        components.add_security_scheme(name, SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    }
    for path in document.paths.paths.values_mut() {
        let operations = [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete];
        operations.into_iter().flatten().for_each(complete);
    }
    document.to_pretty_json().expect("the document has only string keys")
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
    let failure = ResponseBuilder::new().description("Failure").content("application/problem+json", problem);
    responses.insert("default".into(), failure.build().into());
}

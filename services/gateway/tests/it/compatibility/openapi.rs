//! The OpenAPI document is committed, current, and breaks no released one.

use std::path::Path;

use serde_json::{Value, json};

use super::{
    FIXTURES, breaking::breaking_changes, may_write, missing_fixture, read_json, releases,
};

fn current() -> Value {
    serde_json::from_str(&tickwire_gateway::openapi_json()).unwrap()
}

fn write_current(path: &Path) {
    std::fs::write(path, tickwire_gateway::openapi_json() + "\n").unwrap();
}

#[test]
fn the_committed_document_is_current() {
    let path = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/openapi.json"));
    if may_write() {
        write_current(path);
    }
    assert!(
        read_json(path) == current(),
        "openapi.json is stale: run this test with TICKWIRE_WRITE_FIXTURES=1"
    );
}

#[test]
fn no_client_of_a_release_is_broken() {
    missing_fixture("openapi.json").inspect(|path| write_current(path));
    for release in releases() {
        let changes = breaking_changes(&read_json(&release.join("openapi.json")), &current());
        assert!(
            changes.is_empty(),
            "since {}:\n{}",
            release.display(),
            changes.join("\n")
        );
    }
}

/// What is found when the first release has each of these replaced, or with `null` removed.
fn after(edits: &[(&str, Value)]) -> Vec<String> {
    let old = read_json(&Path::new(FIXTURES).join("0.1.0/openapi.json"));
    let mut new = old.clone();
    for (pointer, value) in edits {
        let pointer = pointer.replace('#', "/components/schemas/");
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let (parent, key) = (
            new.pointer_mut(parent).unwrap().as_object_mut().unwrap(),
            key.replace("~1", "/"),
        );
        match value {
            Value::Null => assert!(parent.remove(&key).is_some()),
            value => _ = parent.insert(key, value.clone()),
        }
    }
    breaking_changes(&old, &new)
}

#[test]
fn each_kind_of_breaking_change_is_found() {
    let required_query = json!([{ "name": "region", "in": "query", "required": true }]);
    for (pointer, value, expected) in [
        ("/paths/~1v1~1modes", Value::Null, "get /v1/modes: removed"),
        (
            "/paths/~1v1~1admission/post/responses/202",
            Value::Null,
            "post /v1/admission > reply 202: removed",
        ),
        (
            "/paths/~1v1~1modes/get/parameters",
            required_query,
            "query region: newly required",
        ),
        (
            "/paths/~1v1~1modes/get/security",
            json!([{ "player": [] }]),
            "player token: newly required",
        ),
        (
            "#Ticket/properties/url",
            Value::Null,
            "status=admitted > url: removed",
        ),
        (
            "#AdmissionRequest/properties/pings",
            Value::Null,
            "body > application/json > pings: removed",
        ),
        (
            "#AdmissionRequest/required",
            json!(["mode"]),
            "mode: newly required",
        ),
        (
            "#AdmissionRequest/properties/mode/type",
            json!("string"),
            "mode: changed type",
        ),
        (
            "#Tokens/properties/expires_in/type",
            json!("string"),
            "expires_in: changed type",
        ),
        ("#Tokens/required", json!([]), ": no longer always sent"),
        (
            "#MatchPlayer/properties/name/type",
            json!(["string", "null"]),
            "players > each > name: changed type",
        ),
        ("#Code/enum", json!(["internal"]), "code: lost a value"),
    ] {
        let found = after(&[(pointer, value)]);
        assert!(
            !found.is_empty() && found.iter().all(|change| change.ends_with(expected)),
            "{pointer}: {found:#?}"
        );
    }
}

#[test]
fn additions_break_nothing() {
    let optional_object = json!({ "type": "object", "required": ["id"], "properties": { "id": { "type": "string" } } });
    let found = after(&[
        (
            "/paths/~1v1~1new",
            json!({ "get": { "security": [{ "player": [] }] } }),
        ),
        ("#AdmissionRequest/properties/team", optional_object.clone()),
        ("#Tokens/properties/team", optional_object),
        ("#DeviceLogin/required", json!([])),
    ]);
    assert_eq!(found, [""; 0]);
}

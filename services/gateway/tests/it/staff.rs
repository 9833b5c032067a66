//! Named admins and their roles.

use serde_json::{Value, json};
use tickwire_gateway::Gateway;

use crate::support::{Client, READ_TOKEN, Reply, Site, on_each_store};

on_each_store!(an_admin_is_named_in_the_audit_log_until_their_token_is_revoked);

async fn appoint(gateway: &Gateway, name: &str, role: &str) -> (Client, Reply) {
    let appointment = json!({ "name": name, "role": role });
    let made = Client::admin(gateway)
        .post("/admin/v1/admins", appointment)
        .await
        .ok();
    (Client::new(gateway).bearing(made.text("token")), made)
}

async fn an_admin_is_named_in_the_audit_log_until_their_token_is_revoked(site: Site) {
    let gateway = site.start().await;
    let second = site.start().await;
    let owner = Client::admin(&gateway);
    let (moderator, made) = appoint(&gateway, "Mo", "moderator").await;
    let moderator = moderator.through(&second);
    let player = Client::guest(&gateway).await;
    let ban = format!("/admin/v1/players/{}/ban", player.id());
    moderator.put(&ban, json!({ "reason": "Spam" })).await.ok();

    let audit = owner.get("/admin/v1/audit").await.ok();
    assert_eq!(audit.column("entries", "actor"), ["Mo", "admin_token"]);
    let listed = owner.get("/admin/v1/admins").await.ok();
    assert_eq!(listed.column("admins", "role"), ["moderator"]);
    for shown in [&audit, &listed] {
        assert!(!shown.body.to_string().contains(made.text("token")));
    }
    for name in ["Mo", "Admin_Token"] {
        let appointment = json!({ "name": name, "role": "viewer" });
        owner
            .post("/admin/v1/admins", appointment)
            .await
            .fails(409, "name_taken");
    }

    owner
        .delete(&format!("/admin/v1/admins/{}", made.text("id")))
        .await
        .ok();
    moderator.delete(&ban).await.fails(401, "invalid_token");
    let (successor, _) = appoint(&gateway, "Mo", "viewer").await;
    assert_eq!(successor.get("/admin/v1/access").await["role"], "viewer");
    moderator
        .get("/admin/v1/access")
        .await
        .fails(401, "invalid_token");
}

/// The role that a route should need, by what it is about, apart from what it declares.
fn expected_role(method: &str, path: &str) -> Option<&'static str> {
    let area = path.trim_start_matches("/admin/v1/").split('/').next();
    match area {
        Some("admins") => Some("owner"),
        _ if method == "get" && !path.ends_with("/export") => None,
        Some("players" | "commits") => Some("moderator"),
        _ => Some("operator"),
    }
}

/// Walks the OpenAPI document, so a route that is added later is covered too.
#[tokio::test]
async fn every_admin_route_lets_in_just_the_roles_that_it_names() {
    let site = Site::embedded();
    let gateway = site.start().await;
    let mut callers = vec![
        ("owner", Client::admin(&gateway)),
        ("viewer", Client::new(&gateway).bearing(READ_TOKEN)),
    ];
    for role in ["viewer", "moderator", "operator", "owner"] {
        callers.push((role, appoint(&gateway, role, role).await.0));
    }
    let document = Client::new(&gateway).get("/openapi.json").await.ok();
    let mut refusals = 0;
    for (pattern, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let declared = &operation["security"][0]["admin"];
            if *declared == Value::Null && !pattern.starts_with("/admin") {
                continue;
            }
            let needed = expected_role(method, pattern);
            assert_eq!(*declared, json!(needed.as_slice()), "{method} {pattern}");
            // It names nothing that exists, so a call that is let in changes nothing.
            let path = pattern.replace(['{', '}'], "");
            for (role, caller) in &callers {
                let request = caller.request(method.to_uppercase().parse().unwrap(), &path);
                let reply = Reply::to(request).await;
                if needed.is_none_or(|needed| [needed, "owner"].contains(role)) {
                    let is_let_in = [200, 204, 400, 404, 503].contains(&reply.status);
                    assert!(is_let_in, "{role}: {method} {path}: {reply:?}");
                } else {
                    assert_eq!(reply["code"], "forbidden", "{role}: {method} {path}");
                    refusals += 1;
                }
            }
        }
    }
    assert!(refusals > 60);
}

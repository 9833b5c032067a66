//! What the gateway needs of Redis and SQL: it tries each thing at start, and names what is
//! missing.

use std::{
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
    sync::Arc,
};

use reqwest::Url;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};

use crate::support::{Certificate, Client, RedisProcess, Site, log, until};

fn unique_name() -> String {
    format!("test_{}", uuid::Uuid::new_v4().simple())
}

fn edit_url(site: &mut Site, edit: impl FnOnce(&mut Url)) {
    let mut url = site.config.database.expose().parse().unwrap();
    edit(&mut url);
    site.config.database = url.to_string().into();
}

#[tokio::test]
async fn another_way_to_name_a_server_is_not_taken_for_a_file() {
    let settings = [
        "host=db user=tw password=hunter2 dbname=tw",
        "Host=db;Username=tw;Password=hunter2",
        "tw:hunter2@db:5432/tw",
        "jdbc:postgresql://db/tw?password=hunter2",
        "postgres:/tw:hunter2@db/tw",
    ];
    for setting in settings {
        let mut site = Site::embedded();
        site.config.database = setting.into();
        let refusal = site.refusal().await;
        assert!(
            refusal.contains("postgres://USER") && !refusal.contains("hunter2"),
            "{refusal}"
        );
    }
}

#[tokio::test]
async fn a_database_that_reads_but_cannot_write_is_not_ready() {
    let site = Site::embedded();
    let gateway = site.start().await;
    let client = Client::new(&gateway);
    let mut writer = site.connect().await;
    sqlx::query("BEGIN IMMEDIATE")
        .execute(&mut writer)
        .await
        .unwrap();
    client.get("/readyz").await.fails(503, "unavailable");
    drop(writer);
    until("it is ready again", async || {
        client.get("/readyz").await.status == 200
    })
    .await;
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn a_redis_that_lacks_something_is_refused_by_name() {
    let lacking = [
        ("user default on nopass ~* +@all -eval", "EVAL"),
        ("rename-command XRANGE \"\"", "6.2"),
        ("cluster-enabled yes\ncluster-port {spare}", "Cluster"),
    ];
    for (setting, named) in lacking {
        let spare = || {
            std::net::TcpListener::bind("127.0.0.1:0")
                .unwrap()
                .local_addr()
                .unwrap()
                .port()
                .to_string()
        };
        let redis = RedisProcess::launch(&[], |port| {
            format!("port {port}\n{}", setting.replace("{spare}", &spare()))
        })
        .await;
        let refusal = Site::on_own_redis(&redis).refusal().await;
        assert!(refusal.contains(named), "{refusal}");
    }
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn a_redis_that_stops_running_scripts_is_not_ready() {
    let redis = RedisProcess::start().await;
    let site = Site::on_own_redis(&redis);
    let gateway = site.start().await;
    Client::new(&gateway).get("/readyz").await.ok();
    redis.run::<()>("ACL SETUSER default -eval").await.unwrap();
    Client::new(&gateway)
        .get("/readyz")
        .await
        .fails(503, "unavailable");
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn a_database_that_cannot_hold_every_name_is_refused() {
    let (mut site, name) = (Site::on_servers().await, unique_name());
    site.execute(format!(
        "CREATE DATABASE {name} ENCODING LATIN1 TEMPLATE template0"
    ))
    .await;
    edit_url(&mut site, |url| {
        url.set_path(&name);
        url.set_query(None);
    });
    assert!(site.refusal().await.contains("LATIN1"));
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn a_role_needs_create_only_to_migrate() {
    let (owner, role) = (Site::on_servers().await, unique_name());
    let schema = owner.config.redis_prefix.trim_end_matches(':');
    let mut limited = Site::embedded();
    limited.config.database = owner.config.database.clone();
    edit_url(&mut limited, |url| url.set_username(&role).unwrap());
    owner
        .execute(format!(
            "CREATE ROLE {role} LOGIN; GRANT USAGE ON SCHEMA {schema} TO {role}"
        ))
        .await;
    assert!(limited.refusal().await.contains("schema's owner"));

    owner.start().await.shutdown().await;
    owner
        .execute(format!(
            "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA {schema} TO {role}"
        ))
        .await;
    Client::guest(&limited.start().await).await;
    owner
        .execute(format!("REVOKE DELETE ON logins FROM {role}"))
        .await;
    assert!(limited.refusal().await.ends_with("DELETE on logins"));
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn only_a_name_is_reported_as_taken() {
    let site = Site::on_servers().await;
    let gateway = site.start().await;
    site.execute("CREATE UNIQUE INDEX one_of_each_kind ON identities (kind); CREATE UNIQUE INDEX one ON logins ((1))")
        .await;
    Client::guest(&gateway).await;
    let ana = json!({ "name": "Ana", "password": "correct horse" });
    Client::new(&gateway)
        .post("/v1/auth/register", ana)
        .await
        .fails(500, "internal");
}

/// Answers PostgreSQL's request for TLS with this certificate, and passes the rest to the real
/// server. Returns its port.
async fn tls_front(certificate: &Certificate, server: &Url) -> u16 {
    let chain = vec![CertificateDer::from_pem_file(&certificate.file).unwrap()];
    let key = PrivateKeyDer::from_pem_file(&certificate.key_file).unwrap();
    let builder = rustls::ServerConfig::builder_with_provider(
        rustls::crypto::aws_lc_rs::default_provider().into(),
    );
    let builder = builder.with_safe_default_protocol_versions().unwrap();
    let config = builder
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .unwrap();
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
    let server = server.socket_addrs(|| None).unwrap()[0];
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let pass_on = async move |mut client: TcpStream, acceptor: tokio_rustls::TlsAcceptor| {
        client.read_u64().await?;
        client.write_all(b"S").await?;
        tokio::io::copy_bidirectional(
            &mut acceptor.accept(client).await?,
            &mut TcpStream::connect(server).await?,
        )
        .await
    };
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let acceptor = acceptor.clone();
            tokio::spawn(async move { pass_on(client, acceptor).await });
        }
    });
    port
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn a_named_root_is_checked_and_no_parameter_is_logged() {
    log();
    let mut site = Site::on_servers().await;
    let elsewhere = tempfile::tempdir().unwrap();
    let (right, wrong) = (Certificate::new(&site.folder), Certificate::new(&elsewhere));
    let port = tls_front(&right, &site.config.database.expose().parse().unwrap()).await;
    let trust = |url: &mut Url, root: &Certificate| {
        url.set_port(Some(port)).unwrap();
        let parameters = [
            ("sslmode", "require"),
            ("sslrootcert", root.file.to_str().unwrap()),
            ("sslpassword", "hunter2"),
        ];
        url.query_pairs_mut().extend_pairs(parameters);
    };
    edit_url(&mut site, |url| trust(url, &right));
    Client::guest(&site.start().await).await;
    edit_url(&mut site, |url| trust(url, &wrong));
    assert!(site.refusal().await.contains("certificate"));
    assert!(!log().contains("hunter2"));
}

struct PgBouncer(Child);

impl Drop for PgBouncer {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[tokio::test]
#[ignore = "needs Redis and PostgreSQL: run scripts/test"]
async fn behind_pgbouncer_it_works_or_says_why_not() {
    const NOBODY: u32 = 65_534;
    for (pool_mode, works) in [("session", true), ("transaction", false)] {
        let (mut site, name) = (Site::on_servers().await, unique_name());
        site.execute(format!("CREATE DATABASE {name}")).await;
        let server: Url = site.config.database.expose().parse().unwrap();
        let port = std::net::TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let settings = format!(
            "[databases]\n{name} = host=127.0.0.1 port={} user={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = {pool_mode}\n\
             ignore_startup_parameters = extra_float_digits\n",
            server.port().unwrap(),
            server.username(),
        );
        let file = site.folder.path().join("pgbouncer.ini");
        std::fs::write(&file, settings).unwrap();
        let mut command = Command::new("pgbouncer");
        // It refuses to run as root.
        if std::os::unix::fs::chown(site.folder.path(), Some(NOBODY), None).is_ok() {
            command.uid(NOBODY);
        }
        let _pooler = PgBouncer(command.arg(&file).stderr(Stdio::null()).spawn().unwrap());
        site.config.database =
            format!("postgres://{}@127.0.0.1:{port}/{name}", server.username()).into();

        match tickwire_gateway::Gateway::start(site.config.clone()).await {
            // From version 1.24, it keeps prepared statements unless it is told not to.
            Ok(gateway) => drop(Client::guests::<3>(&gateway).await),
            Err(refusal) => assert!(
                !works && refusal.to_string().contains("session mode"),
                "{refusal}"
            ),
        }
    }
}

//! Clients that send too much, or too slowly, or do not read.

use std::time::Duration;

use tickwire_gateway::Gateway;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::{sleep, timeout},
};

use crate::support::{Client, Site};

const LOGIN: &str = "POST /v1/auth/guest HTTP/1.1\r\nhost: gateway\r\n";
const PATIENCE: Duration = Duration::from_secs(90);

async fn send(gateway: &Gateway, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(gateway.http_addr()).await.unwrap();
    // The gateway may hang up before it has read everything.
    let _ = stream.write_all(text.as_bytes()).await;
    stream
}

/// All that the gateway sends before it closes the connection.
async fn last_words(mut stream: impl AsyncReadExt + Unpin) -> String {
    let mut bytes = Vec::new();
    let _closed_or_reset = timeout(PATIENCE, stream.read_to_end(&mut bytes))
        .await
        .expect("the connection is closed");
    String::from_utf8(bytes).unwrap()
}

/// Sends `start`, and then a space now and then for as long as the gateway listens.
async fn trickle(gateway: &Gateway, start: &str) -> String {
    let (reader, mut writer) = send(gateway, start).await.into_split();
    tokio::spawn(async move {
        while writer.write_all(b" ").await.is_ok() {
            sleep(Duration::from_millis(200)).await;
        }
    });
    last_words(reader).await
}

fn impatient_site() -> Site {
    let mut site = Site::embedded();
    site.config.limits.client_timeout = Duration::from_secs(2);
    site
}

#[tokio::test]
async fn what_is_too_large_is_refused_without_waiting_for_its_end() {
    let site = Site::embedded();
    let gateway = site.start().await;
    let declared = format!("{LOGIN}content-length: 10000000000\r\n\r\n");
    let endless = format!(
        "{LOGIN}transfer-encoding: chunked\r\n\r\nffffffff\r\n{}",
        " ".repeat(128 * 1024 + 1)
    );
    let headers = format!("{LOGIN}cookie: {}", "x".repeat(32 * 1024));
    for (request, status) in [(declared, 413), (endless, 413), (headers, 431)] {
        let reply = last_words(send(&gateway, &request).await).await;
        assert!(reply.starts_with(&format!("HTTP/1.1 {status}")), "{reply}");
    }
}

#[tokio::test]
async fn a_client_that_sends_slowly_or_not_at_all_is_dropped() {
    let site = impatient_site();
    let gateway = site.start().await;
    let (open_header, open_body) = (
        format!("{LOGIN}cookie:"),
        format!("{LOGIN}content-length: 100000\r\n\r\n"),
    );
    let (silent, idle, slow_headers, slow_body) = tokio::join!(
        last_words(send(&gateway, "").await),
        last_words(send(&gateway, "GET /healthz HTTP/1.1\r\nhost: gateway\r\n\r\n").await),
        trickle(&gateway, &open_header),
        trickle(&gateway, &open_body),
    );
    assert_eq!([silent, slow_headers], ["", ""]);
    assert!(idle.starts_with("HTTP/1.1 200"), "{idle}");
    assert!(
        slow_body.starts_with("HTTP/1.1 408") && slow_body.contains("too_slow"),
        "{slow_body}"
    );
}

#[tokio::test]
async fn a_client_that_never_reads_gives_up_its_connection_to_one_who_waits() {
    let mut site = impatient_site();
    site.config.limits.connections = 1;
    let gateway = site.start().await;
    // The replies to these are far more than the sockets' buffers hold.
    let deaf = send(
        &gateway,
        &"GET /openapi.json HTTP/1.1\r\nhost: gateway\r\n\r\n".repeat(500),
    )
    .await;

    timeout(PATIENCE, Client::guest(&gateway))
        .await
        .expect("the next client is served");
    assert!(last_words(deaf).await.matches("HTTP/1.1 200").count() < 500);
}

//! Opening a TCP connection to a host that has several addresses.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::dns::{GaiResolver, Name};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::http::Uri;
use tower::{Service, ServiceExt};

/// The addresses of one family share this, so that a dead one leaves time for the next.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(6);

/// Happy Eyeballs: if the preferred family has not connected within 300 ms, the other is tried
/// beside it.
pub(super) async fn connect(host: &str, port: u16) -> io::Result<TcpStream> {
    connect_through(GaiResolver::new(), host, port).await
}

async fn connect_through<R>(resolver: R, host: &str, port: u16) -> io::Result<TcpStream>
where
    R: Service<Name, Response: Iterator<Item = SocketAddr>, Error = io::Error, Future: Send>,
    R: Clone + Send + Sync + 'static,
{
    let authority = if host.contains(':') {
        format!("[{host}]:{port}")
    } else {
        format!("{host}:{port}")
    };
    let uri: Uri = format!("http://{authority}")
        .parse()
        .map_err(io::Error::other)?;
    let mut connector = HttpConnector::new_with_resolver(resolver);
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
    connector.set_nodelay(true);
    match connector.oneshot(uri).await {
        Ok(stream) => Ok(stream.into_inner()),
        Err(error) => Err(io::Error::other(super::unreachable::root_cause(&error))),
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::net::{Ipv4Addr, Ipv6Addr};

    use socket2::{Domain, Socket, Type};

    use super::*;

    #[tokio::test]
    async fn an_address_that_never_answers_does_not_hold_up_one_of_the_other_family() {
        // Linux ignores a connection to a listener whose backlog is full. Mapped, its address
        // counts as IPv6.
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let working = listener.local_addr().unwrap();
        let other_loopback = Ipv4Addr::new(127, 0, 0, 2);
        let full = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        full.bind(&SocketAddr::from((other_loopback, working.port())).into())
            .unwrap();
        full.listen(0).unwrap();
        let _filler = TcpStream::connect((other_loopback, working.port()))
            .await
            .unwrap();
        let broken: Ipv6Addr = other_loopback.to_ipv6_mapped();

        let addresses = [SocketAddr::from((broken, working.port())), working];
        let resolver = tower::service_fn(move |_| async move { Ok(addresses.into_iter()) });
        let connecting = connect_through(resolver, "two-families.test", working.port());
        let stream = tokio::time::timeout(CONNECT_TIMEOUT, connecting)
            .await
            .unwrap()
            .unwrap();
        assert_eq!(stream.peer_addr().unwrap(), working);
    }
}

//! How both services listen: their sockets, their certificates and gRPC on top of the two.

mod certificate;

use std::future::ready;
use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use rustls::ServerConfig;
use rustls::server::ResolvesServerCert;
use socket2::{Domain, Socket, Type};
use tokio::net::TcpListener;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tonic::transport::server::{Router, TcpIncoming};

pub use self::certificate::{CertificateError, RenewingCertificate};

/// Connections that the kernel holds until they are accepted. It lowers this to its own limit.
const BACKLOG: i32 = 4096;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// gRPC handshakes in progress. Further connections wait to be accepted.
const HANDSHAKES_MAX: usize = 4096;

/// A socket for this address that does not block. On `[::]` it takes IPv4 too, whatever the
/// system's default is.
pub fn socket(address: SocketAddr, kind: Type) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), kind, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.set_nonblocking(true)?;
    Ok(socket)
}

/// Listens for TCP, and says on which address, since port 0 takes a free one.
pub fn listen(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let socket = socket(address, Type::STREAM)?;
    // On Windows this would let another process take over the port.
    socket.set_reuse_address(cfg!(unix))?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    let listener = TcpListener::from_std(socket.into())?;
    let bound = listener.local_addr()?;
    Ok((listener, bound))
}

/// The TLS settings of a server that shows this certificate.
pub fn tls_config(certificate: Arc<dyn ResolvesServerCert>) -> ServerConfig {
    ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .expect("the default provider has the default versions")
        .with_no_client_auth()
        .with_cert_resolver(certificate)
}

/// TLS for gRPC. Tonic's own would keep the certificate that it started with.
pub fn grpc_tls(cert_file: &Path, key_file: &Path) -> Result<TlsAcceptor, CertificateError> {
    let mut config = tls_config(RenewingCertificate::watch(cert_file, key_file)?);
    config.alpn_protocols = vec![b"h2".into()];
    Ok(Arc::new(config).into())
}

/// Serves until `stopping` has ended and every call is answered.
pub async fn serve_grpc(
    router: Router,
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    stopping: impl Future<Output = ()>,
) -> Result<(), tonic::transport::Error> {
    let connections = TcpIncoming::from(listener).with_nodelay(Some(true));
    let Some(tls) = tls else {
        return router
            .serve_with_incoming_shutdown(connections, stopping)
            .await;
    };
    let handshakes = connections.map(move |connection| {
        let tls = tls.clone();
        async move { timeout(HANDSHAKE_TIMEOUT, tls.accept(connection?)).await? }
    });
    // One peer's failed handshake is no reason to stop serving the others.
    let secured = handshakes
        .buffer_unordered(HANDSHAKES_MAX)
        .filter(|outcome| ready(outcome.is_ok()));
    router.serve_with_incoming_shutdown(secured, stopping).await
}

//! quinn with datagrams: default transport settings, a task for each connection, and one thread for
//! its one core.

use std::net::{SocketAddr, UdpSocket};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use bytes::Bytes;
use quinn::rustls::RootCertStore;
use quinn::rustls::pki_types::PrivatePkcs8KeyDer;
use quinn::{ClientConfig, Connection, Endpoint, EndpointConfig, ServerConfig, TokioRuntime};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;

use super::{Contender, DOWN_BYTES, TICK, UP_BYTES, peer};
use crate::server::Server;

const SERVER_NAME: &str = "localhost";

pub fn serve(socket: UdpSocket) -> Result<()> {
    let identity = rcgen::generate_simple_self_signed([SERVER_NAME.into()])?;
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let config = ServerConfig::with_single_cert(vec![identity.cert.der().clone()], key.into())?;
    Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(async {
            let endpoint = Endpoint::new(
                EndpointConfig::default(),
                Some(config),
                socket,
                Arc::new(TokioRuntime),
            )?;
            peer::announce((endpoint.local_addr()?, identity.cert.der().to_vec()));
            let (arrive, mut arrivals) = mpsc::channel(64);
            tokio::spawn(accept(endpoint, arrive));
            let mut connections = Vec::new();
            let mut ticks = tokio::time::interval(TICK);
            loop {
                peer::count_tick(ticks.tick().await.into_std());
                connections.extend(std::iter::from_fn(|| arrivals.try_recv().ok()));
                connections.retain(|connection| {
                    connection
                        .send_datagram(Bytes::from_static(&[0; DOWN_BYTES]))
                        .is_ok()
                });
            }
        })
}

async fn accept(endpoint: Endpoint, arrive: mpsc::Sender<Connection>) {
    while let Some(incoming) = endpoint.accept().await {
        let arrive = arrive.clone();
        tokio::spawn(async move {
            let connection = incoming.await?;
            arrive.send(connection.clone()).await?;
            while connection.read_datagram().await.is_ok() {
                peer::count_received(1);
            }
            anyhow::Ok(())
        });
    }
}

pub struct Quinn {
    server: Server,
    address: SocketAddr,
    config: ClientConfig,
    clients: Vec<Arc<OnceLock<Connection>>>,
    received: Arc<AtomicU64>,
    runtime: Runtime,
}

impl Contender for Quinn {
    fn start(_: usize) -> Result<Self> {
        let (server, (address, certificate)): (_, (_, Vec<u8>)) =
            Server::start(&["run-peer", "quinn"])?;
        let mut roots = RootCertStore::empty();
        roots.add(certificate.into())?;
        let config = ClientConfig::with_root_certificates(roots.into())?;
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        Ok(Self {
            server,
            address,
            config,
            clients: Vec::new(),
            received: Arc::default(),
            runtime,
        })
    }

    fn server(&mut self) -> &mut Server {
        &mut self.server
    }

    fn connect(&mut self) -> Result<()> {
        let _runtime = self.runtime.enter();
        let endpoint = Endpoint::new(
            EndpointConfig::default(),
            None,
            peer::open_socket()?,
            Arc::new(TokioRuntime),
        )?;
        let connecting = endpoint.connect_with(self.config.clone(), self.address, SERVER_NAME)?;
        let client = Arc::new(OnceLock::new());
        let received = self.received.clone();
        self.clients.push(client.clone());
        tokio::spawn(async move {
            let connection = connecting.await?;
            let connection = client.get_or_init(|| connection);
            while connection.read_datagram().await.is_ok() {
                received.fetch_add(1, Ordering::Relaxed);
            }
            anyhow::Ok(())
        });
        Ok(())
    }

    fn frame(&mut self, client: usize) -> Result<bool> {
        let Some(connection) = self.clients[client].get() else {
            return Ok(false);
        };
        connection.send_datagram(Bytes::from_static(&[0; UP_BYTES]))?;
        Ok(true)
    }

    fn received(&self) -> u64 {
        self.received.load(Ordering::Relaxed)
    }
}

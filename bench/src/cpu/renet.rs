//! renet with renet_netcode: the loop of its README, secure connect tokens, and the default
//! unreliable channel.

use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use bytes::Bytes;
use renet::{ConnectionConfig, DefaultChannel, RenetClient, RenetServer};
use renet_netcode::{
    ClientAuthentication, ConnectToken, NETCODE_KEY_BYTES, NetcodeClientTransport,
    NetcodeServerTransport, ServerAuthentication, ServerConfig, generate_random_bytes,
};

use super::{Contender, DOWN_BYTES, TICK, UP_BYTES, peer};
use crate::server::Server;

const PROTOCOL_ID: u64 = 1;
const TOKEN_SECONDS: u64 = 300;
const TIMEOUT_SECONDS: i32 = 15;

fn unix_time() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub fn serve(socket: UdpSocket, max_clients: usize) -> Result<()> {
    let address = socket.local_addr()?;
    let private_key = generate_random_bytes();
    let config = ServerConfig {
        current_time: unix_time(),
        max_clients,
        protocol_id: PROTOCOL_ID,
        public_addresses: vec![address],
        authentication: ServerAuthentication::Secure { private_key },
    };
    let mut transport = NetcodeServerTransport::new(config, socket)?;
    let mut server = RenetServer::new(ConnectionConfig::default());
    peer::announce((address, private_key));
    peer::every_tick(|| {
        server.update(TICK);
        transport.update(TICK, &mut server)?;
        while server.get_event().is_some() {}
        let mut received = 0;
        for client in server.clients_id() {
            while server
                .receive_message(client, DefaultChannel::Unreliable)
                .is_some()
            {
                received += 1;
            }
            server.send_message(
                client,
                DefaultChannel::Unreliable,
                Bytes::from_static(&[0; DOWN_BYTES]),
            );
        }
        peer::count_received(received);
        transport.send_packets(&mut server);
        Ok(())
    })
}

pub struct Renet {
    server: Server,
    address: SocketAddr,
    private_key: [u8; NETCODE_KEY_BYTES],
    clients: Vec<(RenetClient, NetcodeClientTransport)>,
    received: u64,
}

impl Contender for Renet {
    fn start(clients: usize) -> Result<Self> {
        let (server, (address, private_key)) =
            Server::start(&["run-peer", "renet", &clients.to_string()])?;
        Ok(Self {
            server,
            address,
            private_key,
            clients: Vec::new(),
            received: 0,
        })
    }

    fn server(&mut self) -> &mut Server {
        &mut self.server
    }

    fn connect(&mut self) -> Result<()> {
        let now = unix_time();
        let id = self.clients.len() as u64;
        let servers = vec![self.address];
        let key = &self.private_key;
        let connect_token = ConnectToken::generate(
            now,
            PROTOCOL_ID,
            TOKEN_SECONDS,
            id,
            TIMEOUT_SECONDS,
            servers,
            None,
            key,
        )?;
        let transport = NetcodeClientTransport::new(
            now,
            ClientAuthentication::Secure { connect_token },
            peer::open_socket()?,
        )?;
        self.clients
            .push((RenetClient::new(ConnectionConfig::default()), transport));
        Ok(())
    }

    fn frame(&mut self, client: usize) -> Result<bool> {
        let (client, transport) = &mut self.clients[client];
        client.update(TICK);
        transport.update(TICK, client)?;
        if client.is_connected() {
            while client.receive_message(DefaultChannel::Unreliable).is_some() {
                self.received += 1;
            }
            client.send_message(
                DefaultChannel::Unreliable,
                Bytes::from_static(&[0; UP_BYTES]),
            );
            transport.send_packets(client)?;
        }
        Ok(client.is_connected())
    }

    fn received(&self) -> u64 {
        self.received
    }
}

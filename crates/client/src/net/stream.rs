//! The TCP side of a session: protobuf frames in a WebSocket over TLS.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll, ready};

use futures_util::{SinkExt, StreamExt};
use prost::Message as _;
use rustls::pki_types::ServerName;
use serde::{Deserialize, Serialize};
use tickwire_proto::{ClientFrame, ServerAddress, ServerFrame, client_frame, server_frame};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::http::Uri;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use super::{dial, tls};

/// Frames that may wait for a socket that is backed up. Past this, packets and pings are dropped as
/// a router would drop them. The other frames are kept: each waits for an answer before it is sent
/// again.
const UNSENT_MAX: usize = 64;
/// The largest frame is a Welcome, which carries the mode's public settings.
const FRAME_BYTES_MAX: usize = 1 << 20;

/// Where a game server is, and how to know it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Endpoint {
    pub(super) url: String,
    /// Empty for a publicly signed certificate.
    pub(super) cert_sha256: String,
}

impl From<ServerAddress> for Endpoint {
    fn from(address: ServerAddress) -> Self {
        Self {
            url: address.url,
            cert_sha256: address.cert_sha256,
        }
    }
}

pub(super) fn host_and_port(url: &str) -> io::Result<(String, u16)> {
    let uri: Uri = url.parse().map_err(io::Error::other)?;
    let (Some("wss"), Some(host)) = (uri.scheme_str(), uri.host()) else {
        return Err(io::Error::other(
            "a game server's address must start with wss://",
        ));
    };
    Ok((
        host.trim_matches(['[', ']']).to_owned(),
        uri.port_u16().unwrap_or(443),
    ))
}

pub(super) struct Stream {
    socket: WebSocketStream<TlsStream<TcpStream>>,
    peer: SocketAddr,
    unsent: VecDeque<Message>,
    unflushed: bool,
}

impl Stream {
    pub(super) async fn connect(endpoint: &Endpoint) -> io::Result<Self> {
        let (host, port) = host_and_port(&endpoint.url)?;
        let tcp = dial::connect(&host, port).await?;
        let peer = tcp.peer_addr()?;

        let connector =
            TlsConnector::from(tls::config(&endpoint.cert_sha256).map_err(io::Error::other)?);
        let tls = connector
            .connect(ServerName::try_from(host).map_err(io::Error::other)?, tcp)
            .await?;
        let limits = WebSocketConfig::default()
            .read_buffer_size(4096)
            .write_buffer_size(0)
            .max_write_buffer_size(FRAME_BYTES_MAX)
            .max_frame_size(Some(FRAME_BYTES_MAX))
            .max_message_size(Some(FRAME_BYTES_MAX));
        let upgraded =
            tokio_tungstenite::client_async_with_config(&endpoint.url, tls, Some(limits)).await;
        let (socket, _) = upgraded.map_err(io::Error::other)?;
        Ok(Self {
            socket,
            peer,
            unsent: VecDeque::new(),
            unflushed: false,
        })
    }

    pub(super) fn peer(&self) -> SocketAddr {
        self.peer
    }

    /// Queues a frame. It is written by [`Self::poll_receive`].
    pub(super) fn send(&mut self, frame: client_frame::Kind) {
        if self.unsent.len() < UNSENT_MAX || !matches!(frame, client_frame::Kind::Packet(_)) {
            self.unsent.push_back(Message::binary(
                ClientFrame { kind: Some(frame) }.encode_to_vec(),
            ));
        }
    }

    pub(super) fn ping(&mut self) {
        if self.unsent.len() < UNSENT_MAX {
            self.unsent.push_back(Message::Ping(Default::default()));
        }
    }

    /// Gives the next sign of life: `None` is a ping, a pong, or a frame from a later version.
    pub(super) fn poll_receive(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<io::Result<Option<server_frame::Kind>>> {
        // A failed write shows as a failed read, after the frames that say why.
        _ = self.poll_write(context);
        let message = ready!(self.socket.poll_next_unpin(context));
        Poll::Ready(match message.transpose().map_err(io::Error::other)? {
            Some(Message::Binary(bytes)) => {
                Ok(ServerFrame::decode(bytes).map_err(io::Error::other)?.kind)
            }
            Some(Message::Close(_)) | None => Err(io::ErrorKind::UnexpectedEof.into()),
            Some(_) => Ok(None),
        })
    }

    fn poll_write(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<Result<(), tokio_tungstenite::tungstenite::Error>> {
        while !self.unsent.is_empty() {
            ready!(self.socket.poll_ready_unpin(context))?;
            if let Some(message) = self.unsent.pop_front() {
                self.unflushed = true;
                self.socket.start_send_unpin(message)?;
            }
        }
        if self.unflushed {
            ready!(self.socket.poll_flush_unpin(context))?;
            self.unflushed = false;
        }
        Poll::Ready(Ok(()))
    }
}

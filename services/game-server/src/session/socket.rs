//! Protobuf frames over a WebSocket over TLS, with small, capped buffers.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use prost::Message as _;
use socket2::SockRef;
use tickwire_proto::{ClientFrame, Closed, ServerFrame, client_frame, server_frame};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::error::ProtocolError;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error, Message};

use crate::metrics::Traffic;
use crate::state::State;

const MESSAGE_BYTES_MAX: usize = 16 << 10;
const READ_BUFFER_BYTES: usize = 2 << 10;
/// Frames are gathered up to this size before they go to TLS, which holds as much again.
const WRITE_BUFFER_BYTES: usize = 8 << 10;
/// Enough for the largest Welcome. Pongs for a client that pings and never reads are dropped here.
const WRITE_BUFFER_BYTES_MAX: usize = 256 << 10;
/// Small, so that a slow link is noticed before it holds seconds of stale snapshots.
const KERNEL_BUFFER_BYTES: usize = 64 << 10;
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Socket {
    stream: WebSocketStream<TlsStream<TcpStream>>,
    write_timeout: Duration,
    traffic: Traffic,
}

/// The connection has ended or failed.
pub(super) struct Lost;

pub(super) enum Incoming {
    Frame(client_frame::Kind),
    /// A ping, a pong, or a frame from a later protocol version.
    SignOfLife,
    Malformed(&'static str),
}

impl Socket {
    pub(super) async fn accept(
        state: &State,
        stream: TcpStream,
        tls: TlsAcceptor,
    ) -> Result<Self, Lost> {
        stream.set_nodelay(true).map_err(|_| Lost)?;
        let _ = SockRef::from(&stream).set_send_buffer_size(KERNEL_BUFFER_BYTES);
        let mut stream = tls.accept(stream).await.map_err(|_| Lost)?;
        stream
            .get_mut()
            .1
            .set_buffer_limit(Some(WRITE_BUFFER_BYTES));
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER_BYTES)
            .write_buffer_size(WRITE_BUFFER_BYTES)
            .max_write_buffer_size(WRITE_BUFFER_BYTES_MAX)
            .max_frame_size(Some(MESSAGE_BYTES_MAX))
            .max_message_size(Some(MESSAGE_BYTES_MAX));
        let stream = tokio_tungstenite::accept_async_with_config(stream, Some(config))
            .await
            .map_err(|_| Lost)?;
        Ok(Self {
            stream,
            write_timeout: state.config.limits.silence_timeout,
            traffic: state.metrics.tcp.clone(),
        })
    }

    /// Cancelling it loses nothing.
    pub(super) async fn receive(&mut self) -> Result<Incoming, Lost> {
        Ok(match self.stream.next().await.ok_or(Lost)? {
            Ok(Message::Binary(bytes)) => {
                self.traffic.received.count(1, bytes.len());
                match ClientFrame::decode(bytes) {
                    Ok(frame) => frame.kind.map_or(Incoming::SignOfLife, Incoming::Frame),
                    Err(_) => Incoming::Malformed("the message is not a ClientFrame"),
                }
            }
            Ok(Message::Text(_)) | Err(Error::Utf8(_)) => {
                Incoming::Malformed("messages must be binary")
            }
            Ok(Message::Close(_))
            | Err(Error::Protocol(ProtocolError::ResetWithoutClosingHandshake)) => {
                return Err(Lost);
            }
            Ok(_) => Incoming::SignOfLife,
            Err(Error::Capacity(_)) => Incoming::Malformed("the message is over 16 KiB"),
            Err(Error::Protocol(_)) => Incoming::Malformed("the WebSocket frame is not valid"),
            Err(_) => return Err(Lost),
        })
    }

    /// Buffers a frame for the next [`flush`](Self::flush).
    pub(super) async fn queue(&mut self, kind: server_frame::Kind) -> Result<(), Lost> {
        let bytes = ServerFrame { kind: Some(kind) }.encode_to_vec();
        self.traffic.sent.count(1, bytes.len());
        within(self.write_timeout, self.stream.feed(Message::binary(bytes))).await
    }

    pub(super) async fn flush(&mut self) -> Result<(), Lost> {
        within(self.write_timeout, self.stream.flush()).await
    }

    pub(super) async fn send(&mut self, kind: server_frame::Kind) -> Result<(), Lost> {
        self.queue(kind).await?;
        self.flush().await
    }

    pub(super) async fn ping(&mut self) -> Result<(), Lost> {
        within(
            self.write_timeout,
            self.stream.send(Message::Ping(Default::default())),
        )
        .await
    }

    /// Tells the client why, as far as it will listen.
    pub(super) async fn close(&mut self, why: Closed) {
        let farewell = async {
            self.queue(server_frame::Kind::Closed(why)).await.ok()?;
            self.stream.close(None).await.ok()?;
            let stream = self.stream.get_mut();
            stream.shutdown().await.ok()?;
            // Closing with bytes unread would reset the connection, which can wipe the reason from
            // the client's buffer.
            tokio::io::copy(stream, &mut tokio::io::sink()).await.ok()
        };
        let _ = timeout(CLOSE_TIMEOUT, farewell).await;
    }
}

async fn within(
    limit: Duration,
    write: impl Future<Output = Result<(), Error>>,
) -> Result<(), Lost> {
    timeout(limit, write)
        .await
        .map_err(|_| Lost)?
        .map_err(|_| Lost)
}

//! One TCP connection after its Welcome, with the UDP bindings that come and go during it.

use std::collections::VecDeque;
use std::time::Duration;

use rand::RngExt;
use tickwire_proto::{Leave, TokenRequest, Welcome, client_frame, server_frame};
use tickwire_wire::Time;

use super::udp::{UdpAction, UdpPath};
use super::{Action, DatagramBuffer, Transport};

const PING_INTERVAL: Duration = Duration::from_secs(4);
/// While datagrams arrive, the server gets this long to ping first. It pings many clients at once,
/// which costs it far less than answering each in turn.
const SERVER_PING_PATIENCE: Duration = Duration::from_secs(27);
/// It is reached only while datagrams arrive, and play then needs nothing from TCP.
const TCP_SILENCE_LIMIT: Duration = Duration::from_secs(40);
/// A room sends several datagrams a second. If neither path carries anything, this device has probably changed
/// networks, and a new connection will be quicker than waiting for the old one to fail.
const TOTAL_SILENCE_LIMIT: Duration = Duration::from_secs(6);
/// If nobody hears a Leave, the seat lapses by itself.
pub(super) const LEAVE_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) struct Connection {
    /// `None` when either end wants TCP only.
    udp: Option<UdpPath>,
    udp_port: u16,
    /// The transport that the session's owner was last told of.
    announced: Option<Transport>,
    tcp_heard_at: Time,
    heard_at: Time,
    pinged_at: Time,
    leaving_since: Option<Time>,
    actions: VecDeque<Action<'static>>,
}

impl Connection {
    pub fn new(welcome: &Welcome, use_udp: bool, now: Time, rng: &mut impl RngExt) -> Self {
        let udp_port = u16::try_from(welcome.udp_port).unwrap_or(0);
        let mut connection = Self {
            udp: (use_udp && udp_port != 0).then(|| UdpPath::new(welcome.session_id, now)),
            udp_port,
            announced: None,
            tcp_heard_at: now,
            heard_at: now,
            pinged_at: now,
            leaving_since: None,
            actions: VecDeque::new(),
        };
        if let Some(token) = &welcome.udp_token {
            connection.handle_token(&token.secret, now, rng);
        }
        connection
    }

    pub fn transport(&self) -> Transport {
        if self.udp.as_ref().is_some_and(UdpPath::is_working) {
            Transport::Udp
        } else {
            Transport::Tcp
        }
    }

    pub fn is_leaving(&self) -> bool {
        self.leaving_since.is_some()
    }

    /// When it will have been silent for too long.
    pub fn lost_at(&self) -> Time {
        let silent_at =
            (self.tcp_heard_at + TCP_SILENCE_LIMIT).min(self.heard_at + TOTAL_SILENCE_LIMIT);
        self.leaving_since
            .map_or(silent_at, |since| silent_at.min(since + LEAVE_TIMEOUT))
    }

    pub fn handle_heartbeat(&mut self, at: Time) {
        self.tcp_heard_at = self.tcp_heard_at.max(at);
        self.heard_at = self.heard_at.max(at);
    }

    /// Returns the game packet inside a frame, if it has one.
    pub fn handle_frame(
        &mut self,
        frame: server_frame::Kind,
        at: Time,
        rng: &mut impl RngExt,
    ) -> Option<Vec<u8>> {
        self.handle_heartbeat(at);
        match frame {
            server_frame::Kind::Packet(packet) => {
                if let Some(udp) = &mut self.udp {
                    udp.handle_probe(at);
                }
                return Some(packet);
            }
            server_frame::Kind::UdpToken(token) => self.handle_token(&token.secret, at, rng),
            server_frame::Kind::UdpLost(_) => self.give_up_udp(at, rng),
            server_frame::Kind::Welcome(_) | server_frame::Kind::Closed(_) => {}
        }
        None
    }

    /// Returns the game packet inside a datagram, if it has one.
    pub fn handle_datagram<'a>(&mut self, datagram: &'a mut [u8], at: Time) -> Option<&'a [u8]> {
        let udp = self.udp.as_mut()?;
        let packet = udp.handle_datagram(datagram, at);
        // A room that is paused, as for a move, sends only keepalives.
        self.heard_at = self.heard_at.max(udp.heard_at().unwrap_or_default());
        packet
    }

    pub fn send_packet<'b>(
        &mut self,
        packet: &[u8],
        now: Time,
        buffer: &'b mut DatagramBuffer,
    ) -> Action<'b> {
        match self
            .udp
            .as_mut()
            .and_then(|udp| udp.seal(packet, now, buffer))
        {
            Some(datagram) => Action::SendDatagram(datagram),
            None => Action::SendFrame(client_frame::Kind::Packet(packet.to_vec())),
        }
    }

    pub fn give_up_udp(&mut self, now: Time, rng: &mut impl RngExt) {
        if let Some(udp) = &mut self.udp {
            udp.give_up(now, rng);
        }
    }

    pub fn leave(&mut self, now: Time) {
        if !self.is_leaving() {
            self.leaving_since = Some(now);
            self.actions
                .push_back(Action::SendFrame(client_frame::Kind::Leave(Leave {})));
        }
    }

    pub fn poll_action<'b>(
        &mut self,
        now: Time,
        buffer: &'b mut DatagramBuffer,
        rng: &mut impl RngExt,
    ) -> Option<Action<'b>> {
        if let Some(action) = self.actions.pop_front() {
            return Some(action);
        }
        if now >= self.ping_at() {
            self.pinged_at = now;
            return Some(Action::SendPing);
        }
        match self.udp.as_mut()?.poll_action(now, buffer, rng)? {
            UdpAction::Send(datagram) => Some(Action::SendDatagram(datagram)),
            UdpAction::AskForToken => {
                self.actions
                    .push_back(Action::SendFrame(client_frame::Kind::TokenRequest(
                        TokenRequest {},
                    )));
                Some(Action::CloseUdp)
            }
        }
    }

    /// The transport, if it has changed since the last call.
    pub fn poll_switch(&mut self) -> Option<Transport> {
        let transport = self.transport();
        (self.announced.replace(transport) != Some(transport)).then_some(transport)
    }

    pub fn poll_timeout(&self) -> Time {
        let own = self.lost_at().min(self.ping_at());
        self.udp
            .as_ref()
            .map_or(own, |udp| own.min(udp.poll_timeout()))
    }

    fn ping_at(&self) -> Time {
        let due_at = self.pinged_at + PING_INTERVAL;
        if self.transport() != Transport::Udp {
            return due_at;
        }
        let tcp_quiet_at = self.tcp_heard_at + SERVER_PING_PATIENCE;
        // In time for the answer to come within the limit on total silence.
        let all_quiet_at = self.heard_at + PING_INTERVAL;
        due_at.max(tcp_quiet_at.min(all_quiet_at))
    }

    fn handle_token(&mut self, secret: &[u8], now: Time, rng: &mut impl RngExt) {
        if self
            .udp
            .as_mut()
            .is_some_and(|udp| udp.handle_token(secret, now, rng))
        {
            self.actions.push_back(Action::OpenUdp(self.udp_port));
        }
    }
}

#[cfg(all(test, feature = "net"))]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;
    use tickwire_codec::datagram::{MAX_DATAGRAM_BYTES, Token};
    use tickwire_proto::UdpToken;

    use super::*;

    /// The seconds in which a client on UDP pings, of 40 or until it gives up. Nobody answers it.
    fn pings(datagrams_until: u64, server_pings_every: u64) -> Vec<u64> {
        let rng = &mut ChaCha8Rng::seed_from_u64(1);
        let buffer = &mut [0; MAX_DATAGRAM_BYTES];
        let secret = vec![7; 32];
        let (mut bound, mut server) = Token::from_bytes(&secret).unwrap().answer([9; 16]);
        let welcome = Welcome {
            udp_port: 1,
            udp_token: Some(UdpToken {
                secret,
                expires_in_ms: 1_000,
            }),
            ..Welcome::default()
        };
        let mut connection = Connection::new(&welcome, true, Time::ZERO, rng);
        connection.handle_datagram(&mut bound, Time::ZERO);
        let mut pings = Vec::new();
        for second in 0..40 {
            let now = Time::ZERO + Duration::from_secs(second);
            if second <= datagrams_until {
                connection.handle_datagram(server.seal(&[], buffer).unwrap(), now);
            }
            if second % server_pings_every == 0 {
                connection.handle_heartbeat(now);
            }
            if now >= connection.lost_at() {
                break;
            }
            while let Some(action) = connection.poll_action(now, buffer, rng) {
                pings.extend(matches!(action, Action::SendPing).then_some(second));
            }
        }
        pings
    }

    #[test]
    fn a_client_on_udp_leaves_pinging_to_a_server_that_does_it() {
        assert!(pings(40, 26).is_empty());
        assert_eq!(pings(40, 60), [27, 31, 35, 39]);
    }

    #[test]
    fn a_client_that_hears_nothing_pings_before_it_would_give_up() {
        assert_eq!(pings(0, 60)[0], 4);
    }
}

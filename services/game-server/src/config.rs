//! A game server's settings.

use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickwire_proto::Secret;
use tickwire_room::TokenBucket;
use tonic::transport::Uri;

use crate::cluster::Credential;
use crate::{BrowserConfig, PortRange, StartError, ports, tls};

/// A session id names its shard in one byte.
const SHARDS_MAX: u16 = 256;
const DEFAULT_SHARDS_MAX: usize = 8;
/// Far beyond any use, and far from overflowing a clock.
const DURATION_MAX: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// The settings of one game server. Only `gateways` and `cluster_secret` have no usable default.
///
/// Port 0 always means a free port, which [`GameServer`](crate::GameServer) then reports.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// The operator's label for this server, in logs and the admin API. Default: `game-server`.
    pub name: String,
    /// The region that matchmaking compares with players' pings. Default: none.
    pub region: String,
    /// Where players' TCP sessions are accepted. UDP uses the same IP address. Default:
    /// `127.0.0.1:0`.
    pub listen: SocketAddr,
    /// Shard `i` listens on this port plus `i`. Default: 0, a free port for each.
    pub udp_port: u16,
    /// The ports of the shards after the first, in place of those that follow `udp_port` and
    /// `public_udp_port`. Players are given them as they are. Default: none.
    pub shard_udp_ports: Option<PortRange>,
    /// The host name or IP address that players are given. Default: that of `listen`, or loopback
    /// for a wildcard.
    pub public_host: Option<String>,
    /// The TCP port that players are given. Default: the one listened on.
    pub public_port: Option<u16>,
    /// Players of shard `i` are given this UDP port plus `i`. Default: the one listened on.
    pub public_udp_port: Option<u16>,
    /// Where gateways' calls are accepted. Default: `127.0.0.1:0`.
    pub grpc_listen: SocketAddr,
    /// The URL that gateways are given. Default: made from `grpc_listen`, with loopback for a
    /// wildcard. It is `https` with a `grpc_cert_file`, or if the gateways are called with the
    /// cluster's own certificate.
    pub grpc_url: Option<String>,
    /// Where `/healthz`, `/readyz` and `/metrics` are served. They take no token, so keep it
    /// private. Default: nowhere.
    pub metrics_listen: Option<SocketAddr>,
    /// The gateways' gRPC URLs. When a call fails, the next URL and the next address of each name
    /// are tried.
    pub gateways: Vec<String>,
    /// Shared with the gateways, and carried by every gRPC call.
    pub cluster_secret: Secret,
    /// Results wait in `results` under this folder until a gateway has stored them. Default:
    /// `tickwire-data`.
    pub data_dir: PathBuf,
    /// Seats in all rooms, whether reserved, connected or held. Further reservations are refused.
    /// Default: 1,000.
    pub max_players: u32,
    /// Threads that run rooms, at most 256. Default: one for each core, at most 8.
    pub shards: Option<NonZeroU16>,
    /// A PEM certificate chain that players' systems trust. Default: a self-signed one, which
    /// clients pin.
    pub cert_file: Option<PathBuf>,
    /// The PEM private key of `cert_file`.
    pub key_file: Option<PathBuf>,
    /// A PEM certificate chain for serving gRPC, which then takes only TLS. Default: the
    /// certificate that is derived from `cluster_secret`.
    pub grpc_cert_file: Option<PathBuf>,
    /// The PEM private key of `grpc_cert_file`.
    pub grpc_key_file: Option<PathBuf>,
    /// The PEM roots to trust for `https` gateways. Default: the certificate that is derived from
    /// `cluster_secret`.
    pub grpc_ca_file: Option<PathBuf>,
    /// How long a drain lets matches run before it ends them as interrupted. Default: 10 minutes.
    #[serde(with = "humantime_serde")]
    pub drain_timeout: Duration,
    /// Whether an admin's drain leaves a [file](Self::drained_file) that keeps `tickwire
    /// game-server` from starting again, for supervisors that restart whatever exits. Default: false.
    pub stay_drained: bool,
    /// How browsers connect.
    pub browsers: BrowserConfig,
    /// Caps and timeouts that seldom need changing.
    pub limits: Limits,
}

impl Default for Config {
    fn default() -> Self {
        let free_loopback_port = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
        Self {
            name: "game-server".into(),
            region: String::new(),
            listen: free_loopback_port,
            udp_port: 0,
            shard_udp_ports: None,
            public_host: None,
            public_port: None,
            public_udp_port: None,
            grpc_listen: free_loopback_port,
            grpc_url: None,
            metrics_listen: None,
            gateways: Vec::new(),
            cluster_secret: Secret::default(),
            data_dir: "tickwire-data".into(),
            max_players: 1000,
            shards: None,
            cert_file: None,
            key_file: None,
            grpc_cert_file: None,
            grpc_key_file: None,
            grpc_ca_file: None,
            drain_timeout: Duration::from_secs(600),
            stay_drained: false,
            browsers: BrowserConfig::default(),
            limits: Limits::default(),
        }
    }
}

impl Config {
    /// Checks the settings against one another, without I/O. A missing secret or gateway is only an
    /// error at start.
    pub fn validate(&self) -> Result<(), StartError> {
        let shards = self.shard_count();
        require(shards <= SHARDS_MAX, "shards", "must be at most 256")?;
        require(self.max_players > 0, "max_players", "must be at least 1")?;
        require(
            self.drain_timeout <= DURATION_MAX,
            "drain_timeout",
            "must be at most 30 days",
        )?;

        if let Some(range) = self.shard_udp_ports {
            let most = range.count().saturating_add(1);
            let problem = format!("must be at most {most}, or `shard_udp_ports` needs more ports");
            require(shards <= most, "shards", &problem)?;
        }
        for (setting, port) in [
            ("udp_port", Some(self.udp_port)),
            ("public_udp_port", self.public_udp_port),
        ] {
            let fits = port.is_none_or(|port| port.checked_add(shards - 1).is_some());
            require(
                fits,
                setting,
                "leaves too few ports above it: each shard needs one",
            )?;
        }
        for (setting, port) in [
            ("public_port", self.public_port),
            ("public_udp_port", self.public_udp_port),
        ] {
            require(port != Some(0), setting, "cannot be 0")?;
        }
        let host_is_plain = self.public_host.as_deref().is_none_or(is_host);
        require(
            host_is_plain,
            "public_host",
            "must be a host name or an IP address, with no scheme or port",
        )?;

        require(
            self.cert_file.is_some() == self.key_file.is_some(),
            "cert_file",
            "and `key_file` go together",
        )?;
        let paired = self.grpc_cert_file.is_some() == self.grpc_key_file.is_some();
        require(paired, "grpc_cert_file", "and `grpc_key_file` go together")?;

        if let Some(url) = &self.grpc_url {
            parse_grpc_url("grpc_url", url)?;
        }
        for url in &self.gateways {
            parse_grpc_url("gateways", url)?;
        }
        self.browsers.validate()?;
        self.limits.validate()
    }

    /// Finds all that would stop a start on any host: it reads the certificates too. It opens no
    /// socket, and lets the secret be missing.
    pub fn check(&self) -> Result<(), StartError> {
        self.validate()?;
        if !self.cluster_secret.is_empty() {
            Credential::new(&self.cluster_secret)?;
        }
        ports::check_clashes(self)?;
        tls::check_files(self)
    }

    /// With [`stay_drained`](Self::stay_drained), the file that an admin's drain leaves.
    pub fn drained_file(&self) -> Option<PathBuf> {
        self.stay_drained.then(|| self.data_dir.join("drained"))
    }

    /// Whether gRPC is served over TLS to gateways that follow the default `grpc_url`.
    pub(crate) fn is_called_over_tls(&self) -> bool {
        let is_https = |url: &String| url.starts_with("https:");
        let uses_cluster_certificate =
            self.grpc_ca_file.is_none() && self.gateways.iter().any(is_https);
        self.grpc_cert_file.is_some() || uses_cluster_certificate
    }

    pub(crate) fn shard_count(&self) -> u16 {
        let cores = || {
            std::thread::available_parallelism()
                .map_or(1, |cores| cores.get().min(DEFAULT_SHARDS_MAX))
        };
        let ports = self.shard_udp_ports.map_or(u16::MAX, PortRange::count);
        let default = || (cores() as u16).min(ports.saturating_add(1));
        self.shards.map_or_else(default, NonZeroU16::get)
    }
}

/// Caps and timeouts that protect a game server.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// Connections that have not logged in. At the cap, the address with the most loses its
    /// oldest. Default: 512.
    pub pending_connections: usize,
    /// How long a TCP connection has to log in. Default: 10 s.
    #[serde(with = "humantime_serde")]
    pub login_timeout: Duration,
    /// How long a session may be silent on both paths, or its TCP unwritable, before it is dropped
    /// and its seat held. Default: 15 s.
    #[serde(with = "humantime_serde")]
    pub silence_timeout: Duration,
    /// UDP peers on each shard whose address is not yet proven. At the cap, Binds are dropped.
    /// Default: 256.
    pub pending_peers: usize,
    /// How long a UDP peer has to prove its address. Default: 3 s.
    #[serde(with = "humantime_serde")]
    pub pending_peer_timeout: Duration,
    /// What one client may send on each path, with bursts of twice as many. Beyond it, datagrams
    /// are dropped and a TCP session is closed. Default: 1,000.
    pub packets_per_second: u32,
    /// How long a seat waits for its ticket. Default: 30 s.
    #[serde(with = "humantime_serde")]
    pub reservation_timeout: Duration,
    /// How long a game may keep its shard from working before the shard's rooms are given up.
    /// Default: 5 s.
    #[serde(with = "humantime_serde")]
    pub stall_timeout: Duration,
    /// How often drops and failures are summarised in the log. Default: 10 s.
    #[serde(with = "humantime_serde")]
    pub log_interval: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            pending_connections: 512,
            login_timeout: Duration::from_secs(10),
            silence_timeout: Duration::from_secs(15),
            pending_peers: 256,
            pending_peer_timeout: Duration::from_secs(3),
            packets_per_second: 1000,
            reservation_timeout: Duration::from_secs(30),
            stall_timeout: Duration::from_secs(5),
            log_interval: Duration::from_secs(10),
        }
    }
}

impl Limits {
    /// What holds one path of one client to `packets_per_second`.
    pub(crate) fn packet_bucket(&self) -> TokenBucket {
        let rate = f64::from(self.packets_per_second);
        TokenBucket::new(rate, 2.0 * rate)
    }

    fn validate(&self) -> Result<(), StartError> {
        require(
            self.pending_connections > 0,
            "limits.pending_connections",
            "must be at least 1",
        )?;
        require(
            self.pending_peers > 0,
            "limits.pending_peers",
            "must be at least 1",
        )?;
        require(
            self.packets_per_second > 0,
            "limits.packets_per_second",
            "must be at least 1",
        )?;
        let durations = [
            ("limits.login_timeout", self.login_timeout),
            ("limits.silence_timeout", self.silence_timeout),
            ("limits.pending_peer_timeout", self.pending_peer_timeout),
            ("limits.reservation_timeout", self.reservation_timeout),
            ("limits.stall_timeout", self.stall_timeout),
            ("limits.log_interval", self.log_interval),
        ];
        durations.into_iter().try_for_each(|(setting, duration)| {
            let sane = (Duration::from_millis(10)..=DURATION_MAX).contains(&duration);
            require(sane, setting, "must be from 10 ms to 30 days")
        })
    }
}

pub(crate) fn require(holds: bool, setting: &'static str, problem: &str) -> Result<(), StartError> {
    if holds {
        Ok(())
    } else {
        Err(StartError::setting(setting, problem))
    }
}

pub(crate) fn parse_grpc_url(setting: &'static str, url: &str) -> Result<Uri, StartError> {
    url.parse::<Uri>()
        .ok()
        .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some())
        .ok_or_else(|| {
            StartError::setting(
                setting,
                format!("has `{url}`, which is not like https://HOST:PORT"),
            )
        })
}

fn is_host(text: &str) -> bool {
    let is_name = !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    is_name || text.parse::<std::net::IpAddr>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_two_seconds_worth_however_long_the_client_was_quiet() {
        let at = |seconds| tickwire_wire::Time::ZERO + Duration::from_secs(seconds);
        let mut bucket = Limits {
            packets_per_second: 100,
            ..Limits::default()
        }
        .packet_bucket();
        let mut taken_at = |now| (0..1000).filter(|_| bucket.take(1.0, now)).count();
        assert_eq!(
            [taken_at(at(0)), taken_at(at(1)), taken_at(at(60))],
            [200, 100, 200]
        );
    }
}

//! The store on Redis: one multiplexed connection, made again after any failure.
//!
//! Treating every error alike is what follows a failover. A master that died, froze or became a
//! replica fails a batch, and the next batch asks the sentinels again.

use std::time::Duration;

use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ErrorKind, IntoConnectionInfo, Pipeline,
    RedisError, RedisResult, TlsCertificates, Value, aio::MultiplexedConnection,
};
use tokio::{
    sync::Mutex,
    time::{Instant, timeout},
};

use super::{
    batch::{Batch, LOG_LENGTH, Operation, Reply},
    requirements::REQUIREMENTS,
};
use crate::{
    Secret,
    config::{Config, StartError, read_roots},
    problem::Result,
    startup::patiently,
};

const TIMEOUT: Duration = Duration::from_secs(2);
/// After a failed attempt to connect, batches fail at once for this long.
const RECONNECT_PAUSE: Duration = Duration::from_millis(100);

/// An empty argument stands for no value; no record is empty.
const SWAP: &str = "local found = redis.call('GET', KEYS[1])
if (found or '') == ARGV[1] then
  if ARGV[2] == '' then redis.call('DEL', KEYS[1]) else redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]) end
end
return found";

const ADD: &str = "local count = redis.call('INCRBY', KEYS[1], ARGV[1])
if redis.call('PTTL', KEYS[1]) < 0 then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
return {count, redis.call('PTTL', KEYS[1])}";

pub struct Redis {
    /// With sentinels, its host is the master's name.
    master: Client,
    sentinels: Vec<Client>,
    prefix: String,
    current: Mutex<RedisConnection>,
}

#[derive(Default)]
struct RedisConnection {
    connection: Option<MultiplexedConnection>,
    /// Counts connections, so that a late failure of an old one does not drop its successor.
    generation: u64,
    last_failure: Option<(Instant, RedisError)>,
}

impl Redis {
    pub async fn open(url: &Secret, config: &Config) -> Result<Self, StartError> {
        let roots = read_roots("redis_ca_file", &config.redis_ca_file)?;
        let sentinels = config
            .redis_sentinels
            .iter()
            .map(|url| client(url, &roots))
            .collect::<Result<_, _>>();
        let redis = Self {
            master: client(url, &roots).map_err(|error| StartError::unusable("redis", error))?,
            sentinels: sentinels.map_err(|error| StartError::unusable("redis_sentinels", error))?,
            prefix: config.redis_prefix.clone(),
            current: Mutex::default(),
        };
        let is_passing =
            |error: &RedisError| error.is_io_error() || error.code() == Some("LOADING");
        let reached = patiently(|| redis.ping(), is_passing).await;
        reached.map_err(|error| match error.kind() {
            redis::ErrorKind::Parse => StartError::unusable(
                "redis",
                "what answers is not Redis; check the port, and whether it needs rediss://",
            ),
            _ => StartError::unusable("redis", error),
        })?;
        for (requirement, try_it) in REQUIREMENTS {
            let mut batch = Batch::default();
            try_it(&mut batch);
            let met = patiently(|| redis.run(&batch.operations), is_passing).await;
            met.map_err(|error| {
                StartError::new("redis", format!("must allow {requirement}: {error}"))
            })?;
        }
        Ok(redis)
    }

    /// A read that is not in a transaction, so that the error of a server which is still loading
    /// arrives as it is.
    async fn ping(&self) -> RedisResult<()> {
        let mut connection = timeout(TIMEOUT, self.connect())
            .await
            .map_err(timed_out)??;
        match redis::cmd("GET")
            .arg(format!("{}probe", self.prefix))
            .exec_async(&mut connection)
            .await
        {
            // The first requirement puts this in words.
            Err(error) if error.is_cluster_error() => Ok(()),
            outcome => outcome,
        }
    }

    pub(super) async fn run(&self, operations: &[(String, Operation)]) -> RedisResult<Vec<Reply>> {
        let mut pipeline = redis::pipe();
        pipeline.atomic();
        for (key, operation) in operations {
            add(&mut pipeline, &format!("{}{key}", self.prefix), operation);
        }
        let (mut connection, generation) = timeout(TIMEOUT, self.connection())
            .await
            .map_err(timed_out)??;
        let replies = pipeline.query_async::<Vec<Value>>(&mut connection).await;
        if replies.is_err() {
            // Whoever holds the lock is connecting, or will fail as this batch did and come here
            // too.
            if let Ok(mut current) = self.current.try_lock()
                && current.generation == generation
            {
                current.connection = None;
            }
        }
        Ok(replies?.into_iter().map(reply).collect())
    }

    async fn connection(&self) -> RedisResult<(MultiplexedConnection, u64)> {
        let mut current = self.current.lock().await;
        if let Some(connection) = &current.connection {
            return Ok((connection.clone(), current.generation));
        }
        if let Some((at, error)) = &current.last_failure
            && at.elapsed() < RECONNECT_PAUSE
        {
            return Err(error.clone());
        }
        let connection = self.connect().await;
        current.generation += 1;
        current.connection = connection.as_ref().ok().cloned();
        current.last_failure = connection
            .as_ref()
            .err()
            .map(|error| (Instant::now(), error.clone()));
        Ok((connection?, current.generation))
    }

    async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        if self.sentinels.is_empty() {
            return connect(&self.master).await;
        }
        // All are asked at once, so that a frozen one delays nothing.
        let attempts = self
            .sentinels
            .iter()
            .map(|sentinel| Box::pin(self.connect_through(sentinel)));
        Ok(futures_util::future::select_ok(attempts).await?.0)
    }

    async fn connect_through(&self, sentinel: &Client) -> RedisResult<MultiplexedConnection> {
        let info = self.master.get_connection_info().clone();
        let mut address = info.addr().clone();
        let (ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. }) =
            &mut address
        else {
            return Err((
                ErrorKind::InvalidClientConfig,
                "with sentinels, the URL must name the master",
            )
                .into());
        };
        let mut sentinel = connect(sentinel).await?;
        let named = redis::cmd("SENTINEL")
            .arg("get-master-addr-by-name")
            .arg(&*host)
            .query_async(&mut sentinel)
            .await;
        let named: Option<(String, u16)> = named?;
        (*host, *port) = named.ok_or((
            ErrorKind::InvalidClientConfig,
            "the sentinels know no master of that name",
        ))?;

        let mut master = connect(&Client::open(info.set_addr(address))?).await?;
        let role: Vec<Value> = redis::cmd("ROLE").query_async(&mut master).await?;
        match role.first() {
            Some(Value::BulkString(role)) if role == b"master" => Ok(master),
            _ => Err(
                std::io::Error::other("a sentinel named a server that is not the master").into(),
            ),
        }
    }
}

/// Reads the settings that lead to Redis, and connects to nothing.
pub fn check_urls(config: &Config) -> Result<(), StartError> {
    read_roots("redis_ca_file", &config.redis_ca_file)?;
    let master = config.redis.iter().filter(|url| !url.is_empty());
    let sentinels = config.redis_sentinels.iter();
    let urls = master
        .map(|url| ("redis", url))
        .chain(sentinels.map(|url| ("redis_sentinels", url)));
    for (setting, url) in urls {
        let parsed = url.expose().into_connection_info();
        parsed.map_err(|error| StartError::unusable(setting, error))?;
    }
    Ok(())
}

fn client(url: &Secret, roots: &Option<Vec<u8>>) -> RedisResult<Client> {
    let info = url.expose().into_connection_info()?;
    let tcp = info.tcp_settings().clone().set_nodelay(true);
    let info = info.set_tcp_settings(tcp);
    if matches!(info.addr(), ConnectionAddr::TcpTls { .. }) {
        Client::build_with_tls(
            info,
            TlsCertificates {
                client_tls: None,
                root_cert: roots.clone(),
            },
        )
    } else {
        Client::open(info)
    }
}

async fn connect(client: &Client) -> RedisResult<MultiplexedConnection> {
    let config = AsyncConnectionConfig::new()
        .set_connection_timeout(Some(TIMEOUT))
        .set_response_timeout(Some(TIMEOUT));
    client
        .get_multiplexed_async_connection_with_config(&config)
        .await
}

fn timed_out(_: tokio::time::error::Elapsed) -> RedisError {
    std::io::Error::from(std::io::ErrorKind::TimedOut).into()
}

/// Adds commands that give exactly one reply.
fn add(pipeline: &mut Pipeline, key: &str, operation: &Operation) {
    let millis = |lifetime: &Duration| lifetime.as_millis().max(1) as u64;
    match operation {
        Operation::Get => pipeline.cmd("GET").arg(key),
        Operation::Put { value, lifetime } => {
            pipeline
                .cmd("SET")
                .arg((key, value, "PX", millis(lifetime)))
        }
        Operation::Delete => pipeline.cmd("DEL").arg(key),
        // Most swaps are of this kind, and the transaction makes it atomic without a script.
        Operation::Swap {
            expected: None,
            new: Some(new),
            lifetime,
        } => {
            pipeline.cmd("GET").arg(key);
            pipeline
                .cmd("SET")
                .arg((key, new, "NX", "PX", millis(lifetime)))
                .ignore()
        }
        Operation::Swap {
            expected,
            new,
            lifetime,
        } => {
            let [expected, new] = [expected, new].map(|value| value.as_deref().unwrap_or_default());
            pipeline
                .cmd("EVAL")
                .arg((SWAP, 1, key, expected, new, millis(lifetime)))
        }
        Operation::Add { amount, lifetime } => {
            pipeline
                .cmd("EVAL")
                .arg((ADD, 1, key, amount, millis(lifetime)))
        }
        Operation::Insert { member, lifetime } => {
            pipeline.cmd("ZADD").arg((key, 0, member)).ignore();
            pipeline.cmd("PEXPIRE").arg((key, millis(lifetime)))
        }
        Operation::Remove { member } => pipeline.cmd("ZREM").arg((key, member)),
        Operation::Rank { member } => pipeline.cmd("ZRANK").arg((key, member)),
        Operation::Range { skip, count } => {
            pipeline.cmd("ZRANGE").arg((key, skip, skip + count - 1))
        }
        Operation::Count => pipeline.cmd("ZCARD").arg(key),
        Operation::Append { entry, lifetime } => {
            pipeline
                .cmd("XADD")
                .arg((key, "MAXLEN", "~", LOG_LENGTH, "*", "text", entry))
                .ignore();
            pipeline.cmd("PEXPIRE").arg((key, millis(lifetime)))
        }
        Operation::ReadLog { after } => pipeline.cmd("XRANGE").arg((
            key,
            after.as_ref().map_or("-".into(), |id| format!("({id}")),
            "+",
        )),
    };
}

fn reply(value: Value) -> Reply {
    match value {
        Value::BulkString(bytes) => String::from_utf8(bytes).map_or(Reply::Nothing, Reply::Text),
        Value::Int(number) => number.try_into().map_or(Reply::Nothing, Reply::Number),
        Value::Array(items) => Reply::List(items.into_iter().map(reply).collect()),
        _ => Reply::Nothing,
    }
}

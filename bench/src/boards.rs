//! `boards`: how long a page, or a player's surroundings, takes on a very large board.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Serialize;
use serde_json::Value;

use crate::cluster::{GatewayAddresses, StoreUrls, Stores};
use crate::server::Server;

/// Players, spread evenly from the first to the last, at whom each kind of read is timed.
const PLACES: u32 = 200;
/// At every this many places, a rank is compared with a plain count.
const CHECKED_EVERY: u32 = 25;
const PAGE: &str = "100";
/// Each board's name, and the score of player number `n`.
const BOARDS: [(&str, &str); 2] = [
    ("times", "60 + (n * 7919 % 1000003) / 1000.0"),
    // Half of all players have the worst score, a quarter the next, and so on.
    ("waves", "floor(ln(1 + n * 7919 % 1000003) / ln(2))"),
];

#[derive(Args)]
pub struct Arguments {
    /// Entries on each board.
    #[arg(long, default_value_t = 1_000_000, value_parser = clap::value_parser!(u32).range(1_000..))]
    entries: u32,
}

/// Milliseconds, from the request to the parsed reply.
#[derive(Serialize)]
struct Times {
    p50: f64,
    p99: f64,
    max: f64,
}

#[derive(Serialize)]
pub struct Report {
    entries: u32,
    /// From the gateway's start until it had placed its marks along both boards.
    marking_s: f64,
    reads_ms: BTreeMap<String, Times>,
}

pub fn run(arguments: &Arguments) -> Result<Report> {
    let stores = Stores::start(&StoreUrls::default())?;
    let start_gateway = || {
        Server::start::<GatewayAddresses>(&["run-gateway", &stores.database_url, &stores.redis_url])
    };
    drop(start_gateway()?);
    fill(&stores, arguments.entries)?;
    let (_gateway, addresses) = start_gateway()?;
    let started = Instant::now();
    while stores.sql(&["SELECT 1 FROM score_changes LIMIT 1"])? == "1" {
        std::thread::sleep(Duration::from_millis(250));
    }
    let marking_s = started.elapsed().as_secs_f64();

    let mut reader = Reader::new(&addresses.http_url)?;
    for (board, _) in BOARDS {
        for place in 0..PLACES {
            let player = player_id(1 + (arguments.entries - 1) / (PLACES - 1) * place);
            let around = reader.read(board, "around", &player)?;
            if place % CHECKED_EVERY == 0 {
                check_rank(&stores, board, &around["entries"][0])?;
            }
            if let Some(cursor) = around["next_cursor"].as_str() {
                reader.read(board, "cursor", cursor)?;
            }
            reader.read(board, "top", "")?;
        }
    }
    Ok(Report {
        entries: arguments.entries,
        marking_s,
        reads_ms: reader.times(),
    })
}

fn player_id(number: u32) -> String {
    format!("00000000-0000-7000-8000-{number:012}")
}

/// One player in a hundred is banned. The rows go in as a migration would leave them, with no marks.
fn fill(stores: &Stores, entries: u32) -> Result<()> {
    let id = "'00000000-0000-7000-8000-' || lpad(n::text, 12, '0')";
    let players = format!(
        "INSERT INTO players (id, created_at, ban_reason)
         SELECT {id}, n, CASE WHEN n % 100 = 37 THEN 'Cheat' END FROM generate_series(1, {entries}) AS n"
    );
    stores.sql(&[&players])?;
    for (board, score) in BOARDS {
        let scores = format!(
            "INSERT INTO boards VALUES ('kart', '{board}', 1);
             INSERT INTO score_changes (mode, board, sort_key, delta) VALUES ('kart', '{board}', 0, 0);
             INSERT INTO scores (player_id, mode, board, name, score, sort_key, match_id, achieved_at, hidden_until)
             SELECT {id}, 'kart', '{board}', 'Racer ' || n, {score}, {score}, '', n,
                 CASE WHEN n % 100 = 37 THEN 9223372036854775807 ELSE 0 END
             FROM generate_series(1::bigint, {entries}) AS n"
        );
        stores.sql(&["SET session_replication_role = replica", &scores])?;
    }
    stores.sql(&["VACUUM ANALYZE"]).map(drop)
}

fn check_rank(stores: &Stores, board: &str, entry: &Value) -> Result<()> {
    let Value::Number(score) = &entry["score"] else {
        // The player is banned, and has no surroundings.
        return Ok(());
    };
    let counted = stores.sql(&[&format!(
        "SELECT 1 + COUNT(*) FROM scores WHERE board = '{board}' AND score < {score}
         AND player_id NOT IN (SELECT id FROM players WHERE ban_reason IS NOT NULL)"
    )])?;
    ensure!(
        entry["rank"] == counted.parse::<u64>()?,
        "{entry} should have rank {counted}"
    );
    Ok(())
}

struct Reader {
    runtime: tokio::runtime::Runtime,
    http: reqwest::Client,
    url: String,
    times: BTreeMap<String, Vec<Duration>>,
}

impl Reader {
    fn new(gateway: &str) -> Result<Self> {
        Ok(Self {
            runtime: crate::runtime::runtime()?,
            http: reqwest::Client::builder()
                .tls_certs_only([])
                .no_proxy()
                .build()?,
            url: format!("{gateway}/v1/leaderboards/kart"),
            times: BTreeMap::new(),
        })
    }

    /// Times a read with one more parameter, which counts as absent if it has no value.
    fn read(&mut self, board: &str, kind: &str, value: &str) -> Result<Value> {
        let query = [("board", board), ("limit", PAGE), (kind, value)];
        let request = self.http.get(&self.url).query(&query);
        let started = Instant::now();
        let reply: Value = self
            .runtime
            .block_on(async { request.send().await?.error_for_status()?.json().await })?;
        let times = self.times.entry(format!("{board}_{kind}")).or_default();
        times.push(started.elapsed());
        reply["boards"]
            .get(0)
            .cloned()
            .context("the board is missing")
    }

    fn times(self) -> BTreeMap<String, Times> {
        let summarise = |(name, mut times): (String, Vec<Duration>)| {
            times.sort();
            let percentile = |percent: usize| {
                times[(times.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1e3
            };
            let times = Times {
                p50: percentile(50),
                p99: percentile(99),
                max: percentile(100),
            };
            (name, times)
        };
        self.times.into_iter().map(summarise).collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, Times { p50, p99, max }) in &self.reads_ms {
            writeln!(
                f,
                "{name:16} p50 {p50:5.1} ms   p99 {p99:5.1} ms   max {max:5.1} ms"
            )?;
        }
        write!(
            f,
            "{PAGE} of {} entries at a time; the marks took {:.1} s to place",
            self.entries, self.marking_s
        )
    }
}

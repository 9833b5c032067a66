//! The faults, in an order that a seed decides.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use tickwire::client::BotRng;
use tickwire::rand::seq::SliceRandom;
use tickwire::rand::{RngExt, SeedableRng};

use super::{Cluster, Postgres, Process, Redis};

/// Faults last longer than this, so most overlap the next.
const SPACING: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug)]
enum Part {
    Gateway(usize),
    Server(usize),
    Redis,
    Postgres,
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill(Part),
    Freeze(Part),
    FlushRedis,
    /// Redis comes back from its next kill as it was at this moment.
    SaveRedis,
    DropGatewaysReplies,
    DropServersReplies,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Cause(Fault),
    Mend(Fault),
}

/// A time in which a game server was dead or frozen.
pub struct Outage {
    pub server: String,
    pub from: Instant,
    pub to: Instant,
}

/// It chooses the order and the lengths of the faults. The machine's own timing is not repeated.
pub fn seed() -> u64 {
    let seed = std::env::var("TICKWIRE_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    println!("TICKWIRE_TEST_SEED={seed}");
    seed
}

/// Ends the other threads, even when an assertion fails.
pub struct StopOnDrop<'a>(pub &'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

pub struct Deployment {
    pub cluster: Cluster,
    pub redis: Redis,
    pub postgres: Postgres,
}

impl Deployment {
    /// Returns as the last fault ends.
    pub fn suffer(&mut self, seed: u64) -> Vec<Outage> {
        let mut rng = BotRng::seed_from_u64(seed);
        let mut outages = Vec::new();
        let start = Instant::now();
        for (at, step) in schedule(self.cluster.servers.len(), &mut rng) {
            sleep(at.saturating_sub(start.elapsed()));
            println!("{:5.1?} {step:?}", start.elapsed());
            let from = Instant::now();
            self.take(step);
            match step {
                Step::Cause(
                    Fault::Kill(Part::Server(index)) | Fault::Freeze(Part::Server(index)),
                ) => {
                    outages.push(Outage {
                        server: self.cluster.servers[index].url.clone(),
                        from,
                        to: from,
                    });
                }
                Step::Mend(
                    Fault::Kill(Part::Server(index)) | Fault::Freeze(Part::Server(index)),
                ) => {
                    let url = &self.cluster.servers[index].url;
                    outages
                        .iter_mut()
                        .rfind(|outage| outage.server == *url)
                        .unwrap()
                        .to = Instant::now();
                }
                _ => {}
            }
        }
        // A gateway that started while a store was down may have given up, and a supervisor would
        // start it again.
        self.cluster.revive_gateways();
        outages
    }

    fn take(&mut self, step: Step) {
        let is_cause = matches!(step, Step::Cause(_));
        let (Step::Cause(fault) | Step::Mend(fault)) = step;
        match fault {
            Fault::Kill(part) if is_cause => self.process(part).kill(),
            Fault::Freeze(part) if is_cause => self.process(part).freeze(),
            Fault::Kill(Part::Postgres) | Fault::Freeze(Part::Postgres) => self.postgres.revive(),
            Fault::Kill(part) | Fault::Freeze(part) => self.process(part).revive(),
            Fault::FlushRedis | Fault::SaveRedis => {
                self.redis.process.revive();
                self.redis.run(if matches!(fault, Fault::SaveRedis) {
                    "SAVE"
                } else {
                    "FLUSHALL"
                });
            }
            Fault::DropGatewaysReplies => self
                .cluster
                .gateways
                .iter()
                .for_each(|node| node.grpc.drop_replies(is_cause)),
            Fault::DropServersReplies => self
                .cluster
                .servers
                .iter()
                .for_each(|node| node.grpc.drop_replies(is_cause)),
        }
    }

    fn process(&mut self, part: Part) -> &mut Process {
        match part {
            Part::Gateway(index) => &mut self.cluster.gateways[index].process,
            Part::Server(index) => &mut self.cluster.servers[index].process,
            Part::Redis => &mut self.redis.process,
            Part::Postgres => &mut self.postgres.process,
        }
    }
}

fn schedule(servers: usize, rng: &mut BotRng) -> Vec<(Duration, Step)> {
    let parts = (0..2)
        .map(Part::Gateway)
        .chain((0..servers).map(Part::Server))
        .chain([Part::Redis, Part::Postgres]);
    let mut faults: Vec<_> = parts
        .flat_map(|part| [Fault::Kill(part), Fault::Freeze(part)])
        .collect();
    faults.extend([
        Fault::FlushRedis,
        Fault::FlushRedis,
        Fault::DropGatewaysReplies,
        Fault::DropServersReplies,
    ]);
    faults.shuffle(rng);

    let mut steps = Vec::new();
    for (fault, start) in faults.into_iter().zip((1..).map(|turn| SPACING * turn)) {
        // A server is taken for dead after 5 s, so some faults are noticed and some are not.
        let length = Duration::from_secs_f32(rng.random_range(2.0..8.0));
        steps.push((start, Step::Cause(fault)));
        match fault {
            Fault::FlushRedis => continue,
            Fault::Kill(Part::Redis) => {
                steps.push((start - SPACING / 2, Step::Cause(Fault::SaveRedis)))
            }
            _ => {}
        }
        steps.push((start + length, Step::Mend(fault)));
    }
    steps.sort_by_key(|(at, _)| *at);
    steps
}

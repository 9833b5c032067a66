//! What the gateway needs of Redis, each with a harmless way to try it.

use std::time::Duration;

use super::Batch;

const LIFETIME: Duration = Duration::from_secs(1);

type Requirement = (&'static str, fn(&mut Batch));

/// Between them they use every operation.
pub(super) const REQUIREMENTS: [Requirement; 5] = [
    (
        "MULTI over several keys, which Redis Cluster does not",
        |batch| {
            batch.get("probe");
            batch.get("probe-log");
        },
    ),
    ("writes (SET and DEL)", |batch| {
        batch.put("probe", "yes", LIFETIME);
        batch.delete("probe");
    }),
    (
        "scripts (EVAL, and in them INCRBY, PTTL and PEXPIRE)",
        |batch| {
            // A swap that expects nothing would run no script.
            batch.swap("probe", Some("no"), "yes", LIFETIME);
            batch.add("probe-counter", 1, LIFETIME);
        },
    ),
    (
        "sorted sets (ZADD, ZRANK, ZRANGE, ZCARD and ZREM)",
        |batch| {
            batch.insert("probe-set", "yes", LIFETIME);
            batch.rank("probe-set", "yes");
            batch.range("probe-set", 0, 1);
            batch.count("probe-set");
            batch.remove("probe-set", "yes");
        },
    ),
    (
        "streams (XADD, and XRANGE as Redis 6.2 and later have it)",
        |batch| {
            batch.append("probe-log", "yes".into(), LIFETIME);
            batch.read_log("probe-log", Some("0-1".into()));
            batch.delete("probe-log");
        },
    ),
];

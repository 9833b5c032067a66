//! What every store must do, run against each.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;

use super::{Batch, Slot, Store};
use crate::{
    config::Config,
    metrics::{Metrics, Purpose},
};

const LONG: Duration = Duration::from_secs(60);
const SHORT: Duration = Duration::from_millis(20);

macro_rules! contract {
    ($($name:ident),* $(,)?) => {
        mod in_memory {
            $(#[tokio::test]
            async fn $name() {
                super::$name(&super::open(None).await).await;
            })*
        }
        mod on_redis {
            $(#[tokio::test]
            #[ignore = "needs Redis and PostgreSQL: run scripts/test"]
            async fn $name() {
                super::$name(&super::open(Some(std::env::var("TICKWIRE_TEST_REDIS_URL").unwrap())).await).await;
            })*
        }
    };
}

contract!(
    a_swap_writes_only_over_what_it_expected,
    one_of_many_racing_swaps_wins,
    everything_expires,
    a_swap_renews_the_lifetime,
    a_counter_keeps_its_first_lifetime,
    a_set_is_ordered_by_bytes,
    a_log_is_read_from_where_the_reader_stopped,
    a_log_drops_its_oldest_entries,
);

async fn open(redis: Option<String>) -> Store {
    let redis_prefix = format!("{}:", crate::crypto::random_hex());
    let config = Config {
        redis: redis.map(Into::into),
        redis_prefix,
        ..Config::default()
    };
    Store::open(&config, Arc::new(Metrics::new()))
        .await
        .unwrap()
}

async fn ask<T>(store: &Store, build: impl FnOnce(&mut Batch) -> Slot<T>) -> T {
    store.ask(Purpose::Upkeep, build).await.unwrap()
}

async fn write(store: &Store, build: impl FnOnce(&mut Batch)) {
    let mut batch = Batch::default();
    build(&mut batch);
    store.run(Purpose::Upkeep, batch).await.unwrap();
}

/// Returns once everything that was given a `SHORT` lifetime has expired.
async fn outlast_short(store: &Store) {
    write(store, |batch| batch.put("hourglass", "sand", SHORT)).await;
    let emptied = async {
        while ask(store, |batch| batch.get("hourglass")).await.is_some() {
            tokio::time::sleep(SHORT).await;
        }
    };
    tokio::time::timeout(LONG, emptied).await.unwrap();
}

async fn a_swap_writes_only_over_what_it_expected(store: &Store) {
    assert_eq!(
        ask(store, |batch| batch.swap("key", Some("a"), "b", LONG)).await,
        None
    );
    assert_eq!(
        ask(store, |batch| batch.swap("key", None, "a", LONG)).await,
        None
    );
    assert_eq!(
        ask(store, |batch| batch.swap("key", None, "b", LONG))
            .await
            .unwrap(),
        "a"
    );
    assert_eq!(
        ask(store, |batch| batch.swap("key", Some("a"), "ç", LONG))
            .await
            .unwrap(),
        "a"
    );
    assert_eq!(
        ask(store, |batch| batch.delete_if("key", "a"))
            .await
            .unwrap(),
        "ç"
    );
    assert_eq!(
        ask(store, |batch| batch.delete_if("key", "ç"))
            .await
            .unwrap(),
        "ç"
    );
    assert_eq!(ask(store, |batch| batch.get("key")).await, None);
}

async fn one_of_many_racing_swaps_wins(store: &Store) {
    let racers = (0..50).map(|racer| {
        ask(store, move |batch| {
            batch.swap("key", None, &racer.to_string(), LONG)
        })
    });
    assert_eq!(
        join_all(racers)
            .await
            .iter()
            .filter(|found| found.is_none())
            .count(),
        1
    );
}

async fn everything_expires(store: &Store) {
    write(store, |batch| {
        batch.put("put", "a", SHORT);
        batch.swap("swapped", None, "a", SHORT);
        batch.add("counter", 1, SHORT);
        batch.insert("set", "a", SHORT);
        batch.append("log", "a".into(), SHORT);
    })
    .await;
    outlast_short(store).await;
    assert_eq!(
        store
            .get_all(Purpose::Upkeep, vec!["put".into(), "swapped".into()])
            .await
            .unwrap(),
        [None, None]
    );
    assert_eq!(
        ask(store, |batch| batch.add("counter", 1, LONG))
            .await
            .count,
        1
    );
    assert_eq!(ask(store, |batch| batch.count("set")).await, 0);
    assert!(
        ask(store, |batch| batch.read_log("log", None))
            .await
            .is_empty()
    );
}

async fn a_swap_renews_the_lifetime(store: &Store) {
    write(store, |batch| {
        batch.put("key", "a", SHORT);
        batch.swap("key", Some("a"), "a", LONG);
    })
    .await;
    outlast_short(store).await;
    assert_eq!(ask(store, |batch| batch.get("key")).await.unwrap(), "a");
}

async fn a_counter_keeps_its_first_lifetime(store: &Store) {
    assert_eq!(
        ask(store, |batch| batch.add("counter", 1, LONG))
            .await
            .count,
        1
    );
    let second = ask(store, |batch| batch.add("counter", 1, LONG * 10)).await;
    assert_eq!(second.count, 2);
    assert!(
        second.expires_in <= LONG && second.expires_in > SHORT,
        "{second:?}"
    );
    assert_eq!(
        ask(store, |batch| batch.add("counter", -1, LONG))
            .await
            .count,
        1
    );
    assert_eq!(
        ask(store, |batch| batch.add("counter", -2, LONG))
            .await
            .count,
        0
    );
    write(store, |batch| batch.delete("counter")).await;
    assert_eq!(
        ask(store, |batch| batch.add("counter", 1, LONG))
            .await
            .count,
        1
    );
}

async fn a_set_is_ordered_by_bytes(store: &Store) {
    write(store, |batch| {
        for member in ["b", "10", "a", "9", "b", "B"] {
            batch.insert("set", member, LONG);
        }
        batch.remove("set", "9");
        batch.remove("set", "absent");
    })
    .await;
    assert_eq!(
        ask(store, |batch| batch.range("set", 0, 10)).await,
        ["10", "B", "a", "b"]
    );
    assert_eq!(
        ask(store, |batch| batch.range("set", 1, 2)).await,
        ["B", "a"]
    );
    assert!(
        ask(store, |batch| batch.range("set", 4, 2))
            .await
            .is_empty()
    );
    assert_eq!(ask(store, |batch| batch.rank("set", "a")).await, Some(2));
    assert_eq!(ask(store, |batch| batch.rank("set", "9")).await, None);
    assert_eq!(ask(store, |batch| batch.count("set")).await, 4);
}

async fn a_log_is_read_from_where_the_reader_stopped(store: &Store) {
    write(store, |batch| {
        ["a", "b", "c"]
            .into_iter()
            .for_each(|text| batch.append("log", text.into(), LONG))
    })
    .await;
    let all = ask(store, |batch| batch.read_log("log", None)).await;
    let rest = ask(store, |batch| {
        batch.read_log("log", Some(all[0].id.clone()))
    })
    .await;
    assert_eq!(
        rest.iter().map(|entry| &entry.text).collect::<Vec<_>>(),
        ["b", "c"]
    );

    write(store, |batch| batch.delete("log")).await;
    outlast_short(store).await;
    write(store, |batch| batch.append("log", "d".into(), LONG)).await;
    assert_eq!(
        ask(store, |batch| batch
            .read_log("log", Some(all[2].id.clone())))
        .await[0]
            .text,
        "d"
    );
}

async fn a_log_drops_its_oldest_entries(store: &Store) {
    for hundreds in 0..20 {
        let entries = (0..100).map(|units| (hundreds * 100 + units).to_string());
        write(store, |batch| {
            entries.for_each(|text| batch.append("log", text, LONG))
        })
        .await;
    }
    let kept = ask(store, |batch| batch.read_log("log", None)).await;
    assert!((1_000..1_200).contains(&kept.len()), "{}", kept.len());
    assert_eq!(kept.last().unwrap().text, "1999");
}

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tickwire_proto::data_change::Operation::*;

use super::*;
use crate::to_change;

fn change(path: &str, operation: Operation) -> DataChange {
    to_change(path.split('/').map(Into::into), operation)
}

fn set(json: &str) -> Operation {
    SetJson(json.into())
}

#[test]
fn changes_reach_inside_objects_and_leave_the_rest_as_it_was_written() {
    let mut data = Document::parse(r#"{"bag":{"big":123456789012345678901234567890},"z":1E2}"#);
    let data = data.as_mut().unwrap();
    let changes = [
        change("bag/potions/red", Add(3)),
        change("bag/potions/red", Spend(1)),
        change("bag/potions/blue", AtLeast(-4)),
        change("nothing/here", set("null")),
        change("nothing/here", ExpectJson("null".into())),
        change("z", ExpectJson("100.0".into())),
    ];
    data.apply_all(&changes).unwrap();
    assert_eq!(
        data.to_text(),
        r#"{"bag":{"big":123456789012345678901234567890,"potions":{"blue":-4,"red":2}},"z":1E2}"#
    );
    assert_eq!(data.value()["bag"]["potions"]["red"], 2);
}

#[test]
fn each_change_that_cannot_apply_has_its_reason_and_undoes_those_before_it() {
    use RefusalReason::*;
    let deep = "[".repeat(64) + &"]".repeat(64);
    let large = json!("x".repeat(DATA_BYTES_MAX)).to_string();
    let outdated = DataChange {
        seen_json: Some("\"Squire\"".into()),
        ..change("title", set("1"))
    };
    let cases = [
        (change("gold", Spend(7)), Insufficient),
        (change("gold", Spend(u64::MAX)), Insufficient),
        (change("gems", Spend(1)), Insufficient),
        (change("gold", ExpectJson("5".into())), Unexpected),
        (outdated, Stale),
        (change("title", Add(1)), WrongType),
        (change("title/inner", set("1")), WrongType),
        (change("gold", Add(i64::MAX)), TooLarge),
        (change("title", set(&large)), TooLarge),
        (change("title", set("{")), Invalid),
        (change("title", set("1e999")), Invalid),
        (change("title", set(&deep)), Invalid),
        (change("a/$serde_json::private::RawValue", Add(1)), Invalid),
        (DataChange::default(), Invalid),
    ];
    for (bad, reason) in cases {
        let start = r#"{"gold":5,"title":"Sir"}"#;
        let mut data = Document::parse(start).unwrap();
        let changes = [change("gold", Add(1)), change("new/key", Add(1)), bad];
        let refusal = data.apply_all(&changes).unwrap_err();
        assert_eq!(refusal.reason(), reason, "{refusal}");
        assert_eq!(data.to_text(), start);
        assert_eq!(*data.value(), json!({ "gold": 5, "title": "Sir" }));
    }
}

fn any_change() -> impl Strategy<Value = DataChange> {
    let values = [
        "null",
        " null ",
        "1",
        "{}",
        r#"{ "a" : {"b": 2} }"#,
        "[1, 2]",
    ];
    let operation = prop_oneof![
        (-3..9i64).prop_map(Add),
        (0..4u64).prop_map(Spend),
        prop::sample::select(values.to_vec()).prop_map(set),
    ];
    let keys = prop::collection::vec("[ab\"]", 1..4);
    (keys, operation).prop_map(|(keys, operation)| to_change(keys, operation))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_size_is_exact_and_a_refusal_changes_nothing(
        commits in prop::collection::vec(prop::collection::vec(any_change(), 1..5), 1..30),
    ) {
        let mut data = Document::default();
        for changes in commits {
            let before = data.value().clone();
            let is_refused = data.apply_all(&changes).is_err();
            let text = data.to_text();
            prop_assert_eq!(data.tree.bytes(), text.len());
            prop_assert_eq!(data.value(), &json::parse(&text).unwrap());
            prop_assert!(!is_refused || *data.value() == before);
        }
    }
}

#[test]
fn data_that_holds_serde_jsons_reserved_key_can_still_change() {
    let odd = r#"{"$serde_json::private::RawValue":"[1]"}"#;
    let stored = format!(r#"{{"list":[{odd}],"odd":{odd}}}"#);
    let from_value = Document::from_value(json::parse(&stored).unwrap());
    for mut data in [Document::parse(&stored).unwrap(), from_value.unwrap()] {
        data.apply(&change("gold", Add(1))).unwrap();
        assert_eq!(data.to_text(), stored.replacen('{', r#"{"gold":1,"#, 1));
    }
}

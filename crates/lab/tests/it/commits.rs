//! Saved data: what a game sees of it, and what reaches the database.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tickwire_lab::{LinkConditions, PlayerSetup};
use tickwire_room::RefusalReason::*;
use tickwire_room::*;

const SECOND: Duration = Duration::from_secs(1);

/// Notes what it hears.
#[derive(Clone, Default)]
struct Clerk {
    verdicts: Vec<(CommitId, Result<(), RefusalReason>)>,
    changed: Vec<SeatId>,
}

impl Schema for Clerk {
    type Command = ();
    type Event = ();
    type State = ();
    type Shared = ();
    type Player = ();
}

impl Game for Clerk {
    type Settings = NoSettings;

    fn load(_: NoSettings, setup: &mut Setup) -> Result<Self, LoadError> {
        setup.players(1, 64);
        Ok(Self::default())
    }

    fn tick(&mut self, room: &mut Room<Self>, inbox: Inbox<Self>) -> Result<(), RoomError> {
        for input in inbox {
            match input {
                Input::Committed(id) => self.verdicts.push((id, Ok(()))),
                Input::Refused(id, refusal) => self.verdicts.push((id, Err(refusal.reason()))),
                Input::DataChanged(seat) => self.changed.push(seat),
                Input::Left(seat) => room.save(seat, "visits", Progress::Add(1))?,
                _ => {}
            }
        }
        Ok(())
    }
}

struct Shop(tickwire_lab::Lab<Clerk>);

impl std::ops::Deref for Shop {
    type Target = tickwire_lab::Lab<Clerk>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl std::ops::DerefMut for Shop {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl Shop {
    fn open(seed: u64) -> Self {
        Self(tickwire_lab::Lab::load("", seed).unwrap())
    }

    fn enter(&mut self, player_id: &str, data: Value) -> SeatId {
        let mut setup = PlayerSetup::default();
        setup.joining.player_id = player_id.into();
        setup.joining.server_data = data;
        self.join(setup).unwrap()
    }

    fn commit(&mut self, commit: Commit) -> CommitId {
        self.game_mut().1.commit(commit)
    }

    fn save(&mut self, seat: SeatId, key: &str, progress: Progress) {
        self.game_mut().1.save(seat, key, progress).unwrap();
    }

    fn seen(&self, seat: SeatId) -> &Value {
        self.room().player(seat).unwrap().server_data()
    }

    fn stored(&self, player_id: &str) -> &Value {
        self.database().data(player_id)
    }

    fn verdict(&mut self, id: CommitId) -> Result<(), RefusalReason> {
        let find = |lab: &tickwire_lab::Lab<Clerk>| {
            let mut verdicts = lab.game().verdicts.iter();
            verdicts.find_map(|(known, verdict)| (*known == id).then_some(*verdict))
        };
        assert!(self.run_until(60 * SECOND, |lab| find(lab).is_some()));
        find(self).unwrap()
    }

    fn cut_off(&mut self, is_cut_off: bool) {
        let loss = if is_cut_off { 100.0 } else { 0.0 };
        self.database_mut()
            .set_link(LinkConditions::new(0, 0, loss));
    }

    /// Another writer changes the data, and the room does not hear.
    fn write_unheard(&mut self, player_id: &str, key: &str, progress: Progress) {
        self.cut_off(true);
        self.database_mut().write(player_id, key, progress).unwrap();
        self.run_for(SECOND / 10);
    }
}

fn sword(seat: SeatId) -> Commit {
    Commit::new("buy sword")
        .spend(seat, "gold", 100)
        .add(seat, ["items", "sword"], 1)
}

#[test]
fn a_commit_shows_at_once_and_is_confirmed_only_when_it_is_stored() {
    let mut shop = Shop::open(1);
    let ana = shop.enter("ana", json!({ "gold": 150 }));
    shop.cut_off(true);
    let (first, second) = (shop.commit(sword(ana)), shop.commit(sword(ana)));
    let bought = json!({ "gold": 50, "items": { "sword": 1 } });
    assert_eq!(shop.seen(ana), &bought);
    shop.run_for(5 * SECOND);
    assert_eq!(shop.game().verdicts, [(second, Err(Insufficient))]);
    assert_eq!(shop.stored("ana")["gold"], 150);

    shop.cut_off(false);
    assert_eq!(shop.verdict(first), Ok(()));
    assert_eq!((shop.seen(ana), shop.stored("ana")), (&bought, &bought));
    assert_eq!(shop.game().changed, []);
}

#[test]
fn a_refusal_takes_along_what_was_made_before_the_room_heard_and_nothing_after() {
    let mut shop = Shop::open(2);
    let ana = shop.enter("ana", json!({ "gold": 100 }));
    let (ben, cat) = (shop.enter("ben", json!({})), shop.enter("cat", json!({})));
    shop.write_unheard("ana", "gold", Progress::Add(-1));
    let purchase = shop.commit(sword(ana));
    shop.save(ana, "xp", Progress::Add(7));
    let praise = shop.commit(
        Commit::new("praise")
            .add(ana, "fame", 1)
            .add(ben, "fame", 1),
    );
    let bens = shop.commit(Commit::new("boast").add(ben, "fame", 1));
    let cats = shop.commit(Commit::new("boast").add(cat, "fame", 1));
    shop.cut_off(false);

    let verdicts = [purchase, praise, bens, cats].map(|id| shop.verdict(id));
    assert_eq!(
        verdicts,
        [
            Err(Insufficient),
            Err(EarlierRefused),
            Err(EarlierRefused),
            Ok(())
        ]
    );
    assert_eq!(shop.seen(ana), &json!({ "gold": 99, "xp": 7 }));
    assert_eq!(shop.stored("ana"), shop.seen(ana));
    assert_eq!(shop.game().changed, [ana, ben]);
}

#[test]
fn a_player_who_commits_at_every_tick_gets_through_again_after_a_refusal() {
    let mut shop = Shop::open(3);
    let ana = shop.enter("ana", json!({}));
    shop.database_mut()
        .set_link(LinkConditions::new(300, 0, 0.0));
    shop.database_mut().refuse_next(Stale);
    for _ in 0..30 {
        shop.commit(Commit::new("step").add(ana, "steps", 1));
        shop.run_for(SECOND / 10);
    }
    shop.run_for(2 * SECOND);
    let verdicts = &shop.game().verdicts;
    let stored = verdicts
        .iter()
        .filter(|(_, verdict)| verdict.is_ok())
        .count();
    assert!(
        verdicts.len() == 30 && (20..29).contains(&stored),
        "{verdicts:?}"
    );
    assert_eq!(shop.stored("ana")["steps"], stored);
}

#[test]
fn a_set_is_stale_only_if_another_writer_changed_that_value() {
    let mut shop = Shop::open(4);
    let ana = shop.enter("ana", json!({ "worn": { "hat": "red", "cape": "red" } }));
    for (other, verdict) in [("cape", Ok(())), ("hat", Err(Stale))] {
        shop.cut_off(true);
        let green = Progress::Set("green".into());
        shop.database_mut()
            .write("ana", ["worn", other], green)
            .unwrap();
        shop.run_for(SECOND);
        let id = shop.commit(Commit::new("dress").set(ana, ["worn", "hat"], other));
        shop.cut_off(false);
        assert_eq!(shop.verdict(id), verdict);
    }
    assert_eq!(
        shop.seen(ana)["worn"],
        json!({ "hat": "green", "cape": "green" })
    );
}

#[test]
fn a_game_that_checks_and_saves_cannot_be_made_to_pay_twice() {
    let buy = |shop: &mut Shop, seat| {
        if shop.seen(seat)["gold"].as_i64() >= Some(100) {
            shop.save(seat, "swords", Progress::Add(1));
            shop.save(seat, "gold", Progress::Add(-100));
        }
    };
    for is_cut_off in [false, true] {
        let mut shop = Shop::open(5);
        let mut ana = shop.enter("ana", json!({ "gold": 100 }));
        assert!(shop.game_mut().1.start_match());
        shop.cut_off(is_cut_off);
        for _ in 0..3 {
            buy(&mut shop, ana);
            shop.leave(ana);
            ana = shop.enter("ana", Value::Null);
        }
        shop.cut_off(false);
        shop.run_for(SECOND);
        let stored = shop.stored("ana");
        assert_eq!((&stored["gold"], &stored["swords"]), (&json!(0), &json!(1)));
        let ledger = shop.database().ledger().iter();
        let refused = ledger.filter(|entry| entry.refusal.is_some()).count();
        assert_eq!(refused, if is_cut_off { 2 } else { 0 });
    }
}

#[test]
fn what_the_game_itself_takes_below_zero_is_no_spend_and_a_bad_save_is_skipped_alone() {
    let mut shop = Shop::open(6);
    let ana = shop.enter("ana", json!({ "karma": 2, "title": "Sir" }));
    shop.save(ana, "karma", Progress::Add(-5));
    shop.save(ana, "title", Progress::Add(1));
    shop.save(ana, "hat", Progress::Set("red".into()));
    shop.write_unheard("ana", "hat", Progress::Set("blue".into()));
    shop.cut_off(false);
    shop.run_for(11 * SECOND);
    let expected = json!({ "karma": -3, "title": "Sir", "hat": "blue" });
    assert_eq!((shop.seen(ana), shop.stored("ana")), (&expected, &expected));
}

#[test]
fn neither_a_penalty_nor_a_long_list_parts_goods_from_their_price() {
    let mut shop = Shop::open(6);
    let ana = shop.enter("ana", json!({ "gold": 100 }));
    for key in 0..63 {
        shop.save(ana, &key.to_string(), Progress::Add(1));
    }
    shop.run_for(SECOND);
    shop.save(ana, "sword", Progress::Add(1));
    shop.save(ana, "gold", Progress::Add(-100));
    shop.save(ana, "gold", Progress::Add(-10));
    shop.write_unheard("ana", "gold", Progress::Add(-100));
    shop.cut_off(false);
    shop.run_for(11 * SECOND);
    let stored = shop.stored("ana");
    assert_eq!(
        (&stored["gold"], &stored["sword"]),
        (&json!(0), &Value::Null)
    );
}

#[test]
fn a_leavers_progress_is_stored_while_the_match_goes_on_and_everyones_when_the_room_closes() {
    let mut shop = Shop::open(7);
    let (ana, ben) = (shop.enter("ana", json!({})), shop.enter("ben", json!({})));
    assert!(shop.game_mut().1.start_match());
    for key in 0..200 {
        shop.save(ben, &key.to_string(), Progress::Add(1));
    }
    shop.save(ana, "xp", Progress::Add(3));
    shop.leave(ana);
    shop.run_for(SECOND);
    assert!(shop.results().is_empty());
    assert_eq!(shop.stored("ana"), &json!({ "xp": 3, "visits": 1 }));

    shop.game_mut().1.close();
    shop.run_for(5 * SECOND);
    assert_eq!(shop.stored("ben").as_object().unwrap().len(), 200);
}

#[test]
fn a_room_hears_of_other_writers_and_gives_to_those_who_are_elsewhere() {
    let mut shop = Shop::open(8);
    let ana = shop.enter("ana", json!({}));
    for player in ["ana", "ben"] {
        shop.database_mut()
            .write(player, "gold", Progress::Add(5))
            .unwrap();
    }
    shop.run_for(SECOND / 5);
    assert_eq!(shop.game().changed, [ana]);

    let gift = |to| {
        Commit::new("gift")
            .spend(ana, "gold", 2)
            .give(to, "gold", 2)
    };
    for (to, verdict) in [("nobody", Err(NoAccount)), ("ben", Ok(())), ("ana", Ok(()))] {
        let id = shop.commit(gift(to));
        assert_eq!(shop.verdict(id), verdict);
    }
    assert_eq!(
        (&shop.seen(ana)["gold"], &shop.stored("ben")["gold"]),
        (&json!(3), &json!(7))
    );
}

#[test]
fn every_quota_is_a_refusal_and_the_room_plays_on() {
    let mut shop = Shop::open(9);
    let (ana, ben) = (shop.enter("ana", json!({})), shop.enter("ben", json!({})));
    let step = |seat| Commit::new("step").add(seat, "steps", 1);
    let many = (0..257).fold(Commit::new("many"), |commit, _| commit.add(ana, "n", 1));
    let cases = [
        (many, TooLarge),
        (
            Commit::new("long").add(ana, "k".repeat(65).as_str(), 1),
            TooLarge,
        ),
        (
            Commit::new("big").set(ana, "k", "v".repeat(70_000)),
            TooLarge,
        ),
        (step(SeatId(99)), NotSeated),
    ];
    for (commit, reason) in cases {
        let id = shop.commit(commit);
        assert_eq!(shop.verdict(id), Err(reason));
    }

    let spam: Vec<_> = (0..2_000)
        .map(|_| shop.commit(step(ana).add(ben, "pokes", 1)))
        .collect();
    let bens = shop.commit(step(ben));
    let verdicts = [spam[49], spam[50], bens].map(|id| shop.verdict(id));
    assert_eq!(verdicts, [Ok(()), Err(TooFast), Ok(())]);

    shop.cut_off(true);
    let note = |turn: usize| Commit::new("note").set(ben, "note", turn.to_string().repeat(15_000));
    let notes: Vec<_> = (10..50).map(|turn| shop.commit(note(turn))).collect();
    assert_eq!(shop.verdict(notes[39]), Err(Backlog));
    shop.cut_off(false);
    assert_eq!(shop.verdict(notes[0]), Ok(()));
    let afterwards = shop.commit(note(50));
    assert_eq!((shop.verdict(afterwards), shop.failure()), (Ok(()), None));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn gold_adds_up_and_each_commit_has_one_verdict_however_bad_the_link(
        seed: u64,
        steps in prop::collection::vec((0..8u8, 0..3usize, 0..3usize, 1..60u64), 1..60),
    ) {
        const NAMES: [&str; 3] = ["ana", "ben", "cat"];
        let mut shop = Shop::open(seed);
        let seats = NAMES.map(|name| shop.enter(name, json!({ "gold": 100 })));
        shop.database_mut().set_link(LinkConditions::new(100, 400, 30.0).duplicates_percent(30.0));
        let (mut made, mut taken) = (Vec::new(), 0);
        for (action, from, to, amount) in steps {
            let gold = shop.stored(NAMES[from])["gold"].as_i64().unwrap();
            match action {
                0 => shop.database_mut().refuse_next(Stale),
                1 => {
                    taken += gold / 2;
                    shop.database_mut().write(NAMES[from], "gold", Progress::Add(-(gold / 2))).unwrap();
                }
                _ => {
                    let payment = Commit::new("pay").spend(seats[from], "gold", amount);
                    let payment = payment.add(seats[to], "gold", amount as i64).add(seats[0], "paid", 1);
                    made.push(shop.commit(payment));
                }
            }
            shop.run_for(Duration::from_millis(amount * 3));
        }
        let confirmed = made.iter().filter(|id| shop.verdict(**id).is_ok()).count();
        shop.run_for(2 * SECOND);
        prop_assert_eq!(shop.game().verdicts.len(), made.len());
        prop_assert_eq!(shop.stored("ana")["paid"].as_u64().unwrap_or(0), confirmed as u64);
        let balances = NAMES.map(|name| shop.stored(name)["gold"].as_i64().unwrap());
        prop_assert!(balances.iter().all(|gold| *gold >= 0));
        prop_assert_eq!(balances.iter().sum::<i64>() + taken, 300);

        shop.cut_off(false);
        for (seat, name) in seats.into_iter().zip(NAMES) {
            shop.database_mut().write(name, "gold", Progress::Add(0)).unwrap();
            shop.run_for(SECOND);
            prop_assert_eq!(shop.seen(seat), shop.stored(name));
        }
    }
}

//! Coins, and what they buy.

use serde_json::{Value, json};
use tickwire_horde::{Command, FULL_HEALTH, HordeBot, Prices, VEST_ARMOUR, Ware};
use tickwire_lab::{LinkConditions, PlayerSetup};
use tickwire_room::{Progress, SeatId};

use crate::support::*;

/// A private room, which stays in its lobby until everyone is ready.
fn lobby(table: &str) -> Lab {
    Lab::private(&try_mode_on(HALL, table).unwrap(), 1).unwrap()
}

fn enter(lab: &mut Lab, player_id: &str, saved: Value) -> Person {
    let mut setup = PlayerSetup::default();
    setup.joining.player_id = player_id.into();
    setup.joining.server_data = saved;
    Person::join(lab, setup)
}

fn send(lab: &mut Lab, seat: SeatId, command: Command) {
    lab.replica_mut(seat).send(&command).unwrap();
    lab.run_for(seconds(0.3));
}

fn buy(lab: &mut Lab, seat: SeatId, ware: Ware) {
    let prices = lab.replica(seat).shared().shop.unwrap();
    send(lab, seat, Command::buy(ware, prices));
}

#[test]
fn a_player_buys_what_they_can_pay_for_and_carry_and_hands_a_vest_to_a_friend() {
    let mut lab = lobby("");
    let ana = enter(&mut lab, "ana", json!({ "coins": 200 })).seat;
    let ben = enter(&mut lab, "ben", json!({})).seat;
    for ware in [
        Ware::Vest,
        Ware::Vest,
        Ware::Backpack,
        Ware::Backpack,
        Ware::Vest,
        Ware::Vest,
    ] {
        buy(&mut lab, ana, ware);
    }
    for to in [ana, SeatId(9), ben, ben] {
        send(&mut lab, ana, Command::give_vest(to));
    }
    send(
        &mut lab,
        ben,
        Command::buy(Ware::Backpack, Prices::default()),
    );
    assert_eq!(
        refusals(&lab, ana),
        [
            "you cannot carry another",
            "you cannot carry another",
            "it costs 20 coins, and you have 10",
            "there is no such team-mate",
            "there is no such team-mate",
            "they cannot carry another",
        ]
    );
    assert_eq!(refusals(&lab, ben), ["the price is now 150 coins"]);
    let saved = json!({ "coins": 10, "items": { "vest": 1, "backpack": true } });
    assert_eq!(lab.database().data("ana"), &saved);
    assert_eq!(lab.replica(ana).player(ben).unwrap().state.vests, 1);
}

#[test]
fn a_vest_protects_only_once_its_use_is_stored_and_the_shop_is_shut_during_a_wave() {
    let mut lab = lobby("");
    let ana = enter(
        &mut lab,
        "ana",
        json!({ "coins": 99, "items": { "vest": 1 } }),
    );
    let prices = lab.replica(ana.seat).shared().shop.unwrap();
    lab.database_mut()
        .set_link(LinkConditions::new(0, 0, 100.0));
    send(&mut lab, ana.seat, Command::ready(true));
    within(&mut lab, 5.0, |lab| lab.room().shared().wave == 1);
    send(&mut lab, ana.seat, Command::buy(Ware::Vest, prices));
    assert_eq!(refusals(&lab, ana.seat), ["the shop opens between waves"]);
    assert_eq!(
        (ana.body(&lab).armour, record(&lab, ana.seat).vests),
        (0, 0)
    );

    lab.database_mut().set_link(LinkConditions::default());
    within(&mut lab, 1.0, |lab| ana.body(lab).armour == VEST_ARMOUR);
    within(&mut lab, 60.0, |lab| ana.body(lab).armour < VEST_ARMOUR);
    assert_eq!(ana.body(&lab).health, FULL_HEALTH);
}

#[test]
fn coins_that_the_backend_has_taken_buy_nothing_and_those_that_it_gives_show_at_once() {
    let mut lab = lobby("");
    let ana = enter(&mut lab, "ana", json!({ "coins": 20 })).seat;
    lab.database_mut()
        .set_link(LinkConditions::new(1_000, 0, 0.0));
    lab.database_mut()
        .write("ana", "coins", Progress::Add(-20))
        .unwrap();
    buy(&mut lab, ana, Ware::Vest);
    within(&mut lab, 5.0, |lab| !refusals(lab, ana).is_empty());
    assert_eq!((record(&lab, ana).coins, record(&lab, ana).vests), (0, 0));

    lab.database_mut()
        .write("ana", "coins", Progress::Add(500))
        .unwrap();
    within(&mut lab, 2.0, |lab| record(lab, ana).coins == 500);
}

#[test]
fn bots_spend_what_they_earn() {
    let mut lab = Lab::new(&mode("settings.waves = 4"), 1).unwrap();
    for _ in 0..2 {
        lab.join_bot::<HordeBot>(usual_link()).unwrap();
    }
    let has_stored = |lab: &Lab, label| {
        let mut ledger = lab.database().ledger().iter();
        ledger.any(|entry| entry.label == label && entry.refusal.is_none())
    };
    within(&mut lab, 200.0, |lab| {
        has_stored(lab, "buy vest") && has_stored(lab, "put on vest")
    });
}

#[cfg(feature = "price-service")]
mod with_a_price_service {
    use tickwire_room::{Output, RoomOptions, TaskError, Time};
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

    use super::*;

    #[test]
    fn the_shop_takes_the_prices_that_make_sense_and_stays_open_without_any() {
        let cases = [
            (Ok(json!({ "vest": 5, "backpack": -1 })), (5, 150)),
            (Ok(json!("a sale")), (20, 150)),
            (Err(TaskError::TimedOut), (20, 150)),
        ];
        for (answer, prices) in cases {
            let mut lab = lobby("settings.price_url = 'http://prices.test/'");
            lab.run_for(seconds(0.1));
            let task = lab.tasks().next().unwrap().id;
            lab.answer(task, answer);
            lab.run_for(seconds(0.1));
            let shop = lab.room().shared().shop.unwrap();
            assert_eq!((shop.vest, shop.backpack), prices);
        }
        let error = try_mode("settings.price_url = 'localhost:80'").unwrap_err();
        assert!(error.to_string().contains("`price_url` must be"));
    }

    #[tokio::test]
    async fn a_room_names_itself_to_the_service_and_reads_its_json() {
        let service = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let table = format!(
            "settings.price_url = 'http://{}/prices'",
            service.local_addr().unwrap()
        );
        let mut options = RoomOptions::default();
        options.id = "a&b".into();
        let Some(Output::Task(task)) = mode(&table).open(options, Time::ZERO).poll_output() else {
            panic!("the room started no task");
        };
        let serve = async {
            let mut stream = BufReader::new(service.accept().await.unwrap().0);
            let mut request = String::new();
            while !request.ends_with("\r\n\r\n") {
                assert!(stream.read_line(&mut request).await.unwrap() > 0);
            }
            let reply = b"HTTP/1.1 200 OK\r\ncontent-length: 10\r\n\r\n{\"vest\":5}";
            stream.write_all(reply).await.unwrap();
            request
        };
        let (answer, request) = tokio::join!(task.work, serve);
        assert!(
            request.starts_with("GET /prices?mode=horde&room=a%26b "),
            "{request}"
        );
        assert_eq!(answer.unwrap(), json!({ "vest": 5 }));
    }
}

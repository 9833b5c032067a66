use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn token() -> Token {
    Token::from_bytes(&[7; 32]).unwrap()
}

/// The client's end, then the server's.
fn bound_pair() -> (Binding, Binding) {
    let (bound, server) = token().answer([9; NONCE_BYTES]);
    (token().accept(&bound).unwrap(), server)
}

fn seal(binding: &mut Binding, packet: &[u8]) -> Vec<u8> {
    binding
        .seal(packet, &mut [0; MAX_DATAGRAM_BYTES])
        .unwrap()
        .to_vec()
}

fn open(binding: &mut Binding, datagram: &[u8]) -> Result<Vec<u8>, DatagramError> {
    binding.open(&mut datagram.to_vec()).map(<[u8]>::to_vec)
}

#[test]
fn the_vectors_in_the_protocol_document_hold() {
    let document = std::fs::read_to_string(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../docs/protocol.md"
    ))
    .unwrap();
    let vector = |name: &str| {
        let line = document
            .lines()
            .filter_map(|line| line.split_once(" = "))
            .find(|(key, _)| key.trim() == name);
        hex::decode(
            line.unwrap_or_else(|| panic!("no vector is named {name}"))
                .1
                .trim(),
        )
        .unwrap()
    };
    let token = Token::from_bytes(&vector("token")).unwrap();
    let session_id = u64::from_be_bytes(vector("session_id").try_into().unwrap());
    let packet = vector("packet");

    assert_eq!(token.bind(session_id).to_vec(), vector("bind"));
    assert_eq!(
        Bind::parse(&vector("bind")).unwrap().session_id(),
        session_id
    );
    let (bound, mut server) = token.answer(vector("nonce").try_into().unwrap());
    assert_eq!(bound.to_vec(), vector("bound"));

    let mut client = token.accept(&bound).unwrap();
    assert_eq!(seal(&mut client, &[]), vector("client_0"));
    assert_eq!(seal(&mut client, &packet), vector("client_1"));
    assert_eq!(seal(&mut server, &packet), vector("server_0"));
    for _ in 1..65_538 {
        seal(&mut server, &[]);
    }
    assert_eq!(seal(&mut server, &packet), vector("server_65538"));
}

#[test]
fn a_change_to_any_bit_of_any_datagram_is_refused() {
    fn flips(datagram: &[u8]) -> impl Iterator<Item = Vec<u8>> {
        (0..datagram.len() * 8).map(|bit| {
            let mut changed = datagram.to_vec();
            changed[bit / 8] ^= 1 << (bit % 8);
            changed
        })
    }
    for bind in flips(&token().bind(42)) {
        assert!(
            Bind::parse(&bind)
                .and_then(|bind| token().verify(&bind))
                .is_err()
        );
    }
    for bound in flips(&token().answer([9; NONCE_BYTES]).0) {
        assert!(token().accept(&bound).is_err());
    }
    let (mut client, mut server) = bound_pair();
    let sealed = seal(&mut client, b"move");
    for datagram in flips(&sealed) {
        assert!(open(&mut server, &datagram).is_err());
    }
    assert_eq!(
        open(&mut server, &sealed).unwrap(),
        b"move",
        "failures must not move the replay window"
    );
}

#[test]
fn keys_differ_by_direction_and_by_nonce() {
    let (mut client, _) = bound_pair();
    let (_, mut other_server) = token().answer([8; NONCE_BYTES]);
    let sealed = seal(&mut client, b"move");
    assert_eq!(open(&mut client, &sealed), Err(DatagramError::Forged));
    assert_eq!(open(&mut other_server, &sealed), Err(DatagramError::Forged));
}

#[test]
fn the_largest_packet_fills_a_datagram_and_one_more_byte_is_refused() {
    let (mut client, mut server) = bound_pair();
    let largest = [5; MAX_DATAGRAM_BYTES - OVERHEAD_BYTES];
    assert_eq!(
        open(&mut server, &seal(&mut client, &largest)).unwrap(),
        largest
    );
    let too_large = [5; MAX_DATAGRAM_BYTES - OVERHEAD_BYTES + 1];
    assert_eq!(
        client.seal(&too_large, &mut [0; MAX_DATAGRAM_BYTES]),
        Err(DatagramError::TooLarge)
    );
}

#[test]
fn across_counter_wraps_fresh_datagrams_open_old_ones_do_not_and_no_nonce_repeats() {
    let (mut client, mut server) = bound_pair();
    let mut sent: Vec<Vec<u8>> = Vec::new();
    for counter in 0..3 * 65_536 + 10_usize {
        let datagram = seal(&mut client, b"same");
        // This one has the same header, so only the full counter tells the two apart.
        if let Some(earlier) = counter.checked_sub(65_536) {
            assert_eq!(
                open(&mut server, &sent[earlier]),
                Err(DatagramError::Forged)
            );
        }
        assert_eq!(open(&mut server, &datagram).unwrap(), b"same");
        sent.push(datagram);
    }
    let distinct: HashSet<_> = sent.iter().collect();
    assert_eq!(
        distinct.len(),
        sent.len(),
        "a repeated nonce would repeat a datagram"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn in_any_order_a_datagram_opens_once_unless_it_is_too_old(order in prop::collection::vec(0..300_usize, 0..400)) {
        let (mut client, mut server) = bound_pair();
        let sent: Vec<_> = (0..300).map(|_| seal(&mut client, b"move")).collect();
        let (mut opened, mut newest) = (HashSet::new(), 0);
        for counter in order {
            let fresh = counter + 128 > newest && opened.insert(counter);
            prop_assert_eq!(open(&mut server, &sent[counter]).is_ok(), fresh);
            newest = newest.max(counter);
        }
    }

    #[test]
    fn arbitrary_bytes_are_refused(kind in 0..5_u8, rest in prop::collection::vec(any::<u8>(), 0..64)) {
        let datagram = [&[kind], &rest[..]].concat();
        prop_assert!(open(&mut bound_pair().1, &datagram).is_err());
        prop_assert!(token().accept(&datagram).is_err());
        prop_assert!(Bind::parse(&datagram).and_then(|bind| token().verify(&bind)).is_err());
    }
}

//! Any bytes, as a datagram to either end. None may open, and what is sealed afterwards still must.
#![no_main]

use tickwire_codec::datagram::{Bind, MAX_DATAGRAM_BYTES, Token};
use tickwire_wire::MAX_PACKET_BYTES;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let token = Token::from_bytes(&[7; 32]).expect("a token has 32 bytes");
    let (bound, mut server) = token.answer([9; 16]);
    let mut client = token.accept(&bound).expect("the answer is genuine");
    if let Ok(bind) = Bind::parse(data) {
        assert_eq!(
            token.verify(&bind).is_ok(),
            data == token.bind(bind.session_id())
        );
    }
    _ = token.accept(data);
    assert!(client.open(&mut data.to_vec()).is_err());

    let mut buffer = [0; MAX_DATAGRAM_BYTES];
    let packet = &data[..data.len().min(MAX_PACKET_BYTES)];
    let sealed = client.seal(packet, &mut buffer).expect("the packet fits");
    let mut tampered = sealed.to_vec();
    tampered
        .iter_mut()
        .zip(data)
        .for_each(|(byte, mask)| *byte ^= mask);
    assert!(tampered == sealed || server.open(&mut tampered).is_err());
    assert_eq!(server.open(sealed), Ok(packet));
});

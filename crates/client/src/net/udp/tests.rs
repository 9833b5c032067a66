use std::future::poll_fn;

use super::*;

/// A client's socket, and a server's that sends to it.
fn pair() -> (UdpSocket, std::net::UdpSocket) {
    let server = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let client = UdpSocket::open(server.local_addr().unwrap(), clock::now()).unwrap();
    client.send(b"hello");
    let (_, address) = server.recv_from(&mut [0; 8]).unwrap();
    server.connect(address).unwrap();
    (client, server)
}

fn take(socket: &mut UdpSocket) -> Vec<(Vec<u8>, Time)> {
    let mut taken = Vec::new();
    socket.receive(|datagram, at| taken.push((datagram.to_vec(), at)));
    taken
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_datagram_that_waits_for_a_frame_keeps_the_time_of_its_arrival() {
    let (client, server) = pair();
    let mut client = client.set_watched(false).unwrap();
    let frame = Duration::from_millis(20);
    // The kernel starts stamping a moment after it is asked to.
    let is_stamped = (0..100).any(|_| {
        server.send(b"snapshot").unwrap();
        let sent_by = clock::now();
        std::thread::sleep(frame);
        matches!(take(&mut client)[..], [(_, at)] if at < sent_by + frame / 2)
    });
    assert!(is_stamped);
}

#[tokio::test]
async fn a_socket_that_is_watched_again_tells_of_what_came_meanwhile() {
    let (client, server) = pair();
    let client = client.set_watched(false).unwrap();
    server.send(b"meanwhile").unwrap();
    let mut client = client.set_watched(true).unwrap();
    let readable = poll_fn(|context| client.poll_readable(context));
    tokio::time::timeout(Duration::from_secs(30), readable)
        .await
        .unwrap();
    assert_eq!(take(&mut client)[0].0, b"meanwhile");
}

/// The arrivals of a socket that was emptied a frame ago, and the time now.
fn after_a_frame() -> (Arrivals, Time) {
    let emptied_at = Time::from_seconds(60.0);
    let arrivals = Arrivals {
        emptied_at,
        last_at: emptied_at,
    };
    (arrivals, emptied_at + Duration::from_millis(16))
}

#[test]
fn an_age_that_a_jump_of_the_wall_clock_made_is_ignored() {
    let (mut arrivals, now) = after_a_frame();
    assert_eq!(arrivals.date(Duration::from_secs(3_600), now), now);
}

#[test]
fn datagrams_that_came_together_keep_their_time_though_their_ages_disagree() {
    let (mut arrivals, now) = after_a_frame();
    let ages = [10_000, 10_002, 9_000].map(Duration::from_micros);
    let times = ages.map(|age| arrivals.date(age, now));
    assert_eq!(times, [now - ages[0], now - ages[0], now - ages[2]]);
}

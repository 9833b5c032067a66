use std::time::Instant;

use super::portable::Portable;
use super::*;
use crate::metrics::Metrics;

const PATIENCE: Duration = Duration::from_secs(30);

struct Server<P> {
    receiver: Receiver<P>,
    sender: Sender<P>,
    port: u16,
}

impl<P: Platform> Server<P> {
    fn on(address: &str) -> io::Result<Self> {
        let socket = bind::<P>(address.parse().unwrap())?;
        let port = socket.local_addr()?.port();
        let (receiver, sender) = split(socket, &Metrics::new().shard(0));
        Ok(Self {
            receiver,
            sender,
            port,
        })
    }

    fn client(&self, calling: &str) -> std::net::UdpSocket {
        let client = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        client.set_read_timeout(Some(PATIENCE)).unwrap();
        // A connected socket takes replies only from the address that it called.
        client.connect((calling, self.port)).unwrap();
        client
    }

    fn echo(&mut self, count: usize) -> Vec<Arrival> {
        let (mut arrivals, started) = (Vec::new(), Instant::now());
        while arrivals.len() < count {
            assert!(
                started.elapsed() < PATIENCE,
                "only {} of {count} datagrams arrived",
                arrivals.len()
            );
            self.receiver.read();
            for (datagram, arrival) in self.receiver.batch() {
                arrivals.push(*arrival);
                self.sender.push(arrival.route, |buffer| {
                    buffer.get_mut(..datagram.len())?.copy_from_slice(datagram);
                    Some(datagram.len())
                });
            }
        }
        self.sender.flush();
        arrivals
    }
}

fn reply(client: &std::net::UdpSocket) -> Vec<u8> {
    let mut buffer = [0; MAX_DATAGRAM_BYTES];
    let len = client.recv(&mut buffer).unwrap();
    buffer[..len].to_vec()
}

#[test]
fn more_than_a_batch_goes_in_and_out_in_order() {
    fn check<P: Platform>() {
        let mut server = Server::<P>::on("127.0.0.1:0").unwrap();
        let client = server.client("127.0.0.1");
        let datagrams: Vec<_> = (0..BATCH + 30)
            .map(|index| vec![index as u8; index])
            .collect();
        for datagram in &datagrams {
            client.send(datagram).unwrap();
        }
        server.echo(datagrams.len());
        assert_eq!(
            datagrams.iter().map(|_| reply(&client)).collect::<Vec<_>>(),
            datagrams
        );
    }
    check::<Native>();
    check::<Portable>();
}

#[cfg(target_os = "linux")]
#[test]
fn replies_in_one_batch_each_leave_from_the_address_that_was_called() {
    // The second is left out on a host without IPv6.
    for mut server in [Server::<Native>::on("0.0.0.0:0").unwrap()]
        .into_iter()
        .chain(Server::on("[::]:0"))
    {
        let clients = ["127.0.0.2", "127.0.0.3", "127.0.0.2"].map(|address| server.client(address));
        for client in &clients {
            client.send(b"ping").unwrap();
        }
        server.echo(clients.len());
        assert_eq!(clients.each_ref().map(reply), [b"ping"; 3]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_datagram_that_is_read_late_says_how_long_it_waited() {
    let mut server = Server::<Native>::on("127.0.0.1:0").unwrap();
    let client = server.client("127.0.0.1");
    let wait = Duration::from_millis(20);
    // The kernel starts stamping a moment after it is asked to.
    let stamped = (0..500).any(|_| {
        let sent = Instant::now();
        client.send(b"ping").unwrap();
        std::thread::sleep(wait);
        (wait..=sent.elapsed() + wait).contains(&server.echo(1)[0].age)
    });
    assert!(stamped);
}

#[cfg(target_os = "linux")]
#[test]
fn a_reset_from_a_dead_client_costs_the_others_nothing() {
    fn check<P: Platform>() {
        let mut server = Server::<P>::on("127.0.0.1:0").unwrap();
        // Makes Linux report a closed port on the next read, as Windows always does.
        nix::sys::socket::setsockopt(
            &*server.receiver.socket,
            nix::sys::socket::sockopt::Ipv4RecvErr,
            &true,
        )
        .unwrap();
        let (dead, alive) = (server.client("127.0.0.1"), server.client("127.0.0.1"));
        dead.send(b"last words").unwrap();
        drop(dead);
        server.echo(1);

        let started = Instant::now();
        while server.receiver.metrics.faults.get(Fault::UdpReceive) == 0 {
            assert!(started.elapsed() < PATIENCE, "the socket reported no reset");
            alive.send(b"ping").unwrap();
            server.echo(1);
            assert_eq!(reply(&alive), b"ping");
        }
    }
    check::<Native>();
    check::<Portable>();
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs a network namespace: run scripts/test"]
fn in_a_namespace_a_path_narrower_than_a_datagram_still_carries_it() {
    const IS_INSIDE: &str = "TICKWIRE_TEST_IN_NAMESPACE";
    if std::env::var_os(IS_INSIDE).is_none() {
        let this_test = std::thread::current().name().unwrap().to_owned();
        let inside = std::process::Command::new("unshare")
            .args(["--map-root-user", "--net", "sh", "-c"])
            .arg(r#"ip link set lo up mtu 1000 && exec "$0" --ignored --exact "$1""#)
            .arg(std::env::current_exe().unwrap())
            .arg(this_test)
            .env(IS_INSIDE, "1")
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&inside.stdout);
        return assert!(said.contains("1 passed"), "{inside:?}");
    }
    let mut server = Server::<Native>::on("127.0.0.1:0").unwrap();
    let client = server.client("127.0.0.1");
    let datagrams = [vec![1; 10], vec![2; MAX_DATAGRAM_BYTES], vec![3; 10]];
    for datagram in &datagrams {
        client.send(datagram).unwrap();
    }
    server.echo(datagrams.len());
    assert_eq!([(); 3].map(|()| reply(&client)), datagrams);
}

//! The real client in a real window, with a friend in its room who watches what the server says of
//! it.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{fs, thread};

use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;
use tickwire::client::Opaque;
use tickwire::client::net::{Client, Join, Login, Session, Status};
use tickwire::glam::Vec2;

const ADMIN_TOKEN: &str = "the admin token of this test";
const PATIENCE: Duration = Duration::from_secs(90);

#[test]
#[ignore = "needs Xvfb, xdotool and Mesa"]
fn under_xvfb_keys_move_the_player_on_the_server_in_every_game() {
    let desk = Desk::new();
    // Each key is held until the player has gone a metre that way. A kart's way depends on the
    // track.
    let walks = [
        (
            "horde",
            vec![("d", Some(Vec2::X)), ("a", Some(Vec2::NEG_X))],
        ),
        (
            "wave",
            vec![("Left", Some(Vec2::NEG_X)), ("Right", Some(Vec2::X))],
        ),
        ("kart", vec![("w", None)]),
        ("arena", vec![("s", Some(Vec2::Y))]),
    ];
    for (game, steps) in walks {
        let window = desk.open(&[game, "--host", "--name", "Ana"]);
        let mut friend = Friend::join(&window.line_after("Friends join with:"));
        for (key, way) in steps {
            let start = friend.wait_until_ana(|_| true);
            desk.xdotool(&["keydown", key]);
            friend.wait_until_ana(|at| {
                way.map_or(at.distance(start), |way| way.dot(at - start)) > 1.0
            });
            desk.xdotool(&["keyup", key]);
        }
    }
}

#[test]
#[ignore = "needs Xvfb, xdotool and Mesa"]
fn under_xvfb_smoothing_holds_after_a_restart_with_the_presets_of_host_and_guest() {
    let desk = Desk::new();
    let first = desk.open(&["horde", "--host"]);
    assert_eq!(first.line_after("Smoothing:"), "0.04 s");
    desk.xdotool(&["key", "Escape", "m"]);
    let file = desk.home.path().join("tickwire/play.toml");
    wait_for("the choice to be saved", || {
        fs::read_to_string(&file)
            .ok()
            .filter(|text| text.contains("\"smooth\""))
    });
    drop(first);

    let host = desk.open(&["horde", "--host"]);
    let invitation = host.line_after("Friends join with: tickwire-play");
    assert_eq!(host.line_after("Smoothing:"), "0.3 s");
    let guest = desk.open(&invitation.split(' ').collect::<Vec<_>>());
    assert_eq!(guest.line_after("Smoothing:"), "0.4 s");
}

#[test]
#[ignore = "needs Xvfb, xdotool and Mesa"]
fn under_xvfb_bots_and_friends_take_their_seats_with_the_hosts_version() {
    let desk = Desk::new();
    fs::write(
        desk.home.path().join("tickwire.toml"),
        "[modes.wave]\ngame_versions = { min = 3, max = 4 }\n",
    )
    .unwrap();
    let window = desk.open(&["wave", "--host", "--bots", "2", "--game-version", "3"]);
    let mut friend = Friend::join(&window.line_after("Friends join with:"));
    wait_for("two bots", || {
        friend.frame();
        let bots = friend
            .session
            .replica()?
            .players()
            .filter(|player| player.loaded && player.name.starts_with("Bot"));
        (bots.count() == 2).then_some(())
    });
}

#[test]
#[ignore = "needs Xvfb, xdotool and Mesa"]
fn under_xvfb_an_announcement_and_a_ban_reach_the_player_in_plain_words() {
    let desk = Desk::new();
    let config = format!("[gateway]\nadmin_token = '{ADMIN_TOKEN}'\n");
    fs::write(desk.home.path().join("tickwire.toml"), config).unwrap();
    let window = desk.open(&["horde", "--host", "--name", "Ana"]);
    let invitation = window.line_after("Friends join with: tickwire-play horde --gateway");
    let gateway = invitation.split(' ').next().unwrap();
    // An announcement goes to those who have loaded.
    Friend::join(&format!("--gateway {invitation}")).wait_until_ana(|_| true);

    let announcement = json!({ "text": "Closing soon" });
    call_as_admin(gateway, Method::POST, "announcements", announcement);
    assert_eq!(window.line_after("Announcement:"), "Closing soon");

    let found = call_as_admin(gateway, Method::GET, "players?query=Ana", Value::Null);
    let path = format!(
        "players/{}/ban",
        found["players"][0]["id"].as_str().unwrap()
    );
    let ban = json!({ "reason": "Rude", "until": "2099-01-31T09:00:00Z" });
    call_as_admin(gateway, Method::PUT, &path, ban);
    assert_eq!(window.line_after("You are banned:"), "Rude");
    desk.xdotool(&["key", "Return"]);
    assert!(
        window
            .line_after("You are banned:")
            .ends_with("ends on 2099-01-31 at 09:00 UTC")
    );
}

#[test]
fn without_a_display_that_answers_there_is_a_message_and_no_panic() {
    let home = tempfile::tempdir().unwrap();
    let wayland_socket = home.path().join("no-such-socket");
    for variable in [
        None,
        Some(("DISPLAY", "")),
        Some(("DISPLAY", "not a display")),
        Some(("WAYLAND_DISPLAY", wayland_socket.to_str().unwrap())),
    ] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tickwire-play"));
        command
            .args(["horde", "--host"])
            .current_dir(&home)
            .env_clear()
            .envs(variable);
        let output = command.output().unwrap();
        let complaint = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{variable:?}: {complaint}");
        assert!(
            complaint.contains("`tickwire demo` needs none"),
            "{complaint}"
        );
        assert!(!complaint.contains("panicked"), "{complaint}");
    }
}

fn call_as_admin(gateway: &str, method: Method, path: &str, body: Value) -> Value {
    let http = reqwest::Client::builder().tls_certs_only([]).no_proxy();
    let request = http
        .build()
        .unwrap()
        .request(method, format!("{gateway}/admin/v1/{path}"));
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let reply = request
            .bearer_auth(ADMIN_TOKEN)
            .json(&body)
            .send()
            .await
            .unwrap();
        reply
            .error_for_status()
            .unwrap()
            .json()
            .await
            .unwrap_or_default()
    })
}

fn wait_for<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let give_up_at = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(Instant::now() < give_up_at, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(15));
    }
}

/// A child that is killed when this is dropped.
struct Process {
    child: Child,
    lines: Receiver<String>,
}

impl Process {
    fn spawn(command: &mut Command) -> Self {
        let mut child = command
            .stdout(Stdio::piped())
            .spawn()
            .unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::sync_channel(16);
        thread::spawn(move || {
            output
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Self { child, lines }
    }

    /// The rest of the next line that starts so.
    fn line_after(&self, start: &str) -> String {
        loop {
            let line = self
                .lines
                .recv_timeout(PATIENCE)
                .unwrap_or_else(|error| panic!("no `{start}`: {error}"));
            if let Some(rest) = line.strip_prefix(start) {
                return rest.trim().into();
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Xvfb removes its socket only if it is asked to stop.
        if !Command::new("kill")
            .arg(self.child.id().to_string())
            .status()
            .is_ok_and(|status| status.success())
        {
            _ = self.child.kill();
        }
        _ = self.child.wait();
    }
}

/// A screen and a config folder. A window covers the screen, and so has the pointer and with it the
/// keys.
struct Desk {
    display: String,
    home: TempDir,
    _server: Process,
}

impl Desk {
    fn new() -> Self {
        let arguments = [
            "-displayfd",
            "1",
            "-screen",
            "0",
            "320x180x24",
            "-nolisten",
            "tcp",
            "-noreset",
        ];
        let server = Process::spawn(Command::new("Xvfb").args(arguments));
        Self {
            display: format!(":{}", server.line_after("")),
            home: tempfile::tempdir().unwrap(),
            _server: server,
        }
    }

    fn open(&self, arguments: &[&str]) -> Process {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tickwire-play"));
        command
            .args(arguments)
            .args(["--height", "180"])
            .current_dir(&self.home)
            .env_clear();
        command.envs(["HOME", "XDG_CONFIG_HOME", "TMPDIR"].map(|name| (name, self.home.path())));
        Process::spawn(
            command
                .env("DISPLAY", &self.display)
                .env("LP_NUM_THREADS", "0"),
        )
    }

    fn xdotool(&self, arguments: &[&str]) {
        assert!(
            Command::new("xdotool")
                .args(arguments)
                .env("DISPLAY", &self.display)
                .status()
                .unwrap()
                .success()
        );
    }
}

struct Friend {
    session: Session<Opaque>,
    _client: Client,
}

impl Friend {
    fn join(invitation: &str) -> Self {
        let flag = |name| {
            invitation
                .split(' ')
                .skip_while(|word| *word != name)
                .nth(1)
        };
        let client = Client::new(flag("--gateway").unwrap(), Login::guest()).unwrap();
        let version = flag("--game-version").map_or(0, |version| version.parse().unwrap());
        Self {
            session: client.join(Join::code(flag("--code").unwrap()).game_version(version)),
            _client: client,
        }
    }

    fn frame(&mut self) {
        self.session.update();
        self.session.flush();
        assert!(
            !matches!(self.session.status(), Status::Ended(_)),
            "{:?}",
            self.session
        );
    }

    /// Waits for the server to put Ana somewhere that passes the check.
    fn wait_until_ana(&mut self, check: impl Fn(Vec2) -> bool) -> Vec2 {
        wait_for("the server to move Ana", || {
            self.frame();
            let world = self.session.replica()?;
            let ana = world.players().find(|player| player.name == "Ana")?.seat;
            let at = world
                .entities()
                .find(|entity| entity.owner() == Some(ana))?
                .received()
                .0
                .xy();
            check(at).then_some(at)
        })
    }
}

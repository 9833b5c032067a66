//! A game that does as it is told, however foolish, and then echoes the order as an event.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::Mutex;
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;
use tickwire_room::glam::Vec2;
use tickwire_room::*;

/// A tick that was told to hang does not return until this is set.
pub static HANG_IS_OVER: Mutex<bool> = Mutex::new(false);

/// Nor does a task that was told to block, until this is.
pub static BLOCK_IS_OVER: Mutex<bool> = Mutex::new(false);

/// `duo` holds seats for longer than any test, and `brief` for a second.
pub fn modes() -> Vec<Mode> {
    let mode = |name, max_players, hold_seconds| {
        let mut config = ModeConfig::default();
        config.max_players = Some(max_players);
        config.seat_hold = Duration::from_secs(hold_seconds);
        Mode::load::<Puppet>(name, &config, ".".as_ref()).unwrap()
    };
    vec![
        mode("duo", 2, 600),
        mode("brief", 2, 1),
        mode("squad", 4, 600),
        Mode::load::<Rink>("rink", &ModeConfig::default(), ".".as_ref()).unwrap(),
    ]
}

/// A game that has a predicted kind, and nothing else.
#[derive(Clone)]
struct Rink;

impl Schema for Rink {
    type Command = ();
    type Event = ();
    type State = ();
    type Shared = ();
    type Player = ();
}

impl Game for Rink {
    type Settings = NoSettings;

    fn load(_: NoSettings, setup: &mut Setup) -> Result<Self, LoadError> {
        setup.kind(Kind::new("skater").predicted());
        Ok(Self)
    }

    fn tick(&mut self, _: &mut Room<Self>, _: Inbox<Self>) -> Result<(), RoomError> {
        Ok(())
    }
}

#[derive(Clone, Default)]
struct Puppet {
    dawdling: bool,
    babbling: bool,
}

impl Schema for Puppet {
    type Command = String;
    type Event = String;
    type State = ();
    type Shared = ();
    type Player = ();
}

impl Game for Puppet {
    type Settings = NoSettings;

    fn load(_: NoSettings, setup: &mut Setup) -> Result<Self, LoadError> {
        setup.kind(Kind::new("doll")).map(
            "yard",
            b"a map",
            vec![vec![Vec2::ZERO, Vec2::X, Vec2::Y]],
        );
        Ok(Self::default())
    }

    fn admit(&self, _: &Room<Self>, joining: &Joining) -> Result<(), String> {
        match joining.options["weapon"].as_str() {
            Some("bomb") => panic("a bomb went off at the door"),
            Some("laser") if joining.server_data["laser"] != true => {
                Err("the laser is locked".into())
            }
            _ => Ok(()),
        }
    }

    fn tick(&mut self, room: &mut Room<Self>, inbox: Inbox<Self>) -> Result<(), RoomError> {
        for input in inbox {
            let news = match input {
                Input::Command(command) => {
                    let echo = self.obey(room, command.seat, command.body)?;
                    room.emit(Delivery::to(command.seat), &echo)?;
                    continue;
                }
                Input::Committed(_) => "committed".into(),
                Input::Refused(_, refusal) => format!("refused: {}", refusal.reason().label()),
                Input::Answered(_, Ok(answer)) => format!("answered: {answer}"),
                Input::Answered(_, Err(error)) => error.to_string(),
                _ => continue,
            };
            room.emit(Delivery::everyone(), &news)?;
        }
        if self.dawdling {
            sleep(Duration::from_millis(120));
        }
        if self.babbling {
            room.emit(Delivery::everyone(), &"a".repeat(60_000))?;
        }
        Ok(())
    }

    fn adjust(&mut self, room: &mut Room<Self>, settings: &Value) -> Result<(), String> {
        room.set_label(
            settings["label"]
                .as_str()
                .ok_or("only the label can change")?,
        );
        Ok(())
    }
}

impl Puppet {
    fn obey(
        &mut self,
        room: &mut Room<Self>,
        seat: SeatId,
        order: String,
    ) -> Result<String, RoomError> {
        match order.as_str() {
            "start" if !room.start_match() => return Ok("no match may start".into()),
            "finish" => room.finish(Outcome::new([Standing::new(seat).rank(1)]))?,
            "save again" => {
                let saved = room.player(seat).unwrap().server_data().clone();
                room.save(seat, "copy", Progress::Set(saved))?;
            }
            "earn" => room.save(seat, "gold", Progress::Add(1))?,
            "count" => _ = room.commit(Commit::new("count").add(seat, "count", 1)),
            "show data" => return Ok(room.player(seat).unwrap().server_data().to_string()),
            "ask" => start_task(room, async |key| {
                tokio::time::sleep(Duration::from_millis(1)).await;
                Ok(key.into())
            }),
            "ask badly" => start_task(room, async |_| Err("the service is down".into())),
            "ask and panic" => start_task(room, async |_| panic("the task was told to panic")),
            "ask and block" => {
                let block = async |_| {
                    while !*BLOCK_IS_OVER.lock().unwrap() {
                        sleep(Duration::from_millis(10));
                    }
                    Ok(Value::Null)
                };
                room.start_task("block", Duration::from_millis(200), block);
            }
            "lock" => room.set_locked(true),
            "spawn" => {
                room.spawn_owned(seat, "doll", Transform::at(Vec2::new(3.0, 4.0)), ())?;
            }
            "kick me" => room.kick(seat, "as you wish"),
            "dawdle" => self.dawdling = !self.dawdling,
            "babble" => self.babbling = true,
            "count allocations" => return Ok(ALLOCATIONS.get().to_string()),
            "fail" => room.set_map("nowhere")?,
            "panic" => panic("the game was told to panic"),
            "hang" => {
                while !*HANG_IS_OVER.lock().unwrap() {
                    sleep(Duration::from_millis(10));
                }
            }
            _ => {}
        }
        Ok(order)
    }
}

fn start_task<F>(room: &mut Room<Puppet>, work: impl FnOnce(String) -> F + Send + 'static)
where
    F: Future<Output = TaskOutput> + Send,
{
    room.start_task("ask", Duration::from_secs(30), work);
}

/// Skips the panic hook, which can take seconds over a backtrace, and so look like a stall.
fn panic(message: &'static str) -> ! {
    std::panic::resume_unwind(Box::new(message))
}

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

/// Counts each thread's allocations, so that a game can report its shard's.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[allow(unsafe_code, reason = "an allocator cannot be written without it")]
// SAFETY: every call goes unchanged to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

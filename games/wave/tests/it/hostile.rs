//! A client written from the public API alone, which plays one simple strategy and can lie about
//! it.

use std::time::Duration;

use glam::{IVec2, Vec2};
use rand::RngExt;
use tickwire_client::simulated::Simulation;
use tickwire_client::{BotRng, EntityId, Event, Replica, Time, Transform};
use tickwire_wave::messages::{Command, Deed, Path};
use tickwire_wave::rule::{Body, Condition, Flow, Judgement, Place, metres, millimetres};
use tickwire_wave::{Character, Controls, Level, Wave};

/// On the floor of the bundled level, in reach of the boss and in the way of every wave.
pub const BESIDE_THE_BOSS: Vec2 = Vec2::new(41.5, 17.0);
/// Under a dry platform that one jump reaches.
const REFUGE_X: f32 = 39.5;
const COOLDOWN: Duration = Duration::from_millis(500);

/// How it plays, and how it departs from the truth. The default is honest.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lies {
    /// It never takes refuge, which is no lie.
    pub is_bold: bool,
    pub omits_catches: bool,
    pub omits_path: bool,
    /// No wave catches or carries it on its own screen.
    pub ignores_water: bool,
    /// It keeps its commands back for this long.
    pub holds_back: Duration,
    /// It reports moves no more often than this.
    pub report_interval: Duration,
    /// Beside the boss, it claims to be this many metres above the floor.
    pub hovers: f32,
}

/// Strikes the boss from the floor, and jumps onto a platform when it notices water coming.
pub struct Hostile {
    lies: Lies,
    level: Level,
    waves: Simulation<Flow>,
    own: Option<Own>,
    is_alarmed: bool,
    next_glance_at: Time,
    rested_at: Time,
    reported_at: Time,
    unsent: Vec<(Time, Command)>,
}

struct Own {
    entity: EntityId,
    character: Character,
    body: Body,
}

impl Hostile {
    pub fn new(lies: Lies) -> Self {
        Self {
            lies,
            level: Level::bundled(),
            waves: Simulation::default(),
            own: None,
            is_alarmed: false,
            next_glance_at: Time::ZERO,
            rested_at: Time::ZERO,
            reported_at: Time::ZERO,
            unsent: Vec::new(),
        }
    }

    pub fn frame(&mut self, replica: &mut Replica<Wave>, rng: &mut BotRng) {
        let Some(now) = replica.now() else { return };
        let Some(mut own) = self.follow_server(replica) else {
            return self.waves.advance(replica, &self.level.terrain, None);
        };
        for tick in replica.due_ticks() {
            let feet = self.play_tick(&mut own, replica, tick, rng);
            let at = Time::of_tick(tick, replica.info().tick_rate);
            if at >= self.reported_at + self.lies.report_interval {
                self.reported_at = at;
                replica
                    .report_move_at(own.entity, Transform::at(metres(feet)), at)
                    .unwrap();
            }
            self.tell(&mut own, feet, tick, at);
        }
        for (_, command) in self.unsent.extract_if(.., |(due, _)| *due <= now) {
            replica.send(&command).unwrap();
        }
        self.own = Some(own);
    }

    fn follow_server(&mut self, replica: &Replica<Wave>) -> Option<Own> {
        let entity = replica.own_entity()?;
        let character = Character::at(entity.transform().xy());
        let body = Body::new(millimetres(character.feet), replica.info().tick_rate);
        let known = self.own.take().filter(|own| own.entity == entity.id());
        let mut own = known.unwrap_or(Own {
            entity: entity.id(),
            character,
            body,
        });
        if replica
            .events()
            .any(|event| matches!(event, Event::Placed { .. }))
        {
            own.character = character;
        }
        Some(own)
    }

    /// Gives the place at which it says that it was.
    fn play_tick(
        &mut self,
        own: &mut Own,
        replica: &mut Replica<Wave>,
        tick: u64,
        rng: &mut BotRng,
    ) -> IVec2 {
        let tick_rate = replica.info().tick_rate;
        let at = Time::of_tick(tick, tick_rate);
        if at >= self.next_glance_at {
            self.next_glance_at = at.plus_seconds(rng.random_range(0.2..1.5));
            self.is_alarmed = !self.lies.is_bold && self.sees_water();
        }
        let is_beside_boss = own.character.feet.distance(BESIDE_THE_BOSS) < 0.5;
        if let Condition::Swept { .. } = own.body.condition {
            own.character = Character::at(metres(own.body.feet));
            if rng.random_bool(0.4) {
                own.body.struggle();
            }
        } else {
            own.character.advance(
                &self.level,
                self.controls(own.character),
                1.0 / tick_rate as f32,
            );
        }
        let lift = if is_beside_boss {
            self.lies.hovers
        } else {
            0.0
        };
        let feet = millimetres(own.character.feet - Vec2::Y * lift);
        own.body.feet = feet;
        let body = Some(&mut own.body).filter(|_| !self.lies.ignores_water);
        self.waves
            .advance_to(replica, &self.level.terrain, tick, body);
        feet
    }

    fn sees_water(&self) -> bool {
        let mut segments = self.waves.objects().flat_map(|(_, flow)| flow.segments());
        segments.any(|segment| {
            segment.place == Place::Open && metres(segment.position).distance(BESIDE_THE_BOSS) < 6.0
        })
    }

    fn controls(&self, character: Character) -> Controls {
        let across = if self.is_alarmed {
            REFUGE_X
        } else {
            BESIDE_THE_BOSS.x
        } - character.feet.x;
        let has_arrived = across.abs() < 0.2;
        Controls {
            run: if has_arrived { 0.0 } else { across.signum() },
            jump: self.is_alarmed && has_arrived && character.feet.y > 16.0,
            drop: !self.is_alarmed && character.feet.x > REFUGE_X - 1.0,
            act: false,
        }
    }

    /// Queues what it has to say about a tick.
    fn tell(&mut self, own: &mut Own, feet: IVec2, tick: u64, at: Time) {
        let judgements = own
            .body
            .judgements
            .drain(..)
            .filter(|_| !self.lies.omits_catches);
        let mut deeds: Vec<_> = judgements
            .map(|judgement: Judgement| Command::from(judgement).deed)
            .collect();
        let is_free = !matches!(own.body.condition, Condition::Swept { .. });
        if is_free
            && at >= self.rested_at
            && Character::can_reach(metres(feet), self.level.boss.rect())
        {
            self.rested_at = at + COOLDOWN;
            deeds.push(Some(Deed::Strike(true)));
        }
        let path = (!self.lies.omits_path).then(|| Path::new(tick, [feet]));
        if deeds.is_empty() && path.is_some() {
            deeds.push(None);
        }
        let due = at + self.lies.holds_back;
        self.unsent.extend(deeds.into_iter().map(|deed| {
            (
                due,
                Command {
                    deed,
                    path: path.clone(),
                },
            )
        }));
    }
}

//! What must hold in any game, whatever happens.

use std::collections::{BTreeMap, BTreeSet};

use tickwire::client::{Event, Replica};
use tickwire::lab::{CloseReason, Lab};
use tickwire::room::{Entity, EntityId, Game, Room, SeatId, Time, Transform, Viewpoint};
use tickwire::wire::{Kind, Payload, Visibility};
use tickwire_codec::snapshot::Layout;

/// On a healed link, a client is at most this many seconds behind the room.
const CATCH_UP_SECONDS: f64 = 1.5;
/// An owner's move may be dated a little after the tick that took it.
const CLOCK_ERROR_SECONDS: f64 = 0.1;

/// What is known of one run of one client.
#[derive(Default)]
struct Viewer {
    predicted_states: BTreeMap<EntityId, Vec<u8>>,
    clock: Option<Time>,
    drawn_at: BTreeMap<EntityId, Time>,
    events_read: usize,
    on_screen: BTreeSet<EntityId>,
    last_announcement: Option<u32>,
}

#[derive(Default)]
pub struct Invariants {
    /// The number of the last announcement, each of which starts with its own.
    pub announced: u32,
    kinds: BTreeMap<String, (Kind, Layout)>,
    tick: u64,
    /// Each quantised transform that an entity has had at the end of a tick, by its timestamp.
    transforms: BTreeMap<(EntityId, i64), Vec<Transform>>,
    /// Each state that an entity has had, and when it last had it.
    states: BTreeMap<(EntityId, Vec<u8>), Time>,
    shared_states: BTreeMap<Vec<u8>, Time>,
    /// When a player last had the right to see an entity.
    allowed: BTreeMap<(SeatId, EntityId), Time>,
    /// Since when they have had to be shown it.
    owed: BTreeMap<(SeatId, EntityId), Time>,
    viewers: BTreeMap<SeatId, Viewer>,
    drawn: u64,
}

impl Invariants {
    pub fn new<G: Game>(lab: &Lab<G>) -> Self {
        let kinds = lab
            .mode()
            .kinds()
            .iter()
            .map(|kind| (kind.name.clone(), (kind.clone(), Layout::new(kind))));
        Self {
            kinds: kinds.collect(),
            ..Self::default()
        }
    }

    /// A client has restarted. The events of its last run have all been read.
    pub fn forget(&mut self, seat: SeatId) {
        let viewer = self.viewers.entry(seat).or_default();
        *viewer = Viewer {
            events_read: viewer.events_read,
            ..Viewer::default()
        };
    }

    pub fn check<G: Game>(&mut self, lab: &Lab<G>) {
        let room = lab.room();
        assert_eq!(lab.failure(), None);
        assert_eq!(
            lab.malformed_packets(),
            0,
            "an honest end sent a malformed packet"
        );
        assert!(room.players().count() <= room.rules().max_players as usize);
        if std::mem::replace(&mut self.tick, room.tick()) != room.tick() {
            self.record(room);
        }
        for seat in room.players().map(|player| player.seat()) {
            self.check_events(lab, seat);
            self.check_entities(lab.replica(seat));
        }
    }

    pub fn check_healed<G: Game>(&self, lab: &mut Lab<G>) {
        assert_eq!(
            lab.report().unwrap().steps_differing,
            0,
            "a simulated object or a predicted step differs"
        );
        assert!(self.drawn > 1_000, "hardly anything was drawn");
        let ids: BTreeSet<_> = lab
            .results()
            .iter()
            .map(|result| &result.match_id)
            .collect();
        assert_eq!(ids.len(), lab.results().len(), "a match has two results");
        for (reason, detail) in self.viewers.keys().filter_map(|seat| lab.removal(*seat)) {
            assert!(
                matches!(reason, CloseReason::Left | CloseReason::RoomClosed),
                "removed: {reason:?} {detail}"
            );
        }

        let recent = |at: &Time| lab.now().seconds_since(*at) < CATCH_UP_SECONDS;
        for seat in lab.room().players().map(|player| player.seat()) {
            let replica = lab.replica(seat);
            let last = self.viewers[&seat].last_announcement;
            assert!(
                last.is_none_or(|last| last == self.announced),
                "{seat} missed the last messages"
            );
            assert!(
                replica
                    .players()
                    .map(|player| player.seat)
                    .eq(lab.room().players().map(|player| player.seat()))
            );
            assert!(
                recent(&self.shared_states[&replica.shared().to_bytes()]),
                "{seat} has old shared state"
            );
            for ((_, id), _) in self
                .owed
                .iter()
                .filter(|((owed_to, _), since)| *owed_to == seat && !recent(since))
            {
                assert!(replica.entity(*id).is_some(), "{seat} lacks {id}");
            }
            for drawn in replica.entities().filter(|drawn| !drawn.is_predicted()) {
                let id = drawn.id();
                assert!(
                    recent(&self.allowed[&(seat, id)]),
                    "{seat} still draws {id}"
                );
                assert!(
                    drawn.is_stepped() || recent(&self.states[&(id, drawn.state().to_bytes())]),
                    "{seat} has an old state of {id}"
                );
                if let Some(truth) = lab
                    .room()
                    .entity(id)
                    .filter(|truth| !drawn.is_own() && !recent(&truth.moved_at()))
                {
                    assert_eq!(
                        drawn.received().0,
                        self.quantised(&truth),
                        "{seat} lacks the last move of {id}"
                    );
                }
            }
        }
    }

    fn quantised<G: Game>(&self, entity: &Entity<'_, G>) -> Transform {
        let (_, layout) = &self.kinds[entity.kind()];
        layout.restore(&layout.quantise(&entity.transform()).unwrap())
    }

    /// Notes the truth, and works out by brute force who may see what.
    fn record<G: Game>(&mut self, room: &Room<G>) {
        let (now, mut owed) = (room.now(), BTreeMap::new());
        self.shared_states.insert(room.shared().to_bytes(), now);
        for entity in room.entities() {
            let (id, transform) = (entity.id(), self.quantised(&entity));
            // A prediction set dates a body by its own tick, whenever the body last moved.
            let is_predicted = self.kinds[entity.kind()].0.is_predicted();
            for at in [entity.moved_at()]
                .into_iter()
                .chain(is_predicted.then_some(now))
            {
                let known = self.transforms.entry((id, at.stamp())).or_default();
                known.extend((!known.contains(&transform)).then_some(transform));
            }
            self.states.insert((id, entity.state().to_bytes()), now);

            let interest = self.kinds[entity.kind()].0.interest;
            for player in room.players().filter(|player| player.is_loaded()) {
                let from = |eye: tickwire::glam::Vec3| eye.distance(entity.transform().position);
                let distance = match (interest.visibility, player.viewpoint()) {
                    _ if entity.owner() == Some(player.seat()) => 0.0,
                    (Visibility::Everyone, _) | (Visibility::Nearby, Viewpoint::Everywhere) => 0.0,
                    (Visibility::Nearby, Viewpoint::Point(eye)) => from(eye),
                    (Visibility::Nearby, Viewpoint::Entity(eye)) => {
                        from(room.entity(eye).unwrap().transform().position)
                    }
                    _ => f32::INFINITY,
                };
                let pair = (player.seat(), id);
                if distance <= interest.enter {
                    owed.insert(pair, self.owed.get(&pair).copied().unwrap_or(now));
                }
                if distance <= interest.enter + 1e-3
                    || distance <= interest.leave + 1e-3 && self.allowed.contains_key(&pair)
                {
                    self.allowed.insert(pair, now);
                }
            }
        }
        self.owed = owed;
    }

    fn check_events<G: Game>(&mut self, lab: &Lab<G>, seat: SeatId) {
        let viewer = self.viewers.entry(seat).or_default();
        for event in lab.events(seat).skip(viewer.events_read) {
            viewer.events_read += 1;
            match event {
                Event::Unreadable(what) => panic!("{seat} cannot read {what}"),
                Event::Appeared(id) => assert!(viewer.on_screen.insert(*id), "{id} appeared twice"),
                Event::Confirmed { real, .. } => {
                    assert!(viewer.on_screen.insert(*real), "{real} appeared twice")
                }
                Event::Disappeared { entity, .. } => {
                    assert!(
                        viewer.on_screen.remove(entity) || *entity > EntityId::LAST_REAL,
                        "{entity} was not there"
                    );
                }
                // It was this client's own, if only between two frames, so its timeline starts
                // again.
                Event::Placed { entity, .. } => _ = viewer.drawn_at.remove(entity),
                Event::Announcement(text) => {
                    let number = text.split(' ').next().unwrap().parse().unwrap();
                    let last = viewer.last_announcement.replace(number);
                    assert!(
                        last.is_none_or(|last| last + 1 == number),
                        "message {number} came after {last:?}"
                    );
                }
                _ => {}
            }
        }
    }

    fn check_entities<G: Game>(&mut self, replica: &Replica<G>) {
        let seat = replica.seat();
        let viewer = self.viewers.entry(seat).or_default();
        assert!(
            std::mem::replace(&mut viewer.clock, replica.now()) <= replica.now(),
            "{seat}'s clock ran backwards"
        );
        let drawn_before = std::mem::take(&mut viewer.drawn_at);
        for drawn in replica.entities().filter(|drawn| !drawn.is_predicted()) {
            let (id, (received, at)) = (drawn.id(), drawn.received());
            self.drawn += 1;
            let may_know = |until: &Time| at.seconds_since(*until) < CLOCK_ERROR_SECONDS;
            assert!(
                self.allowed.get(&(seat, id)).is_some_and(may_know),
                "{seat} was told of {id} while out of view"
            );
            // A body that the step stops moving, as when it is about to go, keeps what was predicted.
            let state = drawn.state().to_bytes();
            if drawn.is_stepped() {
                viewer.predicted_states.insert(id, state.clone());
            }
            assert!(
                viewer.predicted_states.get(&id) == Some(&state)
                    || self.states.contains_key(&(id, state)),
                "{id} never had {seat}'s state"
            );
            let truths = self.transforms.get(&(id, at.stamp()));
            assert!(
                truths.is_some_and(|truths| truths.contains(&received)),
                "{id} was never at {received:?}: {truths:?}"
            );
            assert!(
                drawn.transform().position.is_finite()
                    && drawn.transform().rotation.is_normalized()
            );
            // What is not drawn in the past follows the clock. That includes an entity which was
            // just handed away.
            if Some(drawn.drawn_at()) < replica.now() && !drawn.is_own() && drawn.key().is_none() {
                assert!(
                    drawn_before
                        .get(&id)
                        .is_none_or(|before| *before <= drawn.drawn_at()),
                    "{id}'s time ran backwards"
                );
                viewer.drawn_at.insert(id, drawn.drawn_at());
            }
        }
    }
}

//! The engine's side of a room. It knows none of a game's types, so it is compiled once for all
//! games.
//!
//! What is here changes the room's state and also has something to tell: the clients, the game or
//! the host.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::Value;
use tickwire_codec::WorkingSet;
use tickwire_proto::{
    self as proto, CloseReason, CommitVerdict, MatchEnding, MatchResult, StoredData, room_message,
};
use tickwire_wire::{EntityId, PacketError, SeatId, StepRecord, Time, Transform};

use crate::arrival::{Arrival, Speech};
use crate::prediction::{InputStats, StepAudit};
use crate::replication::{Replicator, Request};
use crate::state::{DataNews, RoomState, Synced};
use crate::{
    Audience, Chat, Commit, CommitId, Joining, Outcome, Output, RoomError, Task, TaskError, TaskId,
};

pub(crate) struct Engine {
    pub state: RoomState,
    pub replicator: Replicator,
    /// For the game's next inbox.
    pub arrivals: VecDeque<Arrival>,
    /// For the game to check, once its next tick has told it of the speakers.
    pub chat: VecDeque<Speech>,
    /// For the host.
    pub outputs: VecDeque<Output>,
    /// Kept only once the lab has asked for them.
    pub step_records: Option<Vec<StepRecord>>,
    /// The same.
    pub step_audit: Option<StepAudit>,
    /// What has become of all players' inputs since the host last asked.
    pub input_stats: InputStats,
}

impl Engine {
    pub fn new(state: RoomState) -> Self {
        Self {
            replicator: Replicator::new(&state.blueprint),
            state,
            arrivals: VecDeque::new(),
            chat: VecDeque::new(),
            outputs: VecDeque::new(),
            step_records: None,
            step_audit: None,
            input_stats: InputStats::default(),
        }
    }

    pub fn seat(&mut self, joining: Joining, player_state: Synced) -> SeatId {
        let seat = self.state.add_player(joining, player_state);
        self.replicator.add_peer(seat, &self.state);
        self.arrivals.push_back(Arrival::Joined(seat));
        seat
    }

    pub fn restart(&mut self, seat: SeatId) {
        if self.state.players.present(seat).is_some() {
            self.state.entities.forget_commands_of(seat);
            self.replicator.restart_peer(seat, &self.state);
            self.arrivals.push_back(Arrival::Restarted(seat));
        }
    }

    pub fn set_connected(&mut self, seat: SeatId, connected: bool) {
        if self.state.players.set_connected(seat, connected) {
            self.arrivals.push_back(if connected {
                Arrival::Resumed(seat)
            } else {
                Arrival::Dropped(seat)
            });
        }
    }

    /// Returns false if the seat was free already.
    pub fn unseat(&mut self, seat: SeatId) -> bool {
        let was_taken = self.state.players.leave(seat);
        if was_taken {
            self.arrivals.push_back(Arrival::Left(seat));
        }
        was_taken
    }

    /// Frees a seat, and has the host tell its player why.
    pub fn remove(&mut self, seat: SeatId, reason: CloseReason, detail: &str) {
        if self.unseat(seat) {
            let detail = detail[..detail.floor_char_boundary(1_024)].into();
            self.outputs.push_back(Output::Remove {
                seat,
                reason,
                detail,
            });
        }
    }

    /// Frees a seat, and has the host send its player through a door.
    pub fn send_on(&mut self, seat: SeatId, door: proto::Door) {
        if self.unseat(seat) {
            let door = Box::new(door);
            self.outputs.push_back(Output::SendOn { seat, door });
        }
    }

    pub fn handle_packet(
        &mut self,
        seat: SeatId,
        packet: &[u8],
        at: Time,
    ) -> Result<(), PacketError> {
        let inputs =
            self.replicator
                .handle_packet(&self.state, seat, packet, at, &mut self.arrivals)?;
        self.buffer_inputs(seat, &inputs, at);
        if let Err(reason) = self.handle_requests(seat, at) {
            self.remove(seat, reason, "");
        }
        Ok(())
    }

    /// Moves an entity for the game: by a push if its owner can be sent one, and otherwise by
    /// placing it.
    pub fn move_entity(
        &mut self,
        id: EntityId,
        transform: Transform,
        teleport: bool,
    ) -> Result<(), RoomError> {
        let now = self.state.now();
        let body = self.state.entities.require(id)?;
        let blueprint = &self.state.blueprint;
        let owner = body
            .reporter()
            .and_then(|owner| self.state.players.present(owner));
        let pushed_owner = owner.filter(|owner| !teleport && owner.is_connected());
        let Some(owner) = pushed_owner.filter(|_| body.can_be_pushed_to(transform, blueprint))
        else {
            return body.place(transform, teleport, blueprint, now);
        };
        let round_trip = self.replicator.round_trip(owner.seat);
        if let Some(push) = body.push(transform, blueprint, now, round_trip)? {
            self.replicator.send(
                owner.seat,
                room_message::Kind::Push(push.to_message(id, body.control.correction)),
            );
        }
        Ok(())
    }

    pub fn commit(&mut self, commit: Commit) -> CommitId {
        let now = self.state.now();
        let id = self.state.saved_data.next_id();
        if let Err(refusal) = self.state.saved_data.commit(id, commit, now) {
            let news = DataNews::Verdict(id, Some(refusal));
            self.arrivals.push_back(Arrival::Data(news));
        }
        id
    }

    pub fn handle_stored(&mut self, verdicts: Vec<CommitVerdict>, data: &[StoredData]) {
        let news = self.state.saved_data.handle_stored(verdicts, data);
        self.arrivals.extend(news.into_iter().map(Arrival::Data));
    }

    pub fn resend_unconfirmed(&mut self) {
        self.state.saved_data.resend_pending();
        for (result, duration, ended_at) in self.state.matches.unconfirmed() {
            self.outputs.push_back(Output::Result {
                result: Box::new(result.clone()),
                duration,
                age: self.state.now().since(ended_at),
            });
        }
    }

    pub fn start_task(&mut self, task: Task) {
        let deadline = self.state.now() + task.deadline;
        match self.state.tasks.start(task.id, deadline) {
            Ok(()) => self.outputs.push_back(Output::Task(task)),
            Err(error) => self
                .arrivals
                .push_back(Arrival::Answer(task.id, Box::new(Err(error)))),
        }
    }

    pub fn answer(&mut self, id: TaskId, answer: Result<Value, TaskError>) {
        if self.state.tasks.finish(id) {
            self.arrivals
                .push_back(Arrival::Answer(id, Box::new(answer)));
        }
    }

    /// Commits go first, so that a match's result never leaves before what was saved in it.
    pub fn poll_output(&mut self) -> Option<Output> {
        let Some(mut commit) = self.state.saved_data.poll_commit() else {
            return self.outputs.pop_front();
        };
        commit.room_id.clone_from(&self.state.options.id);
        Some(Output::Commit(Box::new(commit)))
    }

    pub fn start_match(&mut self) -> bool {
        let Some(match_id) = self.state.start_match() else {
            return false;
        };
        self.replicator
            .broadcast(room_message::Kind::MatchStarted(match_id));
        true
    }

    pub fn finish_match(&mut self, mut outcome: Outcome) -> Result<(), RoomError> {
        outcome.rated.get_or_insert(!self.state.options.private);
        let details = self
            .state
            .matches
            .record_outcome(outcome, &self.state.players)?;
        self.end_match(MatchEnding::Finished, details);
        Ok(())
    }

    pub fn result_saved(&mut self, match_id: &str) {
        if let Some(result) = self.state.matches.take_saved(match_id) {
            self.replicator
                .broadcast_result(&result, &self.state.players);
        }
    }

    pub fn close(&mut self, reason: CloseReason, detail: &str) {
        if self.state.lifecycle.is_open() {
            self.end_match(MatchEnding::Interrupted, MatchResult::default());
            self.state.saved_data.commit_the_rest();
            let now = self.state.now();
            self.state.lifecycle.begin_closing(reason, detail, now);
        }
    }

    pub fn fail(&mut self, error: &RoomError) {
        self.outputs.push_back(Output::Failed(error.to_string()));
        self.close(CloseReason::RoomFailed, "");
    }

    /// Ends what the game's part of a tick has left with nobody or no time: seats, tasks, the match
    /// and a draining room.
    pub fn clear_away(&mut self) {
        let now = self.state.now();
        while let Some(id) = self.state.tasks.overdue(now) {
            self.answer(id, Err(TaskError::TimedOut));
        }
        while let Some(seat) = self.state.remove_departed() {
            self.replicator.remove_peer(seat, &self.state.players);
        }
        if self.state.players.reserved == 0 {
            if self.state.players.have_all_left() {
                self.end_match(MatchEnding::Abandoned, MatchResult::default());
            }
            if self.state.lifecycle.is_draining() && self.state.matches.running_id().is_none() {
                self.close(CloseReason::ShuttingDown, "");
            }
        }
    }

    /// Everything that follows the last of the game's code in a tick.
    pub fn end_tick(&mut self) {
        let now = self.state.now();
        if !self.state.lifecycle.is_open() {
            self.state.saved_data.commit_the_rest();
        } else if self.state.matches.running_id().is_none() {
            self.state.saved_data.autosave(now);
        }
        self.state.saved_data.commit_long_lists();
        self.state.leave_hidden_viewpoints();
        self.state.entities.settle(now);
        self.replicator.publish(&self.state);
        while let Some(seat) = self.replicator.too_slow(&self.state.players) {
            self.remove(seat, CloseReason::TooSlow, "");
        }
        self.go_on_closing();
    }

    /// Entities go last, since there may be more of them than the set holds.
    pub fn note_working_set(&self, set: &mut WorkingSet) {
        set.add_capacity(self.arrivals.as_slices().0, self.arrivals.capacity());
        self.state.players.note_working_set(set);
        self.replicator.note_working_set(set);
        self.state.entities.note_working_set(set);
    }

    /// A line as the game is to see it. One for a team that its speaker has since left is `None`.
    pub fn address_chat(&self, Speech { seat, text, team }: Speech) -> Option<Chat> {
        let speaker = self.state.players.get(seat)?;
        let audience = match team {
            Some(team) => (speaker.team() == Some(team)).then_some(Audience::Team(team))?,
            None if speaker.is_spectator() => Audience::Spectators,
            None => Audience::Everyone,
        };
        Some(Chat {
            seat,
            text,
            audience,
        })
    }

    fn handle_requests(&mut self, seat: SeatId, at: Time) -> Result<(), CloseReason> {
        let is_spectator = self.state.players.is_spectator(seat);
        while let Some(request) = self.replicator.poll_request(&self.state, seat, at)? {
            match request {
                Request::Command(command) if is_spectator => {
                    let reason = "a spectator cannot act";
                    self.replicator.refuse(command.origin, reason);
                }
                Request::Command(command) => self.arrivals.push_back(Arrival::Command(command)),
                Request::Chat(text, team) => {
                    self.chat.push_back(Speech { seat, text, team });
                }
                Request::ChooseTeam(team) => {
                    self.arrivals.push_back(Arrival::TeamChoice(seat, team));
                }
                // A player who could choose their viewpoint could look anywhere.
                Request::Follow(_) if !is_spectator => {}
                Request::Follow(viewpoint) => {
                    if let Some(spectator) = self.state.players.get_mut(seat) {
                        spectator.choose_viewpoint(viewpoint);
                    }
                }
                Request::Loaded => {
                    if self.state.players.set_loaded(seat) {
                        self.arrivals.push_back(Arrival::Loaded(seat));
                    }
                }
            }
        }
        Ok(())
    }

    /// Does nothing if no match is running.
    fn end_match(&mut self, ending: MatchEnding, details: MatchResult) {
        if let Some((result, duration)) = self.state.end_match(ending, details) {
            self.outputs.push_back(Output::Result {
                result: Box::new(result),
                duration,
                age: Duration::ZERO,
            });
        }
    }

    fn go_on_closing(&mut self) {
        let Some(closing) = self.state.lifecycle.closing() else {
            return;
        };
        // A named room's game is told these when it wakes.
        self.arrivals.retain(|arrival| {
            matches!(
                arrival,
                Arrival::Left(_) | Arrival::Data(_) | Arrival::Answer(..) | Arrival::Woke(_)
            )
        });
        self.chat.clear();
        let has_name = self.state.options.key.is_some();
        let is_settled = self.state.matches.all_saved()
            && self.has_told_everyone()
            && (!has_name || self.state.matches.unconfirmed().next().is_none());
        if !is_settled && self.state.now() < closing.deadline {
            return;
        }
        let reason = closing.reason;
        let detail = closing.detail.clone();
        let seats: Vec<_> = self
            .state
            .players
            .iter()
            .map(|player| player.seat)
            .collect();
        for seat in seats {
            self.remove(seat, reason, &detail);
        }
        self.outputs.push_back(Output::Closed);
        self.state.lifecycle.finish_closing();
    }

    fn has_told_everyone(&self) -> bool {
        let connected = self
            .state
            .players
            .iter()
            .filter(|player| player.is_connected());
        connected
            .filter_map(|player| self.replicator.peer(player.seat))
            .all(|peer| peer.is_up_to_date())
    }
}

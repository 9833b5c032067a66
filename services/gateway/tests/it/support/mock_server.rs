//! A game server that keeps rooms and seats as game_server.proto says, runs no game, and fails on
//! request.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use tickwire_gateway::Gateway;
use tickwire_proto::{
    game_server_server::{GameServer, GameServerServer},
    gateway_client::GatewayClient,
    reserve_seats_response::Outcome,
    *,
};
use tokio::{net::TcpListener, sync::watch};
use tokio_util::sync::{CancellationToken, DropGuard};
use tonic::{
    Request, Response, Status,
    transport::{Channel, Server, server::TcpIncoming},
};

use super::{CLUSTER_SECRET, Client, Reply, until};

pub fn cluster_call<T>(message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.metadata_mut().insert(
        "authorization",
        format!("Bearer {CLUSTER_SECRET}").parse().unwrap(),
    );
    request
}

/// Dropping it kills the server.
pub struct MockServer {
    pub id: String,
    shared: Shared,
    _alive: DropGuard,
}

#[derive(Clone)]
struct Shared {
    state: Arc<Mutex<State>>,
    is_frozen: watch::Sender<bool>,
}

pub struct State {
    /// Its counts and rooms are filled in as it is sent.
    pub heartbeat: HeartbeatRequest,
    pub rooms: BTreeMap<String, Room>,
    /// What each removed player was told.
    pub removals: Vec<(String, Closed)>,
    /// The request id and a description of each call that changes something.
    pub calls: Vec<(String, String)>,
    /// This many reservations are made, and then answered with an error.
    pub replies_to_lose: u32,
    /// Calls that have arrived and are not yet answered.
    pub waiting_calls: u32,
    /// While this is set, no seat settles.
    pub has_unstored_commits: bool,
    /// While this is set, the probes of gateways fail.
    pub is_behind_firewall: bool,
    /// What its rooms have been told of their players' data.
    pub data_updates: Vec<StoredData>,
    /// The claims that the game has refused.
    refused: Vec<SeatClaim>,
    started: Instant,
    gateway: GatewayClient<Channel>,
}

#[derive(Default)]
pub struct Room {
    pub summary: RoomSummary,
    pub seats: BTreeMap<String, Seat>,
}

#[derive(Default)]
pub struct Seat {
    admission: u64,
    pub ticket_serial: u64,
    pub rating: f32,
}

impl MockServer {
    pub async fn start(
        gateway: &Gateway,
        max_players: u32,
        modes: impl Into<Vec<ModeOffer>>,
    ) -> Self {
        Self::announce(
            gateway,
            HeartbeatRequest {
                max_players,
                modes: modes.into(),
                ..Default::default()
            },
        )
        .await
    }

    /// Returns once the gateway knows it.
    pub async fn announce(gateway: &Gateway, heartbeat: HeartbeatRequest) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let id = uuid::Uuid::new_v4().to_string();
        let heartbeat = HeartbeatRequest {
            server_id: id.clone(),
            grpc_url: format!("http://{}", listener.local_addr().unwrap()),
            public_url: format!("wss://{id}.test"),
            cert_sha256: "ab".repeat(32),
            state: ServerState::Ready.into(),
            ..heartbeat
        };
        let (rooms, removals, calls, replies_to_lose, waiting_calls, refused) = Default::default();
        let state = State {
            heartbeat,
            rooms,
            removals,
            calls,
            replies_to_lose,
            waiting_calls,
            refused,
            has_unstored_commits: false,
            is_behind_firewall: false,
            data_updates: Vec::new(),
            started: Instant::now(),
            gateway: connect(gateway),
        };
        let shared = Shared {
            state: Arc::new(Mutex::new(state)),
            is_frozen: watch::Sender::new(false),
        };

        let alive = CancellationToken::new();
        let service = Server::builder().add_service(GameServerServer::new(shared.clone()));
        let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
        tokio::spawn(
            service.serve_with_incoming_shutdown(incoming, alive.clone().cancelled_owned()),
        );
        tokio::spawn(
            alive
                .clone()
                .run_until_cancelled_owned(shared.clone().beat()),
        );
        let server = Self {
            id,
            shared,
            _alive: alive.drop_guard(),
        };
        server.await_known(gateway, "ready").await;
        server
    }

    pub async fn await_known(&self, gateway: &Gateway, state: &str) {
        let is_listed = async || {
            let servers = Client::admin(gateway).get("/admin/v1/servers").await.ok();
            servers["servers"]
                .as_array()
                .unwrap()
                .iter()
                .any(|row| row["id"] == self.id && row["state"] == state)
        };
        until("the gateway lists the server", is_listed).await;
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.shared.lock()
    }

    pub fn gateway(&self) -> GatewayClient<Channel> {
        self.state().gateway.clone()
    }

    /// While frozen it sends no heartbeats, and calls wait.
    pub fn freeze(&self, is_frozen: bool) {
        self.shared.is_frozen.send_replace(is_frozen);
    }

    pub fn seats(&self) -> usize {
        self.state()
            .rooms
            .values()
            .map(|room| room.seats.len())
            .sum()
    }

    pub fn hosts(&self, admitted: &Reply) -> bool {
        admitted["url"] == self.state().heartbeat.public_url
    }

    pub async fn redeem(
        &self,
        ticket: &str,
        attempt: u64,
    ) -> Result<RedeemTicketResponse, tonic::Code> {
        self.redeem_as(ticket, attempt, "").await
    }

    async fn redeem_as(
        &self,
        ticket: &str,
        attempt: u64,
        name: &str,
    ) -> Result<RedeemTicketResponse, tonic::Code> {
        let request = RedeemTicketRequest {
            server_id: self.id.clone(),
            ticket: ticket.into(),
            attempt,
            name: name.into(),
        };
        let redeemed = self.gateway().redeem_ticket(cluster_call(request)).await;
        redeemed
            .map(Response::into_inner)
            .map_err(|status| status.code())
    }

    /// Redeems the ticket and takes the seat, as a player's Hello would.
    pub async fn connect(&self, admitted: &Reply) -> RedeemTicketResponse {
        self.connect_as(admitted, "").await
    }

    pub async fn connect_as(&self, admitted: &Reply, name: &str) -> RedeemTicketResponse {
        let redeemed = self
            .redeem_as(admitted.text("ticket"), rand::random(), name)
            .await
            .unwrap();
        let mut state = self.state();
        let seat = state
            .rooms
            .get_mut(&redeemed.room_id)
            .unwrap()
            .seats
            .get_mut(&redeemed.player_id)
            .unwrap();
        assert!(
            seat.admission == redeemed.admission && seat.ticket_serial < redeemed.ticket_serial
        );
        seat.ticket_serial = redeemed.ticket_serial;
        redeemed
    }

    /// Frees the player's seat, as a game that will not admit them does.
    pub fn refuse(&self, admitted: &RedeemTicketResponse) {
        let claim = SeatClaim {
            player_id: admitted.player_id.clone(),
            admission: admitted.admission,
        };
        let mut state = self.state();
        assert!(state.free(
            &claim,
            Closed {
                reason: CloseReason::Refused.into(),
                ..Default::default()
            }
        ));
        state.refused.push(claim);
    }

    /// Why each of this player's seats was freed.
    pub fn removals_of(&self, player: &Client) -> Vec<CloseReason> {
        self.state()
            .removals
            .iter()
            .filter(|(id, _)| id == player.id())
            .map(|(_, told)| told.reason())
            .collect()
    }

    pub async fn submit(&self, result: MatchResult) {
        self.gateway()
            .submit_result(cluster_call(SubmitResultRequest {
                result: Some(result),
            }))
            .await
            .unwrap();
    }

    pub fn leave(&self, player: &Client) {
        let claim = SeatClaim {
            player_id: player.id().into(),
            admission: u64::MAX,
        };
        assert!(
            self.state().free(&claim, Closed::default()),
            "the player has no seat here"
        );
    }
}

fn connect(gateway: &Gateway) -> GatewayClient<Channel> {
    GatewayClient::new(
        Channel::from_shared(gateway.grpc_url())
            .unwrap()
            .connect_lazy(),
    )
}

impl Room {
    fn summary(&self) -> RoomSummary {
        let players = self
            .seats
            .values()
            .filter(|seat| seat.ticket_serial > 0)
            .count() as u32;
        let rating =
            self.seats.values().map(|seat| seat.rating).sum::<f32>() / self.seats.len() as f32;
        RoomSummary {
            players,
            reserved: self.seats.len() as u32 - players,
            rating,
            ..self.summary.clone()
        }
    }

    fn is_open(&self) -> bool {
        !self.summary.private
            && !self.summary.locked
            && (self.seats.len() as u32) < self.summary.max_players
    }

    fn claims(&self) -> Vec<SeatClaim> {
        self.seats
            .iter()
            .map(|(id, seat)| SeatClaim {
                player_id: id.clone(),
                admission: seat.admission,
            })
            .collect()
    }
}

impl State {
    fn uptime_ms(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }

    fn reserve(&mut self, request: ReserveSeatsRequest) -> Result<RoomSummary, SeatRefusal> {
        if request.server_id != self.heartbeat.server_id {
            return Err(SeatRefusal::ServerUnavailable);
        }
        let seats: usize = self.rooms.values().map(|room| room.seats.len()).sum();
        if (1..self.uptime_ms()).contains(&request.not_after_uptime_ms) {
            return Err(SeatRefusal::Overdue);
        } else if self.heartbeat.state() == ServerState::Draining {
            return Err(SeatRefusal::ServerUnavailable);
        } else if seats + request.seats.len() > self.heartbeat.max_players as usize {
            return Err(SeatRefusal::ServerFull);
        }
        if let Some(NewRoom {
            mode,
            code,
            private,
        }) = request.open
        {
            let max_players = self
                .heartbeat
                .modes
                .iter()
                .find(|offer| offer.name == mode)
                .unwrap()
                .max_players;
            let (id, state) = (request.room_id.clone(), RoomState::Lobby.into());
            let summary = RoomSummary {
                id,
                mode,
                code,
                private,
                max_players,
                state,
                ..Default::default()
            };
            self.rooms.entry(request.room_id.clone()).or_insert(Room {
                summary,
                ..Room::default()
            });
        }
        let room = self
            .rooms
            .get_mut(&request.room_id)
            .ok_or(SeatRefusal::NoRoom)?;
        let claims: Vec<_> = request
            .seats
            .into_iter()
            .map(|seat| (seat.claim.unwrap(), seat.rating))
            .collect();
        let newcomers = claims
            .iter()
            .filter(|(claim, _)| !room.seats.contains_key(&claim.player_id))
            .count();
        if room.summary.locked {
            return Err(SeatRefusal::RoomLocked);
        } else if room.seats.len() + newcomers > room.summary.max_players as usize {
            return Err(SeatRefusal::RoomFull);
        }
        for (claim, rating) in claims {
            room.seats.insert(
                claim.player_id,
                Seat {
                    admission: claim.admission,
                    ticket_serial: 0,
                    rating,
                },
            );
        }
        Ok(room.summary())
    }

    fn free(&mut self, claim: &SeatClaim, closed: Closed) -> bool {
        let id = &claim.player_id;
        let holds = |room: &&mut Room| {
            room.seats
                .get(id)
                .is_some_and(|seat| seat.admission <= claim.admission)
        };
        let Some(room) = self.rooms.values_mut().find(holds) else {
            return false;
        };
        self.heartbeat.departures.push(Departure {
            player_id: id.clone(),
            room_id: room.summary.id.clone(),
            admission: room.seats.remove(id).unwrap().admission,
            reason: closed
                .reason()
                .as_str_name()
                .trim_start_matches("CLOSE_REASON_")
                .to_lowercase(),
            at_unix_ms: jiff::Timestamp::now().as_millisecond(),
            seat_freed: true,
            ..Default::default()
        });
        self.removals.push((id.clone(), closed));
        self.rooms.retain(|_, room| !room.seats.is_empty());
        true
    }

    fn next_heartbeat(&mut self) -> HeartbeatRequest {
        self.heartbeat.sequence += 1;
        HeartbeatRequest {
            uptime_ms: self.uptime_ms(),
            rooms: self.rooms.len() as u32,
            players: self.rooms.values().map(|room| room.summary().players).sum(),
            reserved: self
                .rooms
                .values()
                .map(|room| room.summary().reserved)
                .sum(),
            open_rooms: self
                .rooms
                .values()
                .filter(|room| room.is_open())
                .map(Room::summary)
                .collect(),
            ..self.heartbeat.clone()
        }
    }

    fn all_seats(&self) -> SyncSeatsRequest {
        let seats = |room: &Room| {
            let RoomSummary { id, mode, code, .. } = room.summary.clone();
            RoomSeats {
                room_id: id,
                mode,
                code,
                seats: room.claims(),
                ..Default::default()
            }
        };
        SyncSeatsRequest {
            server_id: self.heartbeat.server_id.clone(),
            rooms: self.rooms.values().map(seats).collect(),
        }
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    async fn thawed(&self) {
        self.is_frozen
            .subscribe()
            .wait_for(|is_frozen| !is_frozen)
            .await
            .unwrap();
    }

    async fn beat(self) {
        loop {
            self.thawed().await;
            let _ = self.beat_once().await;
            tokio::time::sleep(Duration::from_millis(300)).await;
        }
    }

    async fn beat_once(&self) -> Result<(), Status> {
        let mut gateway = self.lock().gateway.clone();
        let heartbeat = self.lock().next_heartbeat();
        let reported = heartbeat.departures.len();
        let answer = gateway
            .heartbeat(cluster_call(heartbeat))
            .await?
            .into_inner();
        self.lock().heartbeat.departures.drain(..reported);
        if answer.sync_seats {
            let seats = self.lock().all_seats();
            for claim in gateway
                .sync_seats(cluster_call(seats))
                .await?
                .into_inner()
                .evict
            {
                self.lock().free(
                    &claim,
                    Closed {
                        reason: CloseReason::Replaced.into(),
                        detail: String::new(),
                        ..Default::default()
                    },
                );
            }
        }
        Ok(())
    }

    /// Runs to its end even if the caller has given up, as a process that wakes to a waiting
    /// request does.
    async fn answer<Q: Send + 'static, R: Send + 'static>(
        &self,
        request: Request<Q>,
        handle: fn(&mut State, Q, String) -> Result<R, Status>,
    ) -> Answer<R> {
        assert_eq!(
            request.metadata().get("authorization").unwrap(),
            &format!("Bearer {CLUSTER_SECRET}")
        );
        assert!(request.metadata().contains_key("grpc-timeout"));
        let id = request
            .metadata()
            .get("x-request-id")
            .unwrap()
            .to_str()
            .unwrap()
            .to_owned();
        let shared = self.clone();
        let work = tokio::spawn(async move {
            shared.lock().waiting_calls += 1;
            shared.thawed().await;
            shared.lock().waiting_calls -= 1;
            handle(&mut shared.lock(), request.into_inner(), id)
        });
        work.await.unwrap().map(Response::new)
    }
}

type Answer<T> = Result<Response<T>, Status>;

fn no_room() -> Status {
    Status::not_found("no such room")
}

#[tonic::async_trait]
impl GameServer for Shared {
    async fn reserve_seats(
        &self,
        request: Request<ReserveSeatsRequest>,
    ) -> Answer<ReserveSeatsResponse> {
        self.answer(request, |state, request, id| {
            state.calls.push((id, "reserve".into()));
            let outcome = state
                .reserve(request)
                .map_or_else(|refusal| Outcome::Refusal(refusal.into()), Outcome::Room);
            if state.replies_to_lose > 0 {
                state.replies_to_lose -= 1;
                return Err(Status::unavailable("the reply was lost"));
            }
            Ok(ReserveSeatsResponse {
                outcome: Some(outcome),
                ..Default::default()
            })
        })
        .await
    }

    async fn renew_seat(&self, request: Request<RenewSeatRequest>) -> Answer<RenewSeatResponse> {
        self.answer(request, |state, request, _| {
            // It may have been given the port of another test's dead server.
            if request.server_id != state.heartbeat.server_id {
                return Err(Status::unavailable("that server has gone"));
            }
            let (room, claim) = (state.rooms.get(&request.room_id), request.claim.unwrap());
            let seat = room.and_then(|room| room.seats.get(&claim.player_id));
            Ok(RenewSeatResponse {
                seated: seat.is_some(),
                ticket_serial: seat.map_or(0, |seat| seat.ticket_serial),
                refused: state.refused.contains(&claim),
                in_match: room.is_some_and(|room| room.summary.state() == RoomState::Playing),
                team: None,
            })
        })
        .await
    }

    async fn release_seat(
        &self,
        request: Request<ReleaseSeatRequest>,
    ) -> Answer<ReleaseSeatResponse> {
        self.answer(request, |state, request, _| {
            Ok(ReleaseSeatResponse {
                was_seated: state.free(&request.claim.unwrap(), request.closed.unwrap()),
            })
        })
        .await
    }

    async fn settle_seat(&self, request: Request<SettleSeatRequest>) -> Answer<SettleSeatResponse> {
        self.answer(request, |state, _, _| {
            Ok(SettleSeatResponse {
                settled: !state.has_unstored_commits,
            })
        })
        .await
    }

    async fn update_data(&self, request: Request<UpdateDataRequest>) -> Answer<UpdateDataResponse> {
        self.answer(request, |state, request, _| {
            state.data_updates.extend(request.data);
            Ok(UpdateDataResponse {})
        })
        .await
    }

    async fn list_rooms(&self, request: Request<ListRoomsRequest>) -> Answer<ListRoomsResponse> {
        self.answer(request, |state, request, _| {
            let is_wanted = |room: &&Room| {
                room.summary.id > request.after_room_id
                    && (request.mode.is_empty() || request.mode == room.summary.mode)
                    && (request.state == 0 || request.state == room.summary.state)
                    && (!request.open_only || room.is_open())
            };
            let rooms = state
                .rooms
                .values()
                .filter(is_wanted)
                .take(request.limit as usize);
            Ok(ListRoomsResponse {
                rooms: rooms.map(Room::summary).collect(),
            })
        })
        .await
    }

    async fn inspect_room(
        &self,
        request: Request<InspectRoomRequest>,
    ) -> Answer<InspectRoomResponse> {
        self.answer(request, |state, request, _| {
            let room = state.rooms.get(&request.room_id).ok_or_else(no_room)?;
            let seat = |claim| SeatDetail {
                claim: Some(claim),
                ping_ms: 31.0,
                ..Default::default()
            };
            let entity = EntityPosition {
                id: 7,
                x: 1.5,
                ..Default::default()
            };
            Ok(InspectRoomResponse {
                room: Some(room.summary()),
                seats: room.claims().into_iter().map(seat).collect(),
                entities: request
                    .with_entities
                    .then_some(entity)
                    .into_iter()
                    .collect(),
                // Over 4 MiB, as that of a map of 512 by 512 tiles can be.
                outline: request
                    .with_outline
                    .then(|| Polygon {
                        points: vec![0.5; 1_100_000],
                    })
                    .into_iter()
                    .collect(),
                ..Default::default()
            })
        })
        .await
    }

    async fn close_room(&self, request: Request<CloseRoomRequest>) -> Answer<CloseRoomResponse> {
        self.answer(request, |state, request, _| {
            for claim in state
                .rooms
                .get(&request.room_id)
                .ok_or_else(no_room)?
                .claims()
            {
                state.free(
                    &claim,
                    Closed {
                        reason: CloseReason::RoomClosed.into(),
                        detail: request.detail.clone(),
                        ..Default::default()
                    },
                );
            }
            Ok(CloseRoomResponse {})
        })
        .await
    }

    async fn adjust_room(&self, request: Request<AdjustRoomRequest>) -> Answer<AdjustRoomResponse> {
        self.answer(request, |state, request, id| {
            if !request.settings_json.contains("speed") {
                return Err(Status::invalid_argument("only the speed can change"));
            }
            state
                .calls
                .push((id, format!("adjust {}", request.settings_json)));
            Ok(AdjustRoomResponse {})
        })
        .await
    }

    async fn adjust_mode(&self, request: Request<AdjustModeRequest>) -> Answer<AdjustModeResponse> {
        self.answer(request, |state, request, id| {
            let json = request.settings.unwrap_or_default().settings_json;
            if !request.check_only {
                state.calls.push((id, format!("adjust mode {json}")));
            } else if !json.contains("speed") {
                return Err(Status::invalid_argument("only the speed can change"));
            }
            Ok(AdjustModeResponse {})
        })
        .await
    }

    async fn announce(&self, request: Request<AnnounceRequest>) -> Answer<AnnounceResponse> {
        self.answer(request, |state, request, id| {
            state.calls.push((id, format!("announce {}", request.text)));
            Ok(AnnounceResponse {})
        })
        .await
    }

    async fn restore_room(&self, _: Request<RestoreRoomRequest>) -> Answer<RestoreRoomResponse> {
        Err(Status::unimplemented("its modes make no checkpoints"))
    }

    async fn keep_room(&self, _: Request<KeepRoomRequest>) -> Answer<KeepRoomResponse> {
        Err(Status::unimplemented("its modes make no checkpoints"))
    }

    async fn start_move(&self, _: Request<StartMoveRequest>) -> Answer<StartMoveResponse> {
        Err(Status::unimplemented("its modes make no checkpoints"))
    }

    async fn identify(&self, _: Request<IdentifyRequest>) -> Answer<IdentifyResponse> {
        let state = self.lock();
        if state.is_behind_firewall {
            return Err(Status::unavailable("a firewall is in the way"));
        }
        let server_id = state.heartbeat.server_id.clone();
        Ok(Response::new(IdentifyResponse { server_id }))
    }

    async fn drain(&self, request: Request<DrainRequest>) -> Answer<DrainResponse> {
        self.answer(request, |state, _, _| {
            state.heartbeat.set_state(ServerState::Draining);
            Ok(DrainResponse {})
        })
        .await
    }
}

//! The gRPC service that gateways call.

use std::sync::Arc;
use std::time::Duration;

use tickwire_proto as proto;
use tickwire_proto::game_server_server::{GameServer, GameServerServer};
use tickwire_proto::reserve_seats_response::Outcome;
use tickwire_proto::transport::WrongSecretLog;
use tickwire_proto::{CloseReason, SeatRefusal, ServerState};
use tokio::sync::{mpsc, oneshot};
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Server;
use tonic::transport::server::Router;
use tonic::{Request, Response, Status};

use super::{Credential, REQUEST_ID};
use crate::shard::{Command, Reply, RoomCommand, closed};
use crate::state::{Phase, State};
use crate::tasks::Tasks;
use crate::{checkpoints, mode_settings};

const ROOMS_PER_PAGE: usize = 1000;
/// Less than a gateway waits for an answer.
const SETTLE_PATIENCE: Duration = Duration::from_secs(1);

type Answer<T> = Result<Response<T>, Status>;

/// The service behind the cluster secret, and gRPC's standard health service without it.
pub(crate) fn router(state: Arc<State>, credential: Credential, tasks: Tasks) -> Router {
    let parent = tracing::Span::current();
    let mut server = Server::builder().trace_fn(move |request| {
        let request_id = request
            .headers()
            .get(REQUEST_ID)
            .and_then(|id| id.to_str().ok());
        tracing::info_span!(parent: &parent, "grpc", method = request.uri().path(), request_id)
    });
    let wrong_secrets = WrongSecretLog::default();
    let authenticate = move |request: Request<()>| {
        if credential.is_in(request.metadata()) {
            Ok(request)
        } else {
            wrong_secrets.report(request.remote_addr());
            Err(Status::unauthenticated("wrong cluster secret"))
        }
    };
    let (_, health) = tonic_health::server::health_reporter();
    let service = GameServerServer::new(Service(state, tasks))
        .max_decoding_message_size(proto::GRPC_MESSAGE_BYTES_MAX);
    server
        .add_service(health)
        .add_service(InterceptedService::new(service, authenticate))
}

/// The tasks are for work that must outlast its call.
struct Service(Arc<State>, Tasks);

impl Service {
    /// Whether a call names a server that had this address before.
    fn is_another(&self, server_id: &str) -> bool {
        !server_id.is_empty() && server_id != self.0.id
    }

    async fn ask_room<T>(
        &self,
        room_id: String,
        command: impl FnOnce(Reply<T>) -> RoomCommand,
    ) -> Result<T, Status> {
        self.0
            .shards
            .ask_room(room_id, command)
            .await
            .ok_or_else(|| Status::not_found("there is no such room"))
    }
}

#[tonic::async_trait]
impl GameServer for Service {
    async fn reserve_seats(
        &self,
        call: Request<proto::ReserveSeatsRequest>,
    ) -> Answer<proto::ReserveSeatsResponse> {
        let request = call.into_inner();
        let is_named = |seat: &proto::Reservation| {
            seat.claim
                .as_ref()
                .is_some_and(|claim| !claim.player_id.is_empty())
        };
        if request.room_id.is_empty()
            || request.seats.is_empty()
            || !request.seats.iter().all(is_named)
        {
            return Err(Status::invalid_argument(
                "a reservation needs a room id, and a player for each seat",
            ));
        }
        let server_state = self.0.server_state();
        let opening = match &request.open {
            None => Err(SeatRefusal::NoRoom),
            Some(_) if server_state != ServerState::Ready => Err(SeatRefusal::ServerUnavailable),
            Some(room) => self
                .0
                .modes
                .iter()
                .find(|mode| mode.name() == room.mode)
                .ok_or(SeatRefusal::UnknownMode),
        };
        let room = request.room_id.clone();
        let claims = request.seats.iter().flat_map(|seat| &seat.claim);
        let players: Vec<_> = claims.map(|claim| claim.player_id.clone()).collect();
        let seats = players.len();
        let is_for_another = self.is_another(&request.server_id);
        let reserved = if is_for_another || server_state == ServerState::Draining {
            Err(SeatRefusal::ServerUnavailable)
        } else {
            self.0.shards.reserve(request, opening).await
        };
        tracing::debug!(room, seats, refusal = ?reserved.as_ref().err(), "asked for seats");
        if reserved.is_ok() {
            self.0.arrivals.await_players(players, self.0.clock.now());
        }
        let (outcome, teams) = match reserved {
            Ok(booked) => (Outcome::Room(booked.room), booked.teams),
            Err(refusal) => (Outcome::Refusal(refusal.into()), Default::default()),
        };
        Ok(Response::new(proto::ReserveSeatsResponse {
            outcome: Some(outcome),
            teams,
        }))
    }

    async fn renew_seat(
        &self,
        call: Request<proto::RenewSeatRequest>,
    ) -> Answer<proto::RenewSeatResponse> {
        let proto::RenewSeatRequest {
            room_id,
            claim,
            server_id,
        } = call.into_inner();
        if self.is_another(&server_id) {
            return Err(Status::unavailable("another server now has this address"));
        }
        let seat = self
            .ask_room(room_id, |reply| {
                RoomCommand::Renew(claim.unwrap_or_default(), reply)
            })
            .await;
        Ok(Response::new(seat.unwrap_or_default()))
    }

    async fn release_seat(
        &self,
        call: Request<proto::ReleaseSeatRequest>,
    ) -> Answer<proto::ReleaseSeatResponse> {
        let request = call.into_inner();
        let claim = request.claim.unwrap_or_default();
        let why = request.closed;
        let why = why.unwrap_or_else(|| closed(CloseReason::Left, ""));
        tracing::debug!(room = request.room_id, player = claim.player_id, reason = ?why.reason(), "releasing a seat");
        let was_seated = self
            .ask_room(request.room_id, |reply| {
                RoomCommand::Release(claim, why, reply)
            })
            .await?;
        Ok(Response::new(proto::ReleaseSeatResponse { was_seated }))
    }

    async fn settle_seat(
        &self,
        call: Request<proto::SettleSeatRequest>,
    ) -> Answer<proto::SettleSeatResponse> {
        let claim = call.into_inner().claim.unwrap_or_default();
        let settling = async {
            let (hold, mut holds) = mpsc::channel(1);
            let settle = move || Command::Settle(claim.clone(), hold.clone());
            self.0.shards.tell_all(settle).await;
            holds.recv().await;
            self.0.checkpoints.all_asleep().await;
            self.0.commits.queue.all_stored().await
        };
        let settled = tokio::time::timeout(SETTLE_PATIENCE, settling).await;
        Ok(Response::new(proto::SettleSeatResponse {
            settled: settled.unwrap_or(false),
        }))
    }

    async fn update_data(
        &self,
        call: Request<proto::UpdateDataRequest>,
    ) -> Answer<proto::UpdateDataResponse> {
        if let Some(data) = call.into_inner().data {
            let room_id = data.room_id.clone();
            let news = RoomCommand::Stored {
                verdicts: Vec::new(),
                data: vec![data],
            };
            self.0.shards.tell_room(room_id, news).await;
        }
        Ok(Response::new(proto::UpdateDataResponse {}))
    }

    async fn list_rooms(
        &self,
        call: Request<proto::ListRoomsRequest>,
    ) -> Answer<proto::ListRoomsResponse> {
        let mut request = call.into_inner();
        if !(1..=ROOMS_PER_PAGE as u32).contains(&request.limit) {
            request.limit = ROOMS_PER_PAGE as u32;
        }
        let mut rooms = self
            .0
            .shards
            .gather(|reply| Command::List(Box::new(request.clone()), reply))
            .await;
        rooms.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        rooms.truncate(request.limit as usize);
        Ok(Response::new(proto::ListRoomsResponse { rooms }))
    }

    async fn inspect_room(
        &self,
        call: Request<proto::InspectRoomRequest>,
    ) -> Answer<proto::InspectRoomResponse> {
        let request = Box::new(call.into_inner());
        self.ask_room(request.room_id.clone(), |reply| {
            RoomCommand::Inspect(request, reply)
        })
        .await
        .map(Response::new)
    }

    async fn close_room(
        &self,
        call: Request<proto::CloseRoomRequest>,
    ) -> Answer<proto::CloseRoomResponse> {
        let proto::CloseRoomRequest { room_id, detail } = call.into_inner();
        tracing::info!(room = room_id, "asked to close a room");
        self.ask_room(room_id, |done| RoomCommand::Close { detail, done })
            .await?;
        Ok(Response::new(proto::CloseRoomResponse {}))
    }

    async fn adjust_room(
        &self,
        call: Request<proto::AdjustRoomRequest>,
    ) -> Answer<proto::AdjustRoomResponse> {
        let proto::AdjustRoomRequest {
            room_id,
            settings_json,
        } = call.into_inner();
        let settings = mode_settings::parse(&settings_json).map_err(Status::invalid_argument)?;
        tracing::info!(room = room_id, "asked to adjust a room");
        let verdict = self
            .ask_room(room_id, |reply| RoomCommand::Adjust(settings, reply))
            .await?;
        verdict
            .map(|()| Response::new(proto::AdjustRoomResponse {}))
            .map_err(Status::invalid_argument)
    }

    async fn adjust_mode(
        &self,
        call: Request<proto::AdjustModeRequest>,
    ) -> Answer<proto::AdjustModeResponse> {
        let request = call.into_inner();
        let update = request.settings.unwrap_or_default();
        let mode = self.0.modes.iter().find(|mode| mode.name() == update.mode);
        let mode = mode.ok_or_else(|| Status::invalid_argument("this server lacks that mode"))?;
        if request.check_only {
            mode_settings::check(mode.clone(), &update.settings_json)
                .await
                .map_err(Status::invalid_argument)?;
        } else {
            self.0.mode_revisions.apply(update, &self.0.shards).await;
        }
        Ok(Response::new(proto::AdjustModeResponse {}))
    }

    async fn announce(
        &self,
        call: Request<proto::AnnounceRequest>,
    ) -> Answer<proto::AnnounceResponse> {
        let proto::AnnounceRequest { room_id, text } = call.into_inner();
        if room_id.is_empty() {
            self.0
                .shards
                .tell_all(|| Command::Announce(text.clone()))
                .await;
        } else {
            self.ask_room(room_id, |done| RoomCommand::Announce(text, done))
                .await?;
        }
        Ok(Response::new(proto::AnnounceResponse {}))
    }

    async fn restore_room(
        &self,
        call: Request<proto::RestoreRoomRequest>,
    ) -> Answer<proto::RestoreRoomResponse> {
        Ok(Response::new(
            checkpoints::restore(&self.0, call.into_inner()).await,
        ))
    }

    async fn keep_room(
        &self,
        call: Request<proto::KeepRoomRequest>,
    ) -> Answer<proto::KeepRoomResponse> {
        let epoch = self
            .ask_room(call.into_inner().room_id, RoomCommand::Keep)
            .await?;
        Ok(Response::new(proto::KeepRoomResponse { epoch }))
    }

    async fn start_move(
        &self,
        call: Request<proto::StartMoveRequest>,
    ) -> Answer<proto::StartMoveResponse> {
        let proto::StartMoveRequest { room_id, target } = call.into_inner();
        tracing::info!(room = room_id, "asked to move a room");
        let state = self.0.clone();
        let (reply, outcome) = oneshot::channel();
        self.1.spawn(async move {
            let _ = reply.send(checkpoints::move_room(&state, &room_id, target).await);
        });
        let outcome = outcome
            .await
            .map_err(|_| Status::unavailable("the server is stopping"))?;
        let refusal = outcome.err().unwrap_or_default();
        Ok(Response::new(proto::StartMoveResponse { refusal }))
    }

    async fn drain(&self, _: Request<proto::DrainRequest>) -> Answer<proto::DrainResponse> {
        tracing::info!("asked to drain");
        if let Some(file) = self.0.config.drained_file()
            && let Err(error) = tokio::fs::write(&file, "").await
        {
            // A server whose disk has failed is one that most needs draining.
            tracing::error!(file = %file.display(), %error, "cannot note the drain, so a restart will undo it");
        }
        self.0.advance_to(Phase::Draining);
        Ok(Response::new(proto::DrainResponse {}))
    }

    async fn identify(
        &self,
        _: Request<proto::IdentifyRequest>,
    ) -> Answer<proto::IdentifyResponse> {
        let server_id = self.0.id.clone();
        Ok(Response::new(proto::IdentifyResponse { server_id }))
    }
}

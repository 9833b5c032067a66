//! The service that game servers call.

use std::{sync::Arc, time::Duration};

use tickwire_proto::{
    HeartbeatRequest, HeartbeatResponse, IssueUdpTokenRequest, IssueUdpTokenResponse, RedeemTicketRequest,
    RedeemTicketResponse, SpendUdpTokenRequest, SpendUdpTokenResponse, SubmitResultRequest, SubmitResultResponse,
    SyncSeatsRequest, SyncSeatsResponse,
    gateway_server::{Gateway, GatewayServer},
    transport,
};
use tokio::{net::TcpListener, sync::Semaphore};
use tonic::{Request, Response, Status, service::interceptor::InterceptedService, transport::Server};

use crate::{
    admission,
    config::StartError,
    context::Context,
    fleet,
    problem::{Code, Problem, Result},
    request_id, results,
};

const KEEPALIVE: Duration = Duration::from_secs(20);

/// The future ends once the gateway is stopping and every call is answered.
pub fn serve(cx: Arc<Context>, listener: TcpListener) -> Result<impl Future<Output = ()>, StartError> {
    let mut server = Server::builder().http2_keepalive_interval(Some(KEEPALIVE));
    let files = cx.config.grpc_cert_file.as_ref().zip(cx.config.grpc_key_file.as_ref());
    let tls = files.map(|(cert_file, key_file)| transport::grpc_tls(cert_file, key_file)).transpose();
    let tls = tls.map_err(|error| {
        let setting = if error.is_in_key { "grpc_key_file" } else { "grpc_cert_file" };
        StartError::new(setting, error.to_string())
    })?;

    let secret = cx.config.cluster_secret.clone();
    let authorize = move |request: Request<()>| {
        let header = request.metadata().get("authorization").and_then(|value| value.to_str().ok());
        match header.and_then(|value| value.strip_prefix("Bearer ")) {
            Some(offered) if crate::crypto::is_secret(&secret, offered) => Ok(request),
            _ => Err(Status::unauthenticated("the cluster secret is missing or wrong")),
        }
    };
    let service =
        GatewayServer::new(Service::new(cx.clone())).max_decoding_message_size(tickwire_proto::GRPC_MESSAGE_BYTES_MAX);
    let (_, health) = tonic_health::server::health_reporter();
    let router = server.add_service(health).add_service(InterceptedService::new(service, authorize));
    Ok(async move {
        if let Err(error) = transport::serve_grpc(router, listener, tls, cx.stopping.cancelled()).await {
            tracing::error!(%error, "the gRPC server failed");
        }
    })
}

struct Service {
    cx: Arc<Context>,
    /// Results get a quarter of the database's connections, or the backlog after an outage would keep players out.
    result_turns: Arc<Semaphore>,
}

type Answer<T> = Result<Response<T>, Status>;

impl Service {
    fn new(cx: Arc<Context>) -> Self {
        Self { result_turns: Semaphore::new(cx.database.max_connections().div_ceil(4)).into(), cx }
    }

    /// Runs a handler under the caller's request id, and counts the call.
    async fn answer<Q, R, F: Future<Output = Result<R>>>(
        &self,
        method: &'static str,
        request: Request<Q>,
        handle: impl FnOnce(Q) -> F,
    ) -> Answer<R> {
        let metrics = &self.cx.metrics;
        let id = request_id::adopt(request.metadata().get(request_id::HEADER).and_then(|value| value.to_str().ok()));
        let handling = handle(request.into_inner());
        request_id::scope(id, async {
            let outcome = handling.await;
            metrics.grpc_requests.get_or_create(&[("method", method)]).inc();
            tracing::debug!(method, error = outcome.as_ref().err().map(ToString::to_string), "answered a gRPC call");
            // A ticket or token that is refused is an answer, not a fault.
            if outcome.as_ref().is_err_and(|problem| problem.code != Code::NotFound) {
                metrics.grpc_errors.get_or_create(&[("direction", "in"), ("method", method)]).inc();
            }
            Ok(Response::new(outcome?))
        })
        .await
    }
}

#[tonic::async_trait]
impl Gateway for Service {
    async fn heartbeat(&self, request: Request<HeartbeatRequest>) -> Answer<HeartbeatResponse> {
        let handle = |mut heartbeat: HeartbeatRequest| async {
            let departures = std::mem::take(&mut heartbeat.departures);
            let sync_seats = fleet::handle_heartbeat(&self.cx, heartbeat).await?;
            admission::handle_departures(&self.cx, departures).await?;
            Ok(HeartbeatResponse { sync_seats })
        };
        self.answer("heartbeat", request, handle).await
    }

    async fn sync_seats(&self, request: Request<SyncSeatsRequest>) -> Answer<SyncSeatsResponse> {
        let handle = |page| async { Ok(SyncSeatsResponse { evict: admission::sync_seats(&self.cx, page).await? }) };
        self.answer("sync_seats", request, handle).await
    }

    async fn redeem_ticket(&self, request: Request<RedeemTicketRequest>) -> Answer<RedeemTicketResponse> {
        self.answer("redeem_ticket", request, |request| admission::redeem_ticket(&self.cx, request)).await
    }

    async fn issue_udp_token(&self, request: Request<IssueUdpTokenRequest>) -> Answer<IssueUdpTokenResponse> {
        let handle = |request| async {
            Ok(IssueUdpTokenResponse { udp_token: Some(admission::issue_udp_token(&self.cx, request).await?) })
        };
        self.answer("issue_udp_token", request, handle).await
    }

    async fn spend_udp_token(&self, request: Request<SpendUdpTokenRequest>) -> Answer<SpendUdpTokenResponse> {
        let handle = |request| async {
            admission::spend_udp_token(&self.cx, request).await?;
            Ok(SpendUdpTokenResponse {})
        };
        self.answer("spend_udp_token", request, handle).await
    }

    async fn submit_result(&self, request: Request<SubmitResultRequest>) -> Answer<SubmitResultResponse> {
        let handle = |request: SubmitResultRequest| async {
            let turn = self.result_turns.clone().acquire_owned().await.map_err(Problem::internal)?;
            // Once begun, it runs on past the caller's deadline, so that a retry finds even a very large result stored.
            let (cx, result) = (self.cx.clone(), request.result.unwrap_or_default());
            let storing = async move {
                let _turn = turn;
                results::store(&cx, &result).await
            };
            tokio::spawn(request_id::scope(request_id::current(), storing)).await.map_err(Problem::internal)??;
            Ok(SubmitResultResponse {})
        };
        self.answer("submit_result", request, handle).await
    }
}

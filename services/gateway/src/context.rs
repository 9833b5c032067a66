//! What every request can reach.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::{
    accounts::{AccessTokens, Hasher, Providers},
    admission::Wakes,
    clock::Clock,
    config::{Config, StartError},
    crypto::Signer,
    database::Database,
    expiry::Expiry,
    fleet::Fleet,
    http::Capacity,
    limits::TokenGuesses,
    matchmaking::Matchmaker,
    metrics::Metrics,
    operations::{Disconnects, LiveSettings},
    outage::Outage,
    store::Store,
};

/// One gateway's connections and caches. Nothing here is the only copy of anything, so any number can run.
pub struct Context {
    pub config: Config,
    pub metrics: Arc<Metrics>,
    pub store: Store,
    pub database: Database,
    pub clock: Arc<Clock>,
    pub expiry: Expiry,
    pub capacity: Capacity,
    pub token_guesses: TokenGuesses,
    /// Keyed by the cluster secret, so that rotating the JWT secret leaves tickets and places alone.
    pub signer: Signer,
    pub access_tokens: AccessTokens,
    pub hasher: Hasher,
    pub providers: Providers,
    pub fleet: Fleet,
    pub matchmaker: Matchmaker,
    pub wakes: Wakes,
    pub settings: LiveSettings,
    pub disconnects: Disconnects,
    pub unlisted_proxy: Outage,
    pub crowded_address: Outage,
    /// Cancelled when the gateway starts to stop.
    pub stopping: CancellationToken,
}

impl Context {
    pub async fn open(config: Config) -> Result<Self, StartError> {
        let metrics = Arc::new(Metrics::new());
        let store = Store::open(&config, metrics.clone()).await?;
        let clock = Arc::new(Clock::open(&store).await.map_err(|problem| StartError::unusable("redis", problem))?);
        let database = Database::open(&config, metrics.clone()).await?;
        let expiry = Expiry::open(&database, config.refresh_token_lifetime).await;
        Ok(Self {
            expiry: expiry.map_err(|problem| StartError::unusable("database", problem))?,
            capacity: Capacity::new(&config),
            token_guesses: TokenGuesses::default(),
            signer: Signer::new(config.cluster_secret.expose()),
            access_tokens: AccessTokens::new(&config)?,
            hasher: Hasher::new(),
            providers: Providers::new(&config.identity_providers)?,
            fleet: Fleet::new(&config, metrics.clone(), clock.clone())?,
            matchmaker: Matchmaker::default(),
            wakes: Wakes::default(),
            settings: LiveSettings::default(),
            disconnects: Disconnects::default(),
            unlisted_proxy: Outage::default(),
            crowded_address: Outage::default(),
            stopping: CancellationToken::new(),
            store,
            database,
            clock,
            metrics,
            config,
        })
    }
}

//! Asks the studio's own service what the shop should charge, so that a sale needs no restart.

use tickwire_room::LoadError;

use super::Room;

#[cfg(feature = "price-service")]
#[derive(Clone)]
pub(super) struct PriceService {
    http: reqwest::Client,
    url: reqwest::Url,
}

#[cfg(feature = "price-service")]
impl PriceService {
    const DEADLINE: std::time::Duration = std::time::Duration::from_secs(5);

    pub fn new(url: &str) -> Result<Self, LoadError> {
        let url = reqwest::Url::parse(url).ok();
        let url = url.filter(|url| ["http", "https"].contains(&url.scheme()));
        Ok(Self {
            url: url.ok_or_else(|| LoadError::new("`price_url` must be an http or https URL"))?,
            http: reqwest::Client::builder().build()?,
        })
    }

    pub fn ask(&self, room: &mut Room) {
        let request = self.http.get(self.url.clone());
        let request = request.query(&[("mode", room.mode()), ("room", room.id())]);
        room.start_task("prices", Self::DEADLINE, async |_| {
            Ok(request.send().await?.error_for_status()?.json().await?)
        });
    }
}

#[cfg(not(feature = "price-service"))]
#[derive(Clone)]
pub(super) enum PriceService {}

#[cfg(not(feature = "price-service"))]
impl PriceService {
    pub fn new(_: &str) -> Result<Self, LoadError> {
        Err(LoadError::new(
            "`price_url` needs the feature `price-service`",
        ))
    }

    pub fn ask(&self, _: &mut Room) {
        match *self {}
    }
}

//! Says what is old enough to refuse or delete, in a way that one wrong clock cannot hurry.
//!
//! The database holds a date that is slewed towards the gateways' wall clocks, and never stepped.
//! Nothing counts as expired until that date nearly agrees. So after a long stop, things expire
//! late for a while.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use crate::{
    database::Database,
    metrics::Purpose,
    moment::Moment,
    problem::{Problem, Result},
};

/// How far the wall clock is believed beyond the slewed date. It covers the time between two slews.
const LEAD_MAX: Duration = Duration::from_mins(5);
/// Each gateway moves the date by at most this many seconds in a second.
const SLEW_RATE: u32 = 2;

pub struct Expiry(Mutex<Slewed>);

#[derive(Clone, Copy)]
struct Slewed {
    date: Moment,
    read_at: Instant,
}

impl Expiry {
    /// A database that has no slewed date starts from its last use of a login, which
    /// `login_lifetime` reveals.
    pub async fn open(database: &Database, login_lifetime: Duration) -> Result<Self> {
        let select = sqlx::query("SELECT MAX(expires_at) FROM logins");
        let latest: Option<(Option<Moment>,)> = database.row(Purpose::Upkeep, select).await?;
        let last_used_at = latest.and_then(|(expires_at,)| Some(expires_at? - login_lifetime));
        let first = last_used_at.unwrap_or_else(Moment::now).min(Moment::now());
        let update = sqlx::query("UPDATE settings SET slewed_date = $1 WHERE slewed_date IS NULL");
        database
            .execute(Purpose::Upkeep, update.bind(first))
            .await?;

        let expiry = Self(Mutex::new(Slewed {
            date: first,
            read_at: Instant::now(),
        }));
        expiry.slew(database).await?;
        Ok(expiry)
    }

    pub async fn slew(&self, database: &Database) -> Result<()> {
        let reach = crate::lock(&self.0).read_at.elapsed() * SLEW_RATE;
        let update = sqlx::query(
            "UPDATE settings SET slewed_date = CASE
                 WHEN $1 > slewed_date + $2 THEN slewed_date + $2
                 WHEN $1 < slewed_date - $2 THEN slewed_date - $2
                 ELSE $1
             END RETURNING slewed_date",
        );
        let update = update.bind(Moment::now()).bind(reach.as_micros() as i64);
        let row = database.row(Purpose::Upkeep, update).await?;
        let (date,) = row.ok_or_else(|| Problem::internal("the table of settings is empty"))?;
        *crate::lock(&self.0) = Slewed {
            date,
            read_at: Instant::now(),
        };
        Ok(())
    }

    /// A date that has surely passed.
    pub fn passed(&self) -> Moment {
        Moment::now().min(crate::lock(&self.0).date + LEAD_MAX)
    }

    /// When something made now ends, however far behind this gateway's clock is.
    pub fn after(&self, lifetime: Duration) -> Moment {
        Moment::now().max(crate::lock(&self.0).date) + lifetime
    }
}

//! Admins with names, roles and tokens of their own.

use serde::Serialize;
use sqlx::FromRow;
use utoipa::ToSchema;

use super::{ADMIN_READ_TOKEN, ADMIN_TOKEN, Role};
use crate::{
    crypto,
    database::Database,
    metrics::Purpose,
    moment::Moment,
    page::{Page, Paging},
    problem::{Code, Result, check_text},
    text,
};

/// Starts each token, so that any other costs no query, and a scanner for secrets can find one.
const TOKEN_PREFIX: &str = "tickwire_admin_";

/// An admin who has, or had, a token of their own.
#[derive(Serialize, ToSchema, FromRow)]
pub struct NamedAdmin {
    pub id: String,
    pub name: String,
    #[sqlx(try_from = "String")]
    pub role: Role,
    created_at: Moment,
    /// `null` while the token works.
    pub revoked_at: Option<Moment>,
}

/// An admin and their token, which is never shown again.
#[derive(Serialize, ToSchema)]
pub struct NewAdmin {
    pub id: String,
    pub name: String,
    role: Role,
    token: String,
}

impl NewAdmin {
    pub fn new(typed_name: &str, role: Role) -> Result<Self> {
        let name = text::clean(typed_name);
        check_text("name", &name, 1, 64)?;
        if [ADMIN_TOKEN, ADMIN_READ_TOKEN].contains(&&*text::fold(&name)) {
            return Err(Code::NameTaken.because("that name stands for a configured token"));
        }
        Ok(Self {
            id: uuid::Uuid::now_v7().to_string(),
            name,
            role,
            token: format!(
                "{TOKEN_PREFIX}{}{}",
                crypto::random_hex(),
                crypto::random_hex()
            ),
        })
    }

    pub async fn insert(&self, database: &Database) -> Result<()> {
        let insert = sqlx::query(
            "INSERT INTO admins (id, name, role, token_hash, created_at) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT DO NOTHING",
        );
        let insert = insert
            .bind(&self.id)
            .bind(&self.name)
            .bind(self.role.name())
            .bind(token_hash(&self.token))
            .bind(Moment::now());
        match database.execute(Purpose::Admin, insert).await? {
            0 => Err(Code::NameTaken.because("an admin has that name; revoke them first")),
            _ => Ok(()),
        }
    }
}

fn token_hash(token: &str) -> String {
    crypto::hash(&["admin token", token])
}

/// It is read for every call, so that a revoked token stops working on every gateway at once.
pub(super) async fn find_by_token(database: &Database, token: &str) -> Result<Option<NamedAdmin>> {
    if !token.starts_with(TOKEN_PREFIX) {
        return Ok(None);
    }
    let select = sqlx::query(
        "SELECT id, name, role, created_at, revoked_at FROM admins WHERE token_hash = $1 AND revoked_at IS NULL",
    );
    database
        .row(Purpose::Admin, select.bind(token_hash(token)))
        .await
}

pub async fn find(database: &Database, id: &str) -> Result<Option<NamedAdmin>> {
    let select =
        sqlx::query("SELECT id, name, role, created_at, revoked_at FROM admins WHERE id = $1");
    database.row(Purpose::Admin, select.bind(id)).await
}

/// Newest first, revoked ones too.
pub async fn list(database: &Database, paging: &Paging) -> Result<Page<NamedAdmin>> {
    let select = sqlx::query(
        "SELECT id, name, role, created_at, revoked_at FROM admins WHERE id < $1 ORDER BY id DESC LIMIT $2",
    );
    let select = select.bind(paging.before()).bind(paging.rows_to_read());
    let admins = database.rows(Purpose::Admin, select).await?;
    Ok(paging.cut(admins, |admin: &NamedAdmin| admin.id.clone()))
}

pub async fn revoke(database: &Database, id: &str) -> Result<()> {
    let update =
        sqlx::query("UPDATE admins SET revoked_at = $2 WHERE id = $1 AND revoked_at IS NULL");
    database
        .execute(Purpose::Admin, update.bind(id).bind(Moment::now()))
        .await
        .map(drop)
}

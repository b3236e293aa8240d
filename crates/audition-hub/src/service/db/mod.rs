//! One way to run SQL on SQLite and on PostgreSQL.
//!
//! Statements are written once, with `$1` for parameters. Writes go in batches that are atomic and take turns,
//! as SQLite's do by nature, so a condition in a statement cannot be raced on either database.

mod migrate;
mod postgres;
mod sqlite;
mod value;

use std::path::PathBuf;

use graphile_worker::tokio_postgres::TokioPostgresDatabase;
pub use migrate::MIGRATIONS;
pub(crate) use value::{Row, Value};

use super::Result;

/// Where the hub's data is. A URL may hold a password, so there is no `Debug`.
#[derive(Clone)]
pub enum Location {
    /// The folder that holds `hub.sqlite`.
    Sqlite(PathBuf),
    Postgres(String),
}

#[derive(Clone)]
pub(crate) enum Db {
    Sqlite(sqlite::Pool),
    Postgres(Box<TokioPostgresDatabase>),
}

pub(crate) struct Statement {
    pub sql: String,
    /// `None` for a script of several statements.
    pub values: Option<Vec<Value>>,
}

/// A statement and its parameters.
macro_rules! sql {
    ($sql:expr $(, $value:expr)* $(,)?) => {
        $crate::service::db::Statement {
            sql: String::from($sql),
            values: Some(vec![$($crate::service::db::Value::from($value)),*]),
        }
    };
}
pub(crate) use sql;

impl Db {
    pub fn open(location: &Location) -> Result<Self> {
        Ok(match location {
            Location::Sqlite(folder) => Self::Sqlite(sqlite::Pool::open(folder)?),
            Location::Postgres(url) => Self::Postgres(Box::new(postgres::open(url)?)),
        })
    }

    pub async fn read(&self, statement: Statement) -> Result<Vec<Row>> {
        match self {
            Self::Sqlite(pool) => pool.read(statement).await,
            Self::Postgres(database) => postgres::read(database.pool(), statement).await,
        }
    }

    pub async fn first(&self, statement: Statement) -> Result<Option<Row>> {
        Ok(self.read(statement).await?.into_iter().next())
    }

    /// Runs all of them or none, and gives the rows of the first that returned any.
    pub async fn write(&self, batch: Vec<Statement>) -> Result<Vec<Row>> {
        match self {
            Self::Sqlite(pool) => pool.write(batch).await,
            Self::Postgres(database) => postgres::write(database.pool(), batch).await,
        }
    }
}

//! PostgreSQL, through the pool that graphile_worker uses too.

use std::time::Duration;

use deadpool_postgres::{GenericClient, Object, Pool};
use graphile_worker::tokio_postgres::TokioPostgresDatabase;
use tokio_postgres::types::{ToSql, Type};

use super::{Row, Statement, Value};
use crate::service::{HubError, Result};

const MOST_CONNECTIONS: usize = 10;
const PATIENCE: Duration = Duration::from_secs(10);
/// Writers take turns. One whose machine vanishes in the middle loses its turn.
const TAKE_TURN: &str = "SET LOCAL idle_in_transaction_session_timeout = '30s'; SELECT pg_advisory_xact_lock(7310583992195309941)";

pub(super) fn open(url: &str) -> Result<TokioPostgresDatabase> {
    let is_url = url.starts_with("postgres://") || url.starts_with("postgresql://");
    // The URL is not repeated, as it may hold a password.
    let config = url.parse::<tokio_postgres::Config>().ok().filter(|_| is_url);
    let mut config = config.ok_or_else(|| {
        HubError::invalid("the database's address is like postgres://USER:PASSWORD@HOST/NAME")
    })?;
    config.connect_timeout(PATIENCE).keepalives_idle(3 * PATIENCE).tcp_user_timeout(6 * PATIENCE);
    TokioPostgresDatabase::from_config(config, MOST_CONNECTIONS).map_err(HubError::database)
}

pub(super) async fn read(pool: &Pool, statement: Statement) -> Result<Vec<Row>> {
    run(&connection(pool).await?, &statement).await.map_err(HubError::database)
}

pub(super) async fn write(pool: &Pool, batch: Vec<Statement>) -> Result<Vec<Row>> {
    let mut connection = connection(pool).await?;
    let all = async {
        let (transaction, mut first) = (connection.transaction().await?, Vec::new());
        transaction.batch_execute(TAKE_TURN).await?;
        for statement in &batch {
            let rows = run(&transaction, statement).await?;
            if first.is_empty() {
                first = rows;
            }
        }
        transaction.commit().await.map(|()| first)
    };
    all.await.map_err(HubError::database)
}

async fn connection(pool: &Pool) -> Result<Object> {
    let waited = tokio::time::timeout(PATIENCE, pool.get()).await;
    waited.map_err(|_| HubError::Database("no connection in time".to_owned()))?.map_err(HubError::database)
}

async fn run(
    client: &impl GenericClient,
    statement: &Statement,
) -> std::result::Result<Vec<Row>, tokio_postgres::Error> {
    let Some(values) = &statement.values else {
        return client.batch_execute(&statement.sql).await.map(|()| Vec::new());
    };
    let (values, types): (Vec<_>, Vec<_>) = values.iter().map(typed).unzip();
    let prepared = client.prepare_typed_cached(&statement.sql, &types).await?;
    client.query(&prepared, &values).await?.iter().map(row).collect()
}

fn typed(value: &Value) -> (&(dyn ToSql + Sync), Type) {
    match value {
        Value::Integer(number) => (number, Type::INT8),
        Value::Text(text) => (text, Type::TEXT),
        Value::Bytes(bytes) => (bytes, Type::BYTEA),
    }
}

fn row(found: &tokio_postgres::Row) -> std::result::Result<Row, tokio_postgres::Error> {
    let values = found.columns().iter().enumerate().map(|(at, column)| match *column.type_() {
        Type::INT8 => found.try_get(at).map(Value::Integer),
        Type::BYTEA => found.try_get(at).map(Value::Bytes),
        _ => found.try_get(at).map(Value::Text),
    });
    values.collect::<std::result::Result<_, _>>().map(Row::new)
}

//! What the databases' protocols share. No I/O.

/// What to do about the bytes that have come.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Step {
    Wait,
    /// So many of them make a message, which gets this reply.
    Reply(usize, Vec<u8>),
    /// The same, and TLS follows.
    Upgrade(usize, Vec<u8>),
    /// The client has said goodbye, or speaks something else.
    End,
}

pub(super) trait Dialect: Send {
    fn greeting(&self) -> Vec<u8> {
        Vec::new()
    }
    fn step(&mut self, bytes: &[u8]) -> Step;
}

/// What an SQL statement gets from an empty database.
#[derive(Default)]
pub(super) struct Statement {
    /// Its first word, in capitals.
    pub verb: String,
    /// `None` if it is no query. One that reads no table, such as `SELECT 1`, has a row.
    pub rows: Option<usize>,
}

impl Statement {
    pub fn new(sql: &[u8]) -> Self {
        let sql = String::from_utf8_lossy(sql).to_ascii_uppercase();
        let code = sql
            .rsplit_once("*/")
            .filter(|_| sql.trim_start().starts_with("/*"))
            .map_or(&*sql, |(_, code)| code);
        let mut words = code.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty());
        let verb: String = words.next().unwrap_or_default().chars().take(16).collect();
        let is_query = ["SELECT", "WITH", "SHOW", "EXPLAIN", "DESCRIBE", "VALUES", "TABLE"].contains(&&*verb);
        Self { rows: is_query.then(|| usize::from(!words.any(|word| word == "FROM"))), verb }
    }
}

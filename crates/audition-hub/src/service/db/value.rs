//! The three types that the schema uses.

use crate::service::{HubError, Result};

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Vec<u8>),
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Integer(Some(number))
    }
}

impl From<Option<i64>> for Value {
    fn from(number: Option<i64>) -> Self {
        Self::Integer(number)
    }
}

impl From<bool> for Value {
    fn from(is_so: bool) -> Self {
        i64::from(is_so).into()
    }
}

impl From<Option<&str>> for Value {
    /// PostgreSQL stores no NUL, and a server must not be able to keep its report out with one.
    fn from(text: Option<&str>) -> Self {
        Self::Text(text.map(|text| text.replace('\0', "\u{fffd}")))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Some(text).into()
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<Vec<u8>> for Value {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes)
    }
}

/// Its columns are taken one by one, in order.
pub(crate) struct Row(std::vec::IntoIter<Value>);

impl Row {
    pub fn new(values: Vec<Value>) -> Self {
        Self(values.into_iter())
    }

    pub fn maybe_integer(&mut self) -> Result<Option<i64>> {
        match self.0.next() {
            Some(Value::Integer(number)) => Ok(number),
            _ => Err(unexpected("a number")),
        }
    }

    pub fn integer(&mut self) -> Result<i64> {
        self.maybe_integer()?.ok_or_else(|| unexpected("a number"))
    }

    pub fn maybe_text(&mut self) -> Result<Option<String>> {
        match self.0.next() {
            Some(Value::Text(text)) => Ok(text),
            // SQLite's NULL has no type.
            Some(Value::Integer(None)) => Ok(None),
            _ => Err(unexpected("text")),
        }
    }

    pub fn text(&mut self) -> Result<String> {
        self.maybe_text()?.ok_or_else(|| unexpected("text"))
    }

    /// A variant, by its name in JSON.
    pub fn word<T: serde::de::DeserializeOwned>(&mut self) -> Result<T> {
        serde_json::from_value(self.text()?.into()).map_err(HubError::database)
    }

    pub fn bytes(&mut self) -> Result<Vec<u8>> {
        match self.0.next() {
            Some(Value::Bytes(bytes)) => Ok(bytes),
            _ => Err(unexpected("bytes")),
        }
    }
}

fn unexpected(wanted: &str) -> HubError {
    HubError::Database(format!("a column does not hold {wanted}"))
}

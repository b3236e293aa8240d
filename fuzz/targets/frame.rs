//! A line of JSON-RPC from a server.
#![no_main]
#![allow(dead_code)]

#[path = "../../crates/audition-wire/src/decode.rs"]
mod decode;
#[path = "../../crates/audition-wire/src/error.rs"]
mod error;
#[path = "../../crates/audition-wire/src/limits.rs"]
mod limits;

use decode::{Decoded, decode};
use error::WireError;
use serde_json::{Value, json};

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

libfuzzer_sys::fuzz_target!(|line: &[u8]| {
    let decoded = decode(line).expect("a short line is within the limits");
    if let Ok(strict @ (Value::Array(_) | Value::Object(_))) = serde_json::from_slice(line)
        && depth(&strict) <= limits::DEPTH
    {
        assert!(matches!(&decoded, Decoded::Json(value) if *value == strict), "valid JSON is not changed");
    }
    if let Decoded::Json(value) | Decoded::Trailing(value) = decoded {
        assert!(depth(&value) <= limits::DEPTH);
        let said = WireError::refused(&value).to_string();
        assert!(!said.contains(char::is_control), "an error is safe to print: {said:?}");
        let stored = json!({ "calls": [{ "outcome": value }] }).to_string();
        serde_json::from_str::<Value>(&stored).expect("a recording that holds it opens");
    }
});

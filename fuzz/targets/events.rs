//! Server-sent events. The first byte is the size of the pieces in which the rest arrives.
#![no_main]
#![allow(dead_code)]

#[path = "../../crates/audition-wire/src/error.rs"]
mod error;
#[path = "../../crates/audition-wire/src/http/events.rs"]
mod events;
#[path = "../../crates/audition-wire/src/limits.rs"]
mod limits;

use error::WireError;
use events::Events;

/// The data of each event, as the HTML standard reads a whole stream.
fn standard(stream: &str) -> Vec<Vec<u8>> {
    let stream = stream.strip_prefix('\u{feff}').unwrap_or(stream).replace("\r\n", "\n").replace('\r', "\n");
    let (mut events, mut data) = (Vec::new(), Vec::new());
    for line in stream.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
        match line.split_once(':').unwrap_or((line, "")) {
            ("data", value) => data.push(value.strip_prefix(' ').unwrap_or(value)),
            _ if line.is_empty() => events.push(std::mem::take(&mut data).join("\n").into_bytes()),
            _ => {}
        }
    }
    events.retain(|data| !data.is_empty());
    events
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [size, stream @ ..] = input else { return };
    let read = |size: usize| {
        let mut reader = Events::default();
        let events: Vec<_> = stream.chunks(size).flat_map(|piece| reader.feed(piece).unwrap()).collect();
        (events, reader.last_id, reader.retry)
    };
    let whole = read(usize::MAX);
    assert_eq!(read(usize::from(*size % 16) + 1), whole, "the pieces make no difference");
    if let Ok(text) = str::from_utf8(stream) {
        let ours: Vec<_> = whole.0.into_iter().map(|event| event.data).collect();
        assert_eq!(ours, standard(text), "we are shown what a real client is");
    }
});

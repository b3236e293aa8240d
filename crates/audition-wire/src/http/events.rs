//! Reads server-sent events from pieces of any size.

use std::mem::{replace, take};
use std::time::Duration;

use crate::{WireError, limits};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Debug, Default, PartialEq)]
pub(super) struct Event {
    pub name: Vec<u8>,
    pub data: Vec<u8>,
}

impl Event {
    /// An event with no data only gives the stream an id to resume from.
    pub fn is_message(&self) -> bool {
        matches!(&self.name[..], b"" | b"message") && !self.data.is_empty()
    }
}

/// One stream, across the connections that carry it.
#[derive(Default)]
pub(super) struct Events {
    /// The id of the last whole event that had one.
    pub last_id: Option<Vec<u8>>,
    /// How long the server wants us to wait before we reconnect.
    pub retry: Option<Duration>,
    line: Vec<u8>,
    after_return: bool,
    has_begun: bool,
    event: Event,
    id: Option<Vec<u8>>,
}

impl Events {
    /// Forgets an event that its connection did not finish.
    pub fn reconnected(&mut self) {
        *self = Self { last_id: self.last_id.take(), retry: self.retry, ..Self::default() };
    }

    /// The events that `piece` completes.
    pub fn feed(&mut self, piece: &[u8]) -> Result<Vec<Event>, WireError> {
        let mut events = Vec::new();
        for part in piece.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')) {
            if take(&mut self.after_return) && part == b"\n" {
                continue;
            }
            self.line.extend_from_slice(part);
            if self.line.len() + self.event.data.len() > limits::LINE_BYTES {
                return Err(WireError::LineTooLong);
            }
            if let Some(ending) = self.line.pop_if(|byte| matches!(byte, b'\r' | b'\n')) {
                self.after_return = ending == b'\r';
                events.extend(self.end_line());
            }
        }
        Ok(events)
    }

    fn end_line(&mut self) -> Option<Event> {
        let line = take(&mut self.line);
        let is_first = !replace(&mut self.has_begun, true);
        let line = line.strip_prefix(BYTE_ORDER_MARK).filter(|_| is_first).unwrap_or(&line);
        if line.is_empty() {
            if let Some(id) = self.id.take() {
                self.last_id = (!id.is_empty()).then_some(id);
            }
            self.event.data.pop();
            return Some(take(&mut self.event)).filter(|event| !event.data.is_empty());
        }
        let mut halves = line.splitn(2, |&byte| byte == b':');
        let (field, value) = (halves.next()?, halves.next().unwrap_or_default());
        let value = value.strip_prefix(b" ").unwrap_or(value);
        match field {
            b"data" => self.event.data.extend(value.iter().chain(b"\n")),
            b"event" => self.event.name = value.iter().take(limits::EVENT_ID_BYTES).copied().collect(),
            b"id" if value.len() <= limits::EVENT_ID_BYTES => self.id = Some(value.to_vec()),
            b"retry" => self.retry = Some(Duration::from_millis(str::from_utf8(value).ok()?.parse().ok()?)),
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_byte_order_mark_is_dropped() {
        let events = Events::default().feed("\u{feff}data: a\n\u{feff}data: b\n\n".as_bytes()).unwrap();
        assert_eq!(events, [Event { name: Vec::new(), data: b"a".into() }]);
    }

    #[test]
    fn every_line_ending_and_every_cut_gives_the_same_events() {
        for ending in ["\n", "\r\n", "\r"] {
            let text = "\u{feff}event:endpoint\ndata: /a\n\n: ping\n\nid: 7\nretry: 20\ndata: {\ndata:}\n\nid: 8\ndata: x";
            let text = text.replace('\n', ending);
            for size in 1..text.len() {
                let mut stream = Events::default();
                let events: Vec<_> =
                    text.as_bytes().chunks(size).flat_map(|piece| stream.feed(piece).unwrap()).collect();
                let event = |name: &str, data: &str| Event { name: name.into(), data: data.into() };
                assert_eq!(events, [event("endpoint", "/a"), event("", "{\n}")]);
                assert_eq!(
                    (stream.last_id, stream.retry),
                    (Some(b"7".into()), Some(Duration::from_millis(20)))
                );
            }
        }
    }
}

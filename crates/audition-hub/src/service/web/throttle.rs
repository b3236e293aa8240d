//! Counts each address's requests in the current minute.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use crate::service::now;

/// More addresses than this in one minute share a single allowance.
const MOST_ADDRESSES: usize = 100_000;

#[derive(Default)]
pub(super) struct Throttle(Mutex<Minute>);

#[derive(Default)]
struct Minute {
    began: i64,
    spent: HashMap<String, u32>,
}

impl Throttle {
    pub fn admits(&self, address: &str, cost: u32, allowance: u32) -> bool {
        let mut minute = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if now().abs_diff(minute.began) >= 60 {
            *minute = Minute { began: now(), spent: HashMap::new() };
        }
        let has_room = minute.spent.len() < MOST_ADDRESSES || minute.spent.contains_key(address);
        let spent = minute.spent.entry(if has_room { address } else { "" }.to_owned()).or_default();
        let is_admitted = cost == 0 || *spent < allowance;
        *spent = spent.saturating_add(cost);
        is_admitted
    }
}

//! The hub's commands: `serve`, `worker` and `hub`, and the client behind `scan --hub`.

mod client;
#[cfg(target_os = "linux")]
mod operator;
#[cfg(target_os = "linux")]
mod service;

pub use client::{Hub, scan};
#[cfg(target_os = "linux")]
pub use service::{Command, run};

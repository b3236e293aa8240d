//! A registry of scan reports.
//!
//! [`api`] and [`Client`] build on any system. The [`service`] runs scans, so it needs Linux.

pub mod api;
mod client;
#[cfg(target_os = "linux")]
pub mod service;

pub use client::{Client, ClientError, TOKEN_VARIABLE};

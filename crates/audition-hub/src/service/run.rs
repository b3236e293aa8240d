//! The two long-running processes, `serve` and `worker`.

use std::fs::{DirBuilder, File};
use std::net::SocketAddr;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use super::{HubError, Location, Result, Store, log, watcher, web};
use crate::api::Limits;

/// How long requests that are under way may hold up a stop.
const GRACE: Duration = Duration::from_secs(5);

/// How this process runs scans.
#[derive(Clone, Debug)]
pub struct Working {
    /// The `mcp-audition` binary.
    pub program: PathBuf,
    /// For this machine's package caches and scratch files.
    pub data: PathBuf,
    /// How many scans at once.
    pub slots: u8,
    pub timeout: Duration,
    /// On PostgreSQL, a worker that is silent for this long loses its scans to the others.
    pub lost_after: Duration,
}

/// How this process answers requests.
#[derive(Clone, Debug)]
pub struct Serving {
    pub listen: SocketAddr,
    /// The address by which people reach it, if that has a host name.
    pub public_url: Option<String>,
    /// The visitor's address is the last in `X-Forwarded-For`.
    pub behind_proxy: bool,
    pub require_token: bool,
    pub limits: Limits,
    /// How often the registries are asked about watched servers.
    pub release_check: Duration,
}

/// Tells every task that the process is to end.
#[derive(Clone, Debug)]
pub(crate) struct Stop(watch::Receiver<bool>);

impl Stop {
    fn on_signal() -> Result<Self> {
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let (sender, receiver) = watch::channel(false);
        tokio::spawn(async move {
            tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
            sender.send_replace(true);
        });
        Ok(Self(receiver))
    }

    pub fn is_asked(&self) -> bool {
        *self.0.borrow()
    }

    pub async fn asked(mut self) {
        let _ = self.0.wait_for(|is_asked| *is_asked).await;
    }
}

/// Runs any of the service's futures from code that is not async.
pub fn block_on<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(future);
    runtime.shutdown_timeout(GRACE);
    result
}

/// Runs the site, the watcher and the slots, until SIGTERM or SIGINT.
pub async fn serve(location: &Location, serving: Serving, working: Working) -> Result<()> {
    let (stop, public_url) = (Stop::on_signal()?, web::public_url(&serving)?);
    let _lock = if let Location::Sqlite(folder) = location { Some(lock(folder)?) } else { None };
    let listener = TcpListener::bind(serving.listen).await;
    let listener = listener
        .map_err(|cause| HubError::Invalid(format!("cannot listen on {}: {cause}", serving.listen)))?;
    let store = Store::open(location).await?;
    let slots = super::work::start(&store, working, &stop).await?;
    let watcher = tokio::spawn(watcher::keep_watch(store.clone(), serving.release_check));
    log(format!("listening on http://{}", listener.local_addr()?));

    let site = web::site(store, serving, public_url).into_make_service_with_connect_info::<SocketAddr>();
    let late = async {
        stop.clone().asked().await;
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        served = axum::serve(listener, site).with_graceful_shutdown(stop.clone().asked()) => served?,
        () = late => {}
    }
    watcher.abort();
    slots.join_all().await;
    Ok(())
}

/// Runs scans from the queue at this PostgreSQL URL, until SIGTERM or SIGINT.
pub async fn work(url: &str, working: Working) -> Result<()> {
    let (stop, count) = (Stop::on_signal()?, working.slots);
    let store = Store::open(&Location::Postgres(url.to_owned())).await?;
    let slots = super::work::start(&store, working, &stop).await?;
    log(format!("waiting for scans, {count} at a time"));
    slots.join_all().await;
    Ok(())
}

pub(crate) fn make_private(folder: &Path) -> Result<()> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    made.map_err(|cause| HubError::Invalid(format!("cannot make the folder {}: {cause}", folder.display())))
}

/// The kernel lets go of it however this process ends.
fn lock(folder: &Path) -> Result<File> {
    make_private(folder)?;
    let file = File::create(folder.join("serve.lock"))?;
    let taken = format!("another `serve` is using {}; several need PostgreSQL", folder.display());
    file.try_lock().map_err(|_| HubError::Invalid(taken))?;
    Ok(file)
}

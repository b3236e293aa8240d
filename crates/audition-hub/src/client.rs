//! Asks a hub for a scan.

use std::io::Read;
use std::time::{Duration, Instant};

use audition_model::{Host, Recording, Report};
use reqwest::blocking::RequestBuilder;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION};
use reqwest::{StatusCode, Url, redirect};
use serde::de::DeserializeOwned;

use crate::api::{Limits, OPTIONS_HEADER, Problem, Scan, ScanOptions, State, Submission};

pub const TOKEN_VARIABLE: &str = "MCP_AUDITION_HUB_TOKEN";

const LARGEST_ANSWER: u64 = 512 << 20;
const POLL: Duration = Duration::from_millis(600);
/// How long a hub may be away during a scan, as when it is restarted.
const ABSENCE: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    /// Asking again in the same way will not help.
    #[error("{0}")]
    Refused(String),
    /// The hub is away, busy or broken.
    #[error("{0}")]
    Unavailable(String),
}

type Result<T> = std::result::Result<T, ClientError>;

pub struct Client {
    base: Url,
    http: reqwest::blocking::Client,
}

impl Client {
    pub fn new(address: &str, token: Option<&str>) -> Result<Self> {
        let base = Url::parse(&format!("{}/", address.trim().trim_end_matches('/'))).ok();
        let is_plain = |url: &Url| url.username().is_empty() && url.query().or(url.fragment()).is_none();
        let base = base.filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url));
        let base =
            base.ok_or_else(|| refused("a hub's address is like https://HOST or http://127.0.0.1:8080"))?;
        let is_local = Host::new(base.host_str().unwrap_or_default()).is_loopback();
        let mut headers = HeaderMap::new();
        if let Some(token) = token {
            if base.scheme() == "http" && !is_local {
                return Err(refused("a token is sent only over https, or to this machine"));
            }
            let mut value = HeaderValue::from_str(&format!("Bearer {}", token.trim()))
                .map_err(|_| refused(format!("{TOKEN_VARIABLE} does not hold a token")))?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        let builder = reqwest::blocking::Client::builder()
            .user_agent(concat!("mcp-audition/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            .redirect(redirect::Policy::none())
            .tls_built_in_root_certs(base.scheme() == "https")
            .connect_timeout(Duration::from_secs(10))
            .timeout(Duration::from_secs(600));
        let http = if is_local { builder.no_proxy() } else { builder }.build();
        Ok(Self { base, http: http.map_err(|error| ClientError::Unavailable(error.to_string()))? })
    }

    /// Where a browser shows the scan.
    pub fn page(&self, scan: &Scan) -> String {
        format!("{}scans/{}", self.base, scan.id)
    }

    pub fn limits(&self) -> Result<Limits> {
        self.json(self.http.get(self.url("limits")))
    }

    pub fn submit(&self, submission: &Submission) -> Result<Scan> {
        let body = serde_json::to_vec(submission).map_err(refused)?;
        self.json(self.http.post(self.url("scans")).header(CONTENT_TYPE, "application/json").body(body))
    }

    /// With `is_folder`, `content` is a tar file that holds the folder.
    pub fn upload(
        &self,
        name: &str,
        is_folder: bool,
        content: Vec<u8>,
        options: &ScanOptions,
    ) -> Result<Scan> {
        let options = serde_json::to_string(options).map_err(refused)?.replace('\x7f', "\\u007f");
        let request = self.http.post(self.url("uploads")).query(&[("name", name)]);
        let request = request.query(&[("folder", is_folder)]).header(OPTIONS_HEADER, options.as_bytes());
        self.json(request.header(CONTENT_TYPE, "application/octet-stream").body(content))
    }

    pub fn scan(&self, id: &str) -> Result<Scan> {
        self.json(self.http.get(self.url(&format!("scans/{id}"))))
    }

    /// Waits until the scan has ended. `watch` sees it after each look.
    pub fn follow(&self, mut scan: Scan, watch: &mut dyn FnMut(&Scan)) -> Result<Scan> {
        while matches!(scan.state, State::Queued | State::Running) {
            watch(&scan);
            std::thread::sleep(POLL);
            scan = patiently(|| self.scan(&scan.id))?;
        }
        Ok(scan)
    }

    pub fn report(&self, id: &str) -> Result<Report> {
        Report::from_json(&self.fetch(&format!("scans/{id}/report"))?).map_err(|cause| self.babbles(cause))
    }

    pub fn recording(&self, id: &str) -> Result<Recording> {
        Recording::from_json(&self.fetch(&format!("scans/{id}/recording"))?)
            .map_err(|cause| self.babbles(cause))
    }

    fn url(&self, path: &str) -> String {
        format!("{}api/v1/{path}", self.base)
    }

    fn fetch(&self, path: &str) -> Result<Vec<u8>> {
        patiently(|| self.send(self.http.get(self.url(path))))
    }

    fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        serde_json::from_slice(&self.send(request)?).map_err(|cause| self.babbles(cause))
    }

    fn send(&self, request: RequestBuilder) -> Result<Vec<u8>> {
        let response = request.send().map_err(|error| self.unreachable(&error))?;
        let status = response.status();
        if let Some(to) = response.headers().get(LOCATION).filter(|_| status.is_redirection()) {
            return Err(refused(format!("{} redirects to {to:?}; give the hub's own address", self.base)));
        }
        let mut body = Vec::new();
        response.take(LARGEST_ANSWER).read_to_end(&mut body).map_err(|error| self.unreachable(&error))?;
        if status.is_success() {
            return Ok(body);
        }
        let said = serde_json::from_slice::<Problem>(&body).map(|problem| problem.error);
        let message = match said {
            Ok(said) if status == StatusCode::UNAUTHORIZED => {
                format!("the hub says: {said} (the token is read from {TOKEN_VARIABLE})")
            }
            Ok(said) => format!("the hub says: {said}"),
            Err(_) => format!("{} answered {status}, and not as a hub does", self.base),
        };
        let may_pass = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
        Err(if may_pass { ClientError::Unavailable(message) } else { ClientError::Refused(message) })
    }

    fn unreachable(&self, error: &dyn std::error::Error) -> ClientError {
        let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        ClientError::Unavailable(format!("cannot reach the hub at {}: {cause}", self.base))
    }

    fn babbles(&self, cause: impl std::fmt::Display) -> ClientError {
        refused(format!("cannot read what {} answered: {cause}", self.base))
    }
}

fn refused(message: impl ToString) -> ClientError {
    ClientError::Refused(message.to_string())
}

fn patiently<T>(ask: impl Fn() -> Result<T>) -> Result<T> {
    let started = Instant::now();
    loop {
        match ask() {
            Err(ClientError::Unavailable(_)) if started.elapsed() < ABSENCE => std::thread::sleep(3 * POLL),
            answer => return answer,
        }
    }
}

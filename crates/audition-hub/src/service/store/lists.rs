//! Many reports at a time: search, a server's versions, the status and the dataset. All but the status hold
//! published reports only, for operators too.

use super::reports::{ENTRY, LATEST_FIRST, entry};
use super::{Owner, Store, Viewer};
use crate::api::{Entry, Found, Scan, Server, Status};
use crate::service::db::{Row, sql};
use crate::service::{HubError, Result};

const PAGE: usize = 25;
const MOST_WORDS: usize = 8;
const MOST_VERSIONS: usize = 200;
const VISIBLE: &str = "r.standing = 'published' AND r.owner IN (0, $1)";

/// How many scans are in one state, or have a report of one standing and verdict.
pub(crate) struct Tally {
    pub is_public: bool,
    pub state: String,
    pub verdict: Option<String>,
    pub count: u64,
}

impl Store {
    /// The servers whose name, description or tool names hold every word, those named so first. With no
    /// words, the last scanned. Pages count from 1.
    pub(crate) async fn search(&self, viewer: &Viewer, words: &str, page: u32) -> Result<Found> {
        let words: Vec<String> = words.split_whitespace().map(pattern).collect();
        if words.len() > MOST_WORDS || words.iter().any(|word| word.len() > 600) {
            return Err(HubError::Invalid(format!(
                "a search has at most {MOST_WORDS} words, of 300 letters"
            )));
        }
        let places = || (3..).take(words.len());
        let all: String = places().map(|at| format!(" AND r.words LIKE ${at} ESCAPE '\\'")).collect();
        let named: Vec<_> = places().map(|at| format!("lower(r.server) LIKE ${at} ESCAPE '\\'")).collect();
        let order = match named.is_empty() {
            true => "r.finished_ms DESC".to_owned(),
            false => format!("({}) DESC, length(r.server), r.server, r.owner DESC", named.join(" AND ")),
        };
        // Only a published report is ever the latest.
        let query = format!(
            "SELECT {ENTRY} FROM reports r WHERE r.is_latest = 1 AND r.owner IN (0, $1){all} \
             ORDER BY {order} LIMIT {} OFFSET $2",
            PAGE + 1
        );
        let page = page.max(1);
        let mut statement = sql!(query, viewer.owner(), i64::from(page - 1) * PAGE as i64);
        statement.values.get_or_insert_default().extend(words.into_iter().map(Into::into));
        let rows = self.db.read(statement).await?;
        let next_page = page.checked_add(1).filter(|_| rows.len() > PAGE);
        Ok(Found { servers: rows.into_iter().take(PAGE).map(entry).collect::<Result<_>>()?, next_page })
    }

    /// The report of a server's latest release.
    pub(crate) async fn latest(&self, viewer: &Viewer, server: &str) -> Result<Option<Entry>> {
        let query = format!(
            "SELECT {ENTRY} FROM reports r WHERE r.server = $2 AND {VISIBLE} ORDER BY {LATEST_FIRST} LIMIT 1"
        );
        self.db.first(sql!(query, viewer.owner(), server)).await?.map(entry).transpose()
    }

    pub(crate) async fn server(&self, viewer: &Viewer, server: &str) -> Result<Server> {
        let latest = self.latest(viewer, server).await?.ok_or(HubError::NotFound("server"))?;
        let query = format!(
            "SELECT {ENTRY} FROM (SELECT r.*, row_number() OVER (\
                 PARTITION BY owner, version, digest, fingerprint, verdict, findings \
                 ORDER BY {LATEST_FIRST}) AS place \
             FROM reports r WHERE r.server = $2 AND {VISIBLE}) r \
             WHERE place = 1 ORDER BY version_order DESC, finished_ms DESC LIMIT {MOST_VERSIONS}"
        );
        let rows = self.db.read(sql!(query, viewer.owner(), server)).await?;
        Ok(Server {
            server: server.to_owned(),
            latest,
            versions: rows.into_iter().map(entry).collect::<Result<_>>()?,
        })
    }

    /// A public scan is counted and not named: one that was seen to run and left no report would be known
    /// to be embargoed.
    pub(crate) async fn status(&self, viewer: &Viewer) -> Result<Status> {
        let mut status = Status::default();
        for tally in self.tallies(Some(viewer.owner())).await? {
            match tally.state.as_str() {
                "queued" => status.queued += tally.count,
                "running" => status.running += tally.count,
                "embargoed" => status.waiting += tally.count,
                "published" => status.published += tally.count,
                _ => {}
            }
        }
        if !matches!(viewer, Viewer::Anonymous) {
            status.scans = self.scans(viewer, "s.owner = $1 AND s.state <> 'done'", None).await?;
        }
        if viewer.is_operator() {
            status.scans.extend(self.held(viewer, false).await?);
        }
        Ok(status)
    }

    /// The oldest 100 reports that wait for a decision, or that were withheld.
    pub async fn held(&self, viewer: &Viewer, withheld: bool) -> Result<Vec<Scan>> {
        if !viewer.is_operator() {
            return Err(HubError::Forbidden("only an operator sees held reports"));
        }
        self.scans(viewer, "r.standing = $2", Some(if withheld { "withheld" } else { "embargoed" })).await
    }

    /// Of the public and of `owner`, or with `None` of everyone. A held report's verdict is left out.
    pub(crate) async fn tallies(&self, owner: Option<Owner>) -> Result<Vec<Tally>> {
        let whose = "(owner IN (0, $1) OR $2 = 1)";
        let query = format!(
            "SELECT owner, state, NULL, count(*) FROM scans WHERE state <> 'done' AND {whose} GROUP BY 1, 2 \
             UNION ALL SELECT owner, standing, CASE WHEN standing = 'published' THEN verdict END, count(*) \
             FROM reports WHERE {whose} GROUP BY 1, 2, 3"
        );
        let read = |mut row: Row| {
            let (is_public, state, verdict) = (row.integer()? == 0, row.text()?, row.maybe_text()?);
            Ok(Tally { is_public, state, verdict, count: row.integer()? as u64 })
        };
        let rows = self.db.read(sql!(query, owner.unwrap_or(Owner::PUBLIC), owner.is_none())).await?;
        rows.into_iter().map(read).collect()
    }

    /// The next few of `owner`'s published reports after scan `after`: the id, its start and the gzipped JSON.
    pub(crate) async fn reports_after(
        &self,
        owner: Owner,
        after: &str,
    ) -> Result<Vec<(String, i64, Vec<u8>)>> {
        let query = "SELECT r.scan, r.started_at, e.report FROM reports r JOIN evidence e ON e.scan = r.scan \
                     WHERE r.standing = 'published' AND r.owner = $1 AND r.scan > $2 AND r.server IS NOT NULL \
                     ORDER BY r.scan LIMIT 50";
        let rows = self.db.read(sql!(query, owner, after)).await?;
        rows.into_iter().map(|mut row| Ok((row.text()?, row.integer()?, row.bytes()?))).collect()
    }
}

/// A pattern for `LIKE`. A target may be searched for as it is typed.
fn pattern(word: &str) -> String {
    let word = word.to_lowercase().replace("npm:", "npm/").replace("pypi:", "pypi/");
    let word = word.trim_start_matches("git+").trim_start_matches("https://").trim_end_matches(".git");
    format!("%{}%", word.replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_"))
}

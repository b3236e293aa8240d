//! The registry of reports: a web application, its JSON API, and the workers that run its scans.

//! curl through the relay, to registries that the tests run on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use audition_model::Host;
use audition_net::{Origin, Relay};

use crate::rig::{Rig, printed};

/// A plain HTTP server. `answer` gives the status with any headers, and the body.
struct Registry {
    url: String,
    requests: Receiver<String>,
}

impl Registry {
    fn start(answer: impl Fn(&str) -> (String, String) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (sender, requests) = channel();
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let (mut stream, mut request) = (BufReader::new(stream.unwrap()), String::new());
                while stream.read_line(&mut request).unwrap() > 2 {}
                let length =
                    request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                stream.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request).unwrap();
                let (head, body) = answer(request.split(' ').nth(1).unwrap());
                sender.send(request).unwrap();
                let head =
                    format!("HTTP/1.1 {head}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len());
                stream.get_mut().write_all((head + &body).as_bytes()).unwrap();
            }
        });
        Self { url, requests }
    }

    fn serving(body: &str) -> Self {
        let body = body.to_owned();
        Self::start(move |_| ("200 OK\r\nContent-Type: text/html".into(), body.clone()))
    }

    fn redirecting(to: &str) -> Self {
        let head = format!("302 Found\r\nLocation: {to}");
        Self::start(move |_| (head.clone(), String::new()))
    }

    fn origin(&self, authorization: Option<&str>) -> Origin {
        Origin { url: self.url.clone(), authorization: authorization.map(Into::into) }
    }
}

fn relay_to(origins: Vec<Origin>) -> Rig {
    Rig::relay(Relay {
        origins,
        git_hosts: vec![Host::new("127.0.0.1")],
        follow_links: true,
        ..Relay::default()
    })
}

#[test]
fn a_download_arrives_whole_with_our_credentials_in_place_of_the_clients() {
    let archive = "0123456789abcdef".repeat(2 << 20);
    let registry = Registry::serving(&archive);
    let rig = relay_to(vec![registry.origin(Some("Bearer ours"))]);
    let options = ["-H", "Authorization: theirs", "-H", "Cookie: theirs"];
    assert!(printed(rig.curl(&format!("{}/@scope%2fa/a.tgz?x=1", registry.url), &options)) == archive);
    let request = registry.requests.recv().unwrap();
    assert!(request.starts_with("GET /@scope%2fa/a.tgz?x=1 "), "{request}");
    assert!(request.contains("authorization: Bearer ours") && !request.contains("theirs"), "{request}");
    assert_eq!(rig.network.refusals(), [""; 0]);
}

#[test]
fn uploads_and_other_origins_are_refused_by_name() {
    let (registry, other) = (Registry::serving(""), Registry::serving(""));
    let rig = relay_to(vec![registry.origin(None)]);
    assert!(!rig.curl(&format!("{}/a", registry.url), &["-f", "-X", "PUT"]).status.success());
    assert!(!rig.curl(&format!("{}/b", other.url), &["-f"]).status.success());
    assert_eq!(
        rig.network.refusals(),
        [
            format!("refused PUT {}/a: only downloads are relayed", registry.url),
            format!("refused GET {}/b: that is not a configured registry or git host", other.url),
        ]
    );
    assert!(registry.requests.try_recv().is_err() && other.requests.try_recv().is_err());
}

#[test]
fn a_git_fetch_is_forwarded_with_its_body() {
    let host = Registry::serving("pack");
    let rig = relay_to(vec![host.origin(None)]);
    assert_eq!(printed(rig.curl(&format!("{}/a.git/git-upload-pack", host.url), &["-d", "want"])), "pack");
    assert!(host.requests.recv().unwrap().ends_with("\r\n\r\nwant"));
}

#[test]
fn a_redirect_is_followed_without_the_credentials() {
    let files = Registry::serving("archive");
    let registry = Registry::redirecting(&format!("{}/a.tgz", files.url));
    let rig = relay_to(vec![registry.origin(Some("Bearer ours")), files.origin(None)]);
    assert_eq!(printed(rig.curl(&format!("{}/a.tgz", registry.url), &[])), "archive");
    assert!(!files.requests.recv().unwrap().contains("ours"));
}

#[test]
fn neither_a_redirect_nor_a_link_leads_to_a_local_service() {
    let service = Registry::serving("private");
    let file = format!("{}/a.whl", service.url);
    let (redirecting, linking) =
        (Registry::redirecting(&file), Registry::serving(&format!("<a href=\"{file}\">")));
    let rig = relay_to(vec![redirecting.origin(None), linking.origin(None)]);
    assert!(printed(rig.curl(&linking.url, &[])).contains(&file));
    for url in [&redirecting.url, &file] {
        assert!(printed(rig.curl(url, &[])).ends_with("127.0.0.1 is not a public address"));
    }
    assert!(service.requests.try_recv().is_err());
}

#[test]
fn an_origins_certificate_is_checked() {
    let registry = Rig::sealed();
    let url = format!("https://127.0.0.1:{}/", registry.listen("127.0.0.1", 443));
    let origins = vec![Origin { url: url.clone(), authorization: None }];

    let wary = Rig::relay(Relay { origins: origins.clone(), ..Relay::default() });
    assert!(!wary.curl(&url, &["-f"]).status.success());
    assert!(wary.network.refusals()[0].contains("certificate"), "{:?}", wary.network.refusals());

    let trusting =
        Rig::relay(Relay { origins, extra_roots_pem: registry.authority.pem().into(), ..Relay::default() });
    assert!(printed(trusting.curl(&url, &["-f"])).contains("boiler-room"));
}

#[test]
fn no_spelling_of_a_local_address_passes_in_a_redirect() {
    let service = Registry::serving("private");
    let port = service.url.rsplit(':').next().unwrap().to_owned();
    let registry = Registry::start(move |path| {
        (format!("302 Found\r\nLocation: http://{}:{port}/", path.trim_start_matches('/')), String::new())
    });
    for direct in [false, true] {
        let rig = Rig::relay(Relay { origins: vec![registry.origin(None)], direct, ..Relay::default() });
        for host in ["localhost", "LOCALHOST.", "2130706433", "0177.1", "0.0.0.0", "[::ffff:7f00:1]"] {
            let said = printed(rig.curl(&format!("{}/{host}", registry.url), &["--globoff"]));
            assert!(said.ends_with("is not a public address"), "{host}: {said}");
        }
    }
    assert!(service.requests.try_recv().is_err());
}

#[test]
fn a_strangers_package_gets_packages_and_no_error_that_quotes_the_login() {
    let registry = Registry::start(|path| match path {
        "/simple/a/" => ("200 OK\r\nContent-Type: text/html".into(), "<a href=\"/files/a%2B1.whl\">".into()),
        "/simple/b/" => ("403 Forbidden".into(), "the token ours has expired".into()),
        _ => ("200 OK".into(), "content".into()),
    });
    let origin = Origin { url: format!("{}/simple/", registry.url), ..registry.origin(Some("Bearer ours")) };
    let rig =
        Rig::relay(Relay { origins: vec![origin], follow_links: true, narrow: true, ..Relay::default() });
    let get = |path: &str| printed(rig.curl(&format!("{}{path}", registry.url), &[]));
    for path in ["/files/a+1.whl", "/team/source/archive.tar.gz", "/api/users"] {
        assert!(get(path).ends_with("only packages are fetched from a registry's host"), "{path}");
    }
    assert!(registry.requests.try_recv().is_err());
    get("/simple/a/");
    assert_eq!([get("/files/a+1.whl"), get("/files/a%2B1.whl.metadata")], ["content"; 2]);
    assert!(get("/files/other.whl").starts_with("refused"));
    assert_eq!(get("/simple/b/"), "");
}

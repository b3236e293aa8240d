//! What a stranger's package may ask of a registry. Its host often serves more than packages, such as
//! repositories and an API, and takes the same login for all.

use percent_encoding::percent_decode_str;
use url::Url;

/// Whether `url` is a page or a file of the registry at `folder`, which is at the same origin.
pub(super) fn is_of_registry(folder: &Url, url: &Url) -> bool {
    let path = percent_decode_str(url.path()).decode_utf8_lossy();
    // Some servers resolve dots only after they have decoded the slashes, or dropped a `;parameter`.
    if path.contains(['%', '\\']) || path.split('/').any(|part| part.starts_with("..")) {
        return false;
    }
    let folder = percent_decode_str(folder.path()).decode_utf8_lossy();
    match path.strip_prefix(folder.trim_end_matches('/')).and_then(|rest| rest.strip_prefix('/')) {
        // npm's API for accounts and tokens.
        Some(rest) => !rest.trim_start_matches('/').starts_with("-/"),
        None => is_npm_tarball(&path),
    }
}

/// `…/NAME/-/[@SCOPE/]NAME-VERSION.tgz`, which some registries keep outside their own folder.
fn is_npm_tarball(path: &str) -> bool {
    let Some((package, file)) = path.rsplit_once("/-/") else { return false };
    let file = file.split_once('/').filter(|_| file.starts_with('@')).map_or(file, |(_, file)| file);
    let name = package.rsplit('/').next().unwrap_or_default();
    file.starts_with(name) && file.ends_with(".tgz") && !file.contains('/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packages_pass_and_the_rest_of_the_host_does_not() {
        let folder: Url = "https://repo.test/api/npm/".parse().unwrap();
        for (path, passes) in [
            ("/api/npm/@a%2fb", true),
            ("/api/npm/b/-/b-1.0.0.tgz", true),
            ("/api/projects/7/npm/@a/b/-/@a/b-1.0.0.tgz", true),
            ("/api/npm/-/npm/v1/tokens", false),
            ("/api/npm//-/whoami", false),
            ("/api/npm-private/b", false),
            ("/api/npm/..%2fusers", false),
            ("/api/npm/..;/users", false),
            ("/api/npm/%252e%252e/users", false),
            ("/team/b/-/archive/main/b-main.tgz", false),
            ("/team/b.git/info/refs", false),
        ] {
            assert_eq!(is_of_registry(&folder, &folder.join(path).unwrap()), passes, "{path}");
        }
    }
}

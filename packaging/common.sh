# shellcheck shell=bash
# Sourced by `archive` and `deb`, with their arguments: BINARY [FOLDER]. The binary must run on this machine.

if [ $# -lt 1 ] || [ $# -gt 2 ] || [ ! -f "$1" ]; then
    echo "usage: $0 BINARY [FOLDER], where BINARY is a built mcp-audition and FOLDER is target/dist by default" >&2
    exit 2
fi
umask 022
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
binary=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
mkdir -p "${2:-$checkout/target/dist}"
# shellcheck disable=SC2034
output=$(cd "${2:-$checkout/target/dist}" && pwd)
version=$("$binary" --version)
version=${version#mcp-audition }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

platform=$(rustc --print host-tuple)

# Prints the licences of the crates that are built into the binary.
notices() {
    local python
    python=$(command -v python3 || command -v python)
    (cd "$checkout" && "$python" packaging/notices.py "$platform")
}

"""Prints the licence of each crate in the binary for the platform that is named, and each text once."""

import json
import re
import subprocess
import sys
from pathlib import Path

LICENCE_FILE = re.compile(r"(?i)(un)?licen[cs]e|copying|copyright|notice")


def cargo(*arguments: str) -> str:
    return subprocess.run(["cargo", *arguments, "--locked"], check=True, stdout=subprocess.PIPE).stdout.decode()


def main(platform: str) -> None:
    tree = cargo("tree", "--package=mcp-audition", "--edges=normal", "--prefix=none", f"--target={platform}")
    used = {tuple(line.split()[:2]) for line in tree.splitlines()}
    metadata = json.loads(cargo("metadata", "--format-version=1", f"--filter-platform={platform}"))
    lines = ["mcp-audition is built with these crates.", ""]
    users: dict[str, list[str]] = {}
    for crate in metadata["packages"]:
        if crate["source"] is None or (crate["name"], f"v{crate['version']}") not in used:
            continue
        lines.append(f"{crate['name']} {crate['version']}: {crate['license'] or 'see below'}")
        for file in sorted(Path(crate["manifest_path"]).parent.iterdir()):
            if file.is_file() and LICENCE_FILE.match(file.name):
                users.setdefault(file.read_text("utf-8", "replace").strip(), []).append(crate["name"])
    for text, names in users.items():
        lines += ["", "=" * 79, ", ".join(dict.fromkeys(names)), "", text]
    sys.stdout.buffer.write(("\n".join(lines) + "\n").encode())


if __name__ == "__main__":
    main(sys.argv[1])

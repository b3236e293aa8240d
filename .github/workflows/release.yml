# A tag such as v1.2.3 makes a draft release, which a person publishes. A run by hand only builds and tries.
name: Release
on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:

permissions: {}

defaults:
  run:
    shell: bash

# No step uses a cache: what is released is built from the tagged source alone.
env:
  CARGO_INCREMENTAL: 0
  MCP_AUDITION_NO_LOOKUPS: 1
  RUST_VERSION: "1.95"

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # Built in Debian 12, so that the binary asks for no newer C library than that has.
          - { runner: ubuntu-24.04, container: "rust:1.95-bookworm" }
          - { runner: ubuntu-24.04-arm, container: "rust:1.95-bookworm" }
          - { runner: macos-15 }
          - { runner: macos-15-intel }
          - { runner: windows-2025, ending: .exe }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    permissions:
      contents: read
    env:
      BINARY: target/release/mcp-audition${{ matrix.ending }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - if: runner.os != 'Linux'
        run: rustup toolchain install "$RUST_VERSION" --profile minimal && rustup default "$RUST_VERSION"
      - run: cargo build --release --locked --package mcp-audition
      - name: See that the tag is the version
        if: github.ref_type == 'tag'
        run: test "$("$BINARY" --version)" = "mcp-audition ${GITHUB_REF_NAME#v}"
      - run: packaging/try-portable "$BINARY"
      - run: packaging/archive "$BINARY" dist
      - if: runner.os == 'Linux'
        run: git config --global safe.directory "$PWD" && packaging/deb "$BINARY" dist
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.runner }}
          path: dist/
          if-no-files-found: error

  # Ubuntu 24.04 restricts user namespaces, so an ordinary user's scan shows that the package's profile works.
  install:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 15
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: ${{ matrix.runner }}
      - run: sudo apt-get install --yes --no-install-recommends ./mcp-audition_*.deb
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=1
      - run: mcp-audition doctor
      - run: mcp-audition demo | tee demo.txt && grep --fixed-strings 'critical[secret-exfiltration]' demo.txt
      - run: sudo apt-get purge --yes mcp-audition && test ! -L /etc/apparmor.d/mcp-audition

  # The only job that may write, and it runs nothing from the repository or its dependencies.
  draft:
    if: github.ref_type == 'tag'
    needs: install
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: sha256sum mcp-audition* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes mcp-audition* SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}

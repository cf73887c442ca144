# This workflow has not been run on GitHub. Only Linux on x86-64 is known to pass the scripts.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    env:
      PYTHONUTF8: "1"
    steps:
      # The scripts and the example files must keep their line ends on Windows.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # A fixed version, since each new clippy brings new warnings.
      - run: rustup toolchain install 1.95.0 --profile default && rustup default 1.95.0
      - uses: Swatinem/rust-cache@v2
      - run: scripts/test

  dependencies:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: taiki-e/install-action@v2
        with:
          tool: cargo-deny
      - run: scripts/check-dependencies

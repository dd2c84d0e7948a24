name: CI

on:
  push:
    branches: [main]
    tags: ['v*']
  pull_request:
  schedule:
    - cron: '17 4 * * 1'
  workflow_dispatch:

permissions:
  contents: read

jobs:
  checks:
    name: make check lint docs
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: '3.11'
      - run: make check lint docs SETUP=stock

  test:
    name: make test (${{ matrix.setup }})
    runs-on: ubuntu-latest
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        # The Makefile pins the Python, the PyTorch and the extensions of each.
        setup: [oldest, stock, newest]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # A test builds the last release.
      - uses: actions/setup-python@v5
        with:
          python-version: '3.11'
      - uses: mamba-org/setup-micromamba@v2
      - run: make test SETUP=${{ matrix.setup }} ARGS='--share ${{ matrix.setup }}' JOBS=4

  latest:
    name: make demo test, on the latest PyTorch
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: '3.15'
      - run: make demo test JOBS=4 ARGS=--builds

  release:
    name: make release
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: '3.11'
      - run: make release
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: build/release

  wheels:
    name: wheel (${{ matrix.os }})
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: '3.12'
      - run: python -m pip install cibuildwheel
      - run: python -m cibuildwheel --output-dir build/wheels
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: build/wheels

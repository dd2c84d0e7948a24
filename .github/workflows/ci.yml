name: CI

on:
  push:
    branches: [main]
    tags: ['v*']
  pull_request:

permissions:
  contents: read

jobs:
  make:
    name: make ${{ matrix.targets }} (Python ${{ matrix.python }})
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - {python: '3.11', targets: check lint docs}
          - {python: '3.11', targets: test}
          - {python: '3.13', targets: test}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: make ${{ matrix.targets }} JOBS=4

  oldest:
    name: make test-oldest
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: make test-oldest JOBS=4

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

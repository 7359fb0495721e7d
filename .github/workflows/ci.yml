name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  pinned:
    name: Lint, tests and wheel
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: constraints.txt
      - run: .ci/run

  unpinned:
    name: Tests with the ${{ matrix.resolution }} dependencies
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.12", resolution: lowest-direct }
          - { python: "3.14", resolution: highest }
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: pip install uv
      - run: uv pip compile pyproject.toml --extra dask --resolution ${{ matrix.resolution }} -o "$RUNNER_TEMP/pins.txt"
      - run: make test PYTHON=python CONSTRAINTS="$RUNNER_TEMP/pins.txt"

  other-systems:
    name: Demo on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - run: pip install --prefer-binary . opencv-python-headless pandas pytest
      - run: gpucontour demo
      - run: pytest tests/frozen

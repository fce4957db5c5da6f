name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make lint
      - name: Check the types for the other systems
        run: .venv/bin/mypy --platform win32 && .venv/bin/mypy --platform darwin
      - name: Check that each system has wheels
        run: pipx install uv && python -m scripts.check_wheels

  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - name: Keep the line endings
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install bubblewrap, with the remedy that doctor gives
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap apparmor-profiles
          sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
          sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict
      - run: python -m pip install --prefer-binary --constraint constraints.txt --editable '.[dev]'
      # With CI set, a test fails if it lacks a program that only .ci/install fetches.
      - name: Test this system
        run: env -u CI python -m pytest -rs tests/platforms
      - name: Run the fast tests
        if: runner.os != 'Windows' # many of them assume POSIX modes and links
        run: env -u CI python -m pytest --numprocesses auto -m 'not slow' tests/unit tests/scenarios/test_fixing.py

name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    # Ubuntu has Chromium only as a snap.
    container: debian:13
    timeout-minutes: 120
    steps:
      - run: >-
          apt-get update && apt-get install --yes --no-install-recommends
          ca-certificates chromium curl fonts-liberation git prometheus-alertmanager tzdata
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: ~/.cache/ccache
          key: ccache-${{ github.sha }}
          restore-keys: ccache-
      - run: ./dev lint --all
      # The conformance cases are not in the repository, and their tests fail without them where CI is set.
      - run: env --unset CI ./dev test
      - run: ./dev package
      - uses: actions/upload-artifact@v4
        with:
          name: erne-linux-x86_64
          path: build/release/package/*.tar.gz
          if-no-files-found: error

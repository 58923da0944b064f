name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/webkiln/ccache
            ~/.cache/webkiln/tidy
          key: build-${{ hashFiles('environment.yml') }}-${{ github.sha }}
          restore-keys: build-${{ hashFiles('environment.yml') }}-
      # Ubuntu 24.04 denies unpackaged programs the user namespaces that a browser's sandbox needs.
      - name: Choose the runner's own Chrome, which has an AppArmor profile
        run: echo "WEBKILN_CHROMIUM=$(command -v google-chrome)" >>"$GITHUB_ENV"
      - run: .ci/run

  sanitize:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: ~/.cache/webkiln/ccache
          key: sanitize-${{ hashFiles('environment.yml') }}-${{ github.sha }}
          restore-keys: sanitize-${{ hashFiles('environment.yml') }}-
      - run: scripts/test sanitize

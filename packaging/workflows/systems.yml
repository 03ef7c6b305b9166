# UNTESTED: this has never been run, and neither have Tablemill and its tests on macOS or Windows.
# To use it on GitHub, copy it to .github/workflows/.
name: Linux, macOS and Windows
on: [push, workflow_dispatch]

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
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]  # they get different versions of Qt
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      # On Linux, the start script and the tests install R and PostgreSQL themselves.
      - uses: r-lib/actions/setup-r@v2
        if: runner.os != 'Linux'
      - name: Install PostgreSQL
        if: runner.os == 'macOS'
        run: |
          brew install postgresql@17
          echo "$(brew --prefix postgresql@17)/bin" >> "$GITHUB_PATH"
      - name: Find the runner's PostgreSQL
        if: runner.os == 'Windows'
        run: echo "$PGBIN" >> "$GITHUB_PATH"
      - name: Run the checks and the tests, and say why any was skipped
        run: python packaging/start.py test -rfEs

  bundle:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python packaging/start.py bundle
      - name: Run the examples, outside the checkout
        run: |
          for manifest in projects/tablemill_examples/*/tablemill.toml; do
            example=$(basename "$(dirname "$manifest")")
            dist/Tablemill/tablemill init "$RUNNER_TEMP/$example" --example "$example"
            dist/Tablemill/tablemill update --project "$RUNNER_TEMP/$example"
          done
      - name: Pack it, keeping links and permissions
        working-directory: dist
        run: tar -czf ../tablemill.tar.gz "$(ls -d Tablemill.app 2>/dev/null || echo Tablemill)"
      - uses: actions/upload-artifact@v4
        with:
          name: tablemill-${{ matrix.os }}
          path: tablemill.tar.gz

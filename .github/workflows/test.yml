name: Test

# A branch is tested through its pull request, so that it does not run twice.
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        part: [lint, test]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/rust
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            target
          key: ${{ matrix.part }}-${{ hashFiles('Cargo.lock', 'Cargo.toml') }}
          restore-keys: ${{ matrix.part }}-
      - run: bash .ci/run ${{ matrix.part }}

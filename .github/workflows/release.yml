name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    uses: ./.github/workflows/test.yml

  build:
    strategy:
      matrix:
        include:
          - { platform: linux_amd64, runner: ubuntu-24.04 }
          - { platform: linux_arm64, runner: ubuntu-24.04-arm }
          - { platform: darwin_amd64, runner: macos-15-intel }
          - { platform: darwin_arm64, runner: macos-15 }
          - { platform: windows_amd64, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/rust
      - name: Install musl
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes musl-tools
          rustup target add "$(uname -m)-unknown-linux-musl"
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_version: 1.15.5
          terraform_wrapper: false
      - name: Build, and run the examples with the binary
        id: build
        env:
          # Windows runners have no assembler for the TLS library.
          AWS_LC_SYS_PREBUILT_NASM: "1"
        run: |
          binary=$(python scripts/build-release | tr -d '\r')
          python scripts/demo --binary "$binary"
          echo "binary=$binary" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: ${{ steps.build.outputs.binary }}
          if-no-files-found: error

  # Only this job sees the key, and it compiles nothing.
  release:
    needs: [test, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          path: binaries
      # A CLI looks for a registry at the root of its host, and only this repository is served there.
      - name: Check out the registry, with the earlier releases
        uses: actions/checkout@v5
        with:
          repository: ${{ github.repository_owner }}/${{ github.repository_owner }}.github.io
          ssh-key: ${{ secrets.PAGES_DEPLOY_KEY }}
          path: site
      - name: Package and sign
        env:
          GPG_PRIVATE_KEY: ${{ secrets.GPG_PRIVATE_KEY }}
          GPG_PASSPHRASE: ${{ secrets.GPG_PASSPHRASE }}
          HAS_DEPLOY_KEY: ${{ secrets.PAGES_DEPLOY_KEY != '' || '' }}
        run: |
          : "${HAS_DEPLOY_KEY:?add the repository secret PAGES_DEPLOY_KEY, see docs/releasing.md}"
          gpg --batch --import <<< "${GPG_PRIVATE_KEY:?add this repository secret, see docs/releasing.md}"
          key=$(gpg --with-colons --list-secret-keys | awk -F: '$1 == "sec" { print $5 }')
          scripts/package --tag "$GITHUB_REF_NAME" --key "$key" --binary binaries/*/* \
            --registry site --address "$GITHUB_REPOSITORY_OWNER.github.io/$GITHUB_REPOSITORY_OWNER/hardened"
      - name: Publish the registry
        working-directory: site
        run: |
          git add --force -- .nojekyll .well-known v1
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR@users.noreply.github.com" \
            commit --message "Publish hardened $GITHUB_REF_NAME"
          git push
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*

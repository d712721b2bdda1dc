# Builds and tests every platform. A tag such as v0.2.0 also publishes.
name: Build and release

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - run: rustup update stable
      - run: npm run lint
      - run: npm test
      - run: POSTGRES_BIN=$(pg_config --bindir) npm run test:postgres
      - run: npm run test:gateway && npm run test:install

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64-gnu, runner: ubuntu-latest, target: x86_64-unknown-linux-gnu, glibc: ".2.17" }
          - { platform: linux-arm64-gnu, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, glibc: ".2.17" }
          - { platform: linux-x64-musl, runner: ubuntu-latest, target: x86_64-unknown-linux-musl }
          - { platform: linux-arm64-musl, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { platform: darwin-arm64, runner: macos-latest, target: aarch64-apple-darwin }
          - { platform: darwin-x64, runner: macos-15-intel, target: x86_64-apple-darwin }
          - { platform: win32-x64-msvc, runner: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    env:
      # The tests that need nothing of Linux.
      TEST: npm ci --ignore-scripts && node --test __test__/offline/runs/endings.test.js __test__/offline/waits/groups.test.js __test__/offline/waking/file-events.test.js
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - run: rustup update --no-self-update stable && rustup target add ${{ matrix.target }}
      - if: runner.os == 'Linux'
        run: |
          python3 -m venv "$RUNNER_TEMP/zig"
          "$RUNNER_TEMP/zig/bin/pip" install cargo-zigbuild ziglang
          echo "$RUNNER_TEMP/zig/bin" >> "$GITHUB_PATH"
      - run: node scripts/build.mjs --target ${{ matrix.target }}${{ matrix.glibc }} ${{ runner.os == 'Linux' && '--zig' || '' }}
      - if: ${{ !endsWith(matrix.platform, 'musl') }}
        run: bash -c "$TEST"
      - if: endsWith(matrix.platform, 'musl')
        run: docker run --rm --volume "$PWD:/repo" --workdir /repo node:26-alpine sh -c "$TEST"
      - if: runner.os != 'Linux'
        run: cargo test --locked --package sessions-wait --test read_only
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: native/
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: [check, build]
    runs-on: ubuntu-latest
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
      - uses: actions/download-artifact@v5
        with:
          path: npm
      - run: npm run release:pack
      # Trusted publishing needs no secret. It cannot make a package's first release, so npm then takes NPM_TOKEN.
      - name: Publish to npm
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          npm install --global npm@11
          if [ -n "$NPM_TOKEN" ]; then
            registry=$(npm config get registry)
            npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          fi
          for tarball in ./dist/registry/platforms/*.tgz ./dist/registry/*.tgz; do npm publish "$tarball"; done
      - name: Publish the downloads
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/downloads/* --notes-file CHANGELOG.md
      - name: Publish the prebuilt tags
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "github-actions[bot]@users.noreply.github.com"
          for folder in npm/*/; do node scripts/release-git.mjs "$(basename "$folder")"; done
          git push --force origin 'refs/tags/prebuilt-*:refs/tags/prebuilt-*'

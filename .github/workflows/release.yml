name: Release

on:
  push:
    tags: ["v[0-9]*"]
  # On a branch, this builds and tries the package, and releases nothing.
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      # The action finds its tarball by this version.
      - name: Check that the tag is the package's version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version package.json)"
      - run: scripts/package npm
      - name: Compile the bundle that the package must reproduce
        run: scripts/webkiln compile examples/digits/digits.onnx -o build/native-bundle
      - uses: actions/upload-artifact@v4
        with:
          name: package
          path: build/npm/webkiln-*.tgz
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        with:
          name: native-bundle
          path: build/native-bundle
          include-hidden-files: true
          if-no-files-found: error

  try:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        node: ["20", latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      - uses: actions/download-artifact@v4
        with:
          path: build
      - id: tarball
        run: echo "path=$(ls build/package/*.tgz)" >>"$GITHUB_OUTPUT"
      - name: Install, compile, run and check
        run: node tests/package/any_system.mjs build/package/*.tgz build/native-bundle
      - name: The same with Edge
        if: runner.os == 'Windows'
        env:
          WEBKILN_CHROMIUM: C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe
        run: node tests/package/any_system.mjs build/package/*.tgz build/native-bundle
      - name: The action
        uses: ./
        with:
          package: ${{ steps.tarball.outputs.path }}
          model: examples/digits/digits.onnx
          output: build/digits
          data: examples/digits
          check-options: --backend wasm,js

  release:
    needs: try
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: package
      # Drafting a release on GitHub's site makes the release before its tag.
      - name: Attach the tarball
        run: |
          if gh release view "$GITHUB_REF_NAME" >/dev/null; then
            gh release upload "$GITHUB_REF_NAME" webkiln-*.tgz --clobber
          else
            gh release create "$GITHUB_REF_NAME" webkiln-*.tgz --verify-tag --generate-notes
          fi

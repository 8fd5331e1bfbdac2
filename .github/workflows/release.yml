# Builds and tests the packages, and keeps them as artifacts of the run. It publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  wheel:
    strategy: &platforms
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu, architecture: x64 }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, architecture: arm64 }
          - { runner: macos-15-intel, target: x86_64-apple-darwin, architecture: x64 }
          - { runner: macos-15, target: aarch64-apple-darwin, architecture: arm64 }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, architecture: x64 }
          - { runner: windows-11-arm, target: aarch64-pc-windows-msvc, architecture: arm64 }
    name: wheel (${{ matrix.target }})
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - name: Check out links and line ends as they are, on Windows too
        run: |
          git config --global core.symlinks true
          git config --global core.autocrlf false
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          architecture: ${{ matrix.architecture }}
      - uses: PyO3/maturin-action@v1
        with:
          maturin-version: v1.16.0
          target: ${{ matrix.target }}
          manylinux: "2014"
          args: --locked --release --manifest-path python/Cargo.toml --out dist
      # The whole suite needs Unix, and the reference, whose `cryptography` lacks some of these wheels.
      - name: Test the wheel
        run: |
          python -m pip install dist/*.whl pytest
          python -m pytest tests/packaging/installed_wheel.py
      - name: Test it on glibc 2.17
        if: runner.os == 'Linux'
        run: |
          docker run --rm --volume "$PWD:/checkout:ro" --workdir /checkout \
            "quay.io/pypa/manylinux2014_$(uname -m)" bash -ec '
              python3.11 -m venv /venv
              /venv/bin/pip install dist/*.whl pytest
              /venv/bin/pytest -p no:cacheprovider tests/packaging/installed_wheel.py'
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.target }}
          path: dist/*.whl
          if-no-files-found: error

  command:
    strategy: *platforms
    name: command (${{ matrix.target }})
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - name: Check out line ends as they are, on Windows too
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          architecture: ${{ matrix.architecture }}
      - name: Build the binary
        run: |
          binary=$(tools/standalone-command dist)
          grep -F -- '${{ matrix.target }}' <<<"$binary"
          echo "STANDALONE=$binary" >>"$GITHUB_ENV"
      - run: python -m pip install pytest
      - name: Test it
        if: runner.os != 'Linux'
        run: python -m pytest tests/packaging/standalone_command.py
      - name: Test it as root, who may use chroot
        if: runner.os == 'Linux'
        run: |
          sudo env "STANDALONE=$STANDALONE" "$(command -v python)" \
            -m pytest tests/packaging/standalone_command.py
      - uses: actions/upload-artifact@v7
        with:
          name: command-${{ matrix.target }}
          path: dist/ca2a-response-*
          if-no-files-found: error

  npm:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: "20"
          package-manager-cache: false
      # For the wasm toolchain and Valkey.
      - uses: mamba-org/setup-micromamba@v2
      - run: make lint-js test-js dist-npm
        env:
          CHROMIUM: /usr/bin/google-chrome
      - uses: actions/upload-artifact@v7
        with:
          name: npm
          path: dist/*.tgz
          if-no-files-found: error

  # The classes are tested on the JVM. The runner has the NDK, and sets ANDROID_NDK_HOME.
  aar:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: "17"
      - run: rustup target add aarch64-linux-android x86_64-linux-android
      - run: make test-kotlin aar
      - name: Check that both libraries export the bridge, and are linked for 16 KB pages
        run: |
          unzip dist/*.aar 'jni/*' -d build/aar
          for library in build/aar/jni/{arm64-v8a,x86_64}/libca2a_response_ffi.so; do
            readelf --wide --dyn-syms "$library" | grep uniffi_contract_version
            alignments=$(readelf --wide --segments "$library" | awk '$1 == "LOAD" { print $NF }')
            test "$(sort -u <<<"$alignments")" = 0x4000
          done
      - uses: actions/upload-artifact@v7
        with:
          name: aar
          path: dist/*.aar
          if-no-files-found: error

  xcframework:
    runs-on: macos-15
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Pack the Swift package with its XCFramework, and test it on macOS
        run: make dist-swift test-swift
      - name: Build it for iOS and the simulator
        working-directory: bindings/swift
        run: |
          xcodebuild build -scheme CA2AResponse -destination 'generic/platform=iOS'
          xcodebuild build -scheme CA2AResponse -destination 'generic/platform=iOS Simulator'
      - uses: actions/upload-artifact@v7
        with:
          name: xcframework
          path: dist/CA2AResponse-*.tar.gz
          if-no-files-found: error

name: CI

on:
  push:
    branches: [main]
  pull_request:
  merge_group:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    env:
      RUSTUP_TOOLCHAIN: "1.95.0"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            target
          key: cargo-${{ env.RUSTUP_TOOLCHAIN }}-${{ hashFiles('Cargo.lock') }}
      # Two files of test data are not ours to ship; see docs/testing.md.
      - run: .ci/run --without-outside-data

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker build --tag arnsync .
      - name: The image runs both kinds of build, confined
        run: |
          for shape in helm kustomize; do
            docker run --rm --read-only --cap-drop ALL --tmpfs /tmp --workdir /repo \
              --volume "$PWD/examples/replacing-a-binding/$shape:/repo:ro" arnsync check --rehearse >rehearsal.txt
            test "$(cat rehearsal.txt)" = "no findings"
          done
      - name: Start it as the Helm chart would
        run: |
          docker run --detach --name arnsync --read-only --cap-drop ALL --tmpfs /tmp --volume data:/data \
            --publish 127.0.0.1:8080:8080 arnsync
          curl --fail --retry 30 --retry-delay 1 --retry-all-errors http://127.0.0.1:8080/healthz
          docker stop arnsync
          test "$(docker inspect --format '{{.State.ExitCode}}' arnsync)" = 0
      - name: Take its binary for the action
        run: |
          mkdir "$RUNNER_TEMP/bin"
          docker cp arnsync:/usr/local/bin/arnsync "$RUNNER_TEMP/bin/"
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
      - uses: ./
        with:
          command: check
          offline: true
          directory: examples/alb-helm
          base: ""

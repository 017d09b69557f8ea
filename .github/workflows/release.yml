name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: The tag is the version of the crate and of the chart's image
        run: |
          grep --fixed-strings --line-regexp "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
          grep --fixed-strings --line-regexp "appVersion: \"${GITHUB_REF_NAME#v}\"" deploy/helm/arnsync/Chart.yaml

  build:
    needs: version
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      RUSTUP_TOOLCHAIN: "1.95.0"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # The archive gets the image's own binary, which also needs an older glibc than the runner's.
      - if: runner.os == 'Linux'
        run: |
          docker build --tag "arnsync:$(uname -m)" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" .
          docker cp "$(docker create "arnsync:$(uname -m)"):/usr/local/bin/arnsync" .
          docker save --output "image-$(uname -m).tar" "arnsync:$(uname -m)"
      - if: runner.os == 'macOS'
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          cargo build --release --locked --package arnsync
          cp target/release/arnsync .
      - run: |
          ./arnsync --version
          tar -czf "arnsync-$(uname -s)-$(uname -m).tar.gz" arnsync LICENSE
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: |
            arnsync-*.tar.gz
            image-*.tar
          retention-days: 1

  # The only job that can write, and it runs none of the project's or its dependencies' code.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      attestations: write
      contents: write
      id-token: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      # A private repository has attestations only on GitHub Enterprise Cloud, so it must ask for them.
      ATTEST: ${{ vars.ATTEST || !github.event.repository.private }}
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - id: image
        name: Push the image for both architectures
        run: |
          name="ghcr.io/${GITHUB_REPOSITORY,,}"
          image="$name:${GITHUB_REF_NAME#v}"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          for machine in x86_64 aarch64; do
            docker load --input "image-$machine.tar"
            docker tag "arnsync:$machine" "$image-$machine"
            docker push "$image-$machine"
          done
          docker buildx imagetools create --tag "$image" "$image-x86_64" "$image-aarch64"
          digest=$(docker buildx imagetools inspect "$image" --format '{{json .Manifest}}' | jq --raw-output .digest)
          printf 'name=%s\ndigest=%s\n' "$name" "$digest" >>"$GITHUB_OUTPUT"
      - if: env.ATTEST == 'true'
        uses: actions/attest-build-provenance@v3
        with:
          subject-name: ${{ steps.image.outputs.name }}
          subject-digest: ${{ steps.image.outputs.digest }}
          push-to-registry: true
      - if: env.ATTEST == 'true'
        uses: actions/attest-build-provenance@v3
        with:
          subject-path: arnsync-*.tar.gz
      - run: |
          sha256sum arnsync-*.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes \
            arnsync-*.tar.gz SHA256SUMS

FROM rust:1.95.0-bookworm AS build
WORKDIR /src

# The dependencies take most of the build, so they get a layer that only the manifests can invalidate.
COPY Cargo.toml Cargo.lock ./
COPY sandbox/Cargo.toml sandbox/
RUN mkdir --parents src sandbox/src benches/targets \
    && touch src/lib.rs sandbox/src/lib.rs benches/targets/main.rs \
    && echo 'fn main() {}' > src/main.rs \
    && cargo build --release --locked --package arnsync

COPY . .
# Cargo goes by modification times, and the copied files may be older than the stand-ins.
RUN touch src/lib.rs src/main.rs \
    && cargo build --release --locked --package arnsync

# The programs for `builds`, each checked against the sums that its project publishes.
FROM rust:1.95.0-bookworm AS programs
ARG HELM=v4.2.0
ARG KUSTOMIZE=v5.8.1
WORKDIR /programs
RUN platform=$(dpkg --print-architecture) \
    && helm=helm-$HELM-linux-$platform.tar.gz \
    && kustomize=kustomize_${KUSTOMIZE}_linux_$platform.tar.gz \
    && release=https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2F$KUSTOMIZE \
    && curl --fail --silent --show-error --location --remote-name-all \
        "https://get.helm.sh/$helm" "https://get.helm.sh/$helm.sha256sum" \
        "$release/$kustomize" "$release/checksums.txt" \
    && sha256sum --check "$helm.sha256sum" \
    && sha256sum --check --ignore-missing checksums.txt \
    && tar --extract --no-same-owner --file "$helm" --strip-components 1 "linux-$platform/helm" \
    && tar --extract --no-same-owner --file "$kustomize" kustomize

FROM debian:12.12-slim
RUN apt-get update \
    && apt-get upgrade --yes \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 arnsync \
    && useradd --uid 10001 --gid 10001 --home-dir /data --no-create-home --shell /usr/sbin/nologin arnsync \
    && install --directory --owner 10001 --group 10001 --mode 700 /data
COPY --from=programs /programs/helm /programs/kustomize /usr/local/bin/
COPY --from=build /src/target/release/arnsync /usr/local/bin/arnsync

# Numeric, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /data
ENV ARNSYNC_LISTEN=0.0.0.0:8080 ARNSYNC_DATA_DIR=/data
EXPOSE 8080
ENTRYPOINT ["arnsync"]
CMD ["serve"]

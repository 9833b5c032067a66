# One image runs either service, and builds for the architecture that it is built on.
# For a game of your own, copy this file beside your Cargo.toml and give --build-arg BINARY=NAME.

ARG RUST_IMAGE=rust:1.95-bookworm
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${RUST_IMAGE} AS build
ARG BINARY=tickwire
# A Linux binary in the build context, to ship in place of compiling one.
ARG PREBUILT=
WORKDIR /source
COPY . .
RUN set -e; \
    if [ -z "$PREBUILT" ]; then \
        CARGO_PROFILE_RELEASE_STRIP=symbols cargo build --release --locked --bin "$BINARY"; \
    fi; \
    install -D "${PREBUILT:-target/release/$BINARY}" /out/tickwire; \
    rm -rf target

FROM ${BASE_IMAGE}
# For identity providers, and for Redis and PostgreSQL over TLS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
# A new volume takes this folder's owner.
RUN install -d -o 10001 -g 10001 /data
COPY --from=build /out/tickwire /usr/local/bin/tickwire
USER 10001:10001
WORKDIR /data
ENTRYPOINT ["tickwire"]
CMD ["--help"]

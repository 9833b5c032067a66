# A stand-in for the public Rust image. It carries the crates too, so the build needs no registry.

ARG DEBIAN_IMAGE

FROM ${DEBIAN_IMAGE}
RUN apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends ca-certificates g++ git make
COPY toolchain /usr/local
COPY crates /crates
RUN mkdir /.cargo \
    && printf '[source]\ncrates-io.replace-with = "local"\nlocal.directory = "/crates"\n' >/.cargo/config.toml

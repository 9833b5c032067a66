# Stand-ins for the public images, from Debian's packages, for an engine that cannot pull. Each takes the same
# variables, paths and commands as the image that it stands for, as far as docker-compose.yml uses them.

ARG DEBIAN_IMAGE

FROM ${DEBIAN_IMAGE} AS certificates
RUN printf 'force-unsafe-io\nforce-confold\n' >/etc/dpkg/dpkg.cfg.d/stand-in \
    && apt-get -o Acquire::Languages=none update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends ca-certificates

FROM certificates AS packages
COPY start-postgres /usr/local/bin/
RUN mkdir /etc/postgresql-common \
    && echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.conf \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        caddy postgresql-15 prometheus redis-server wget \
    && install -d -o postgres -g postgres -m 700 /var/lib/postgresql/data \
    && install -d -o nobody /prometheus

FROM packages AS redis
USER redis

FROM packages AS postgres
USER postgres
STOPSIGNAL SIGINT
CMD ["start-postgres"]

FROM packages AS caddy
ENV XDG_DATA_HOME=/data

FROM packages AS prometheus
USER nobody
CMD ["prometheus", "--config.file=/etc/prometheus/prometheus.yml", "--storage.tsdb.path=/prometheus"]

#!/bin/sh
# Makes stand-ins for official images on the engine of engine.sh, from Debian's archive and conda-forge,
# so that no image registry is needed. An image that exists is left as it is.
#   ccr-test-tools     Node 20 with npm and corepack, make, a C and C++ compiler, and Python's headers
#   ccr-test-postgres  a PostgreSQL server that starts as the official image does
#   ccr-test-runtimes  ccr-test-tools with a JDK, Maven, Yarn 4, Playwright, Chromium and the MCP SDK
#   ccr-test-go, ccr-test-rust, ccr-test-java (with Maven and Gradle), each only when it is named
# Usage: images.sh RIG [NAME...]
set -eu
rig=$(realpath -m "${1:?usage: images.sh RIG [NAME...]}")
shift
[ $# -gt 0 ] || set -- ccr-test-tools ccr-test-postgres ccr-test-runtimes
export DOCKER_HOST="unix://$rig/docker.sock"
builder=ccr-image-builder-$$
trap 'docker rm --force "$builder" >/dev/null 2>&1' EXIT

# What every image's script starts with. A package mirror may be signed by an authority of this machine's.
# shellcheck disable=SC2016
prelude='
set -eu
export DEBIAN_FRONTEND=noninteractive MAMBA_ROOT_PREFIX=/tmp/mamba
cp /mnt/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
debian() {
    apt-get update -qq
    apt-get install -y -qq --no-install-recommends -o Dpkg::Options::=--force-unsafe-io "$@"
    rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
}
conda() {
    /mnt/micromamba create --yes --quiet --prefix /opt/conda --channel conda-forge --override-channels \
        --ssl-verify /etc/ssl/certs/ca-certificates.crt "$@"
    rm -rf /tmp/mamba
}
link() {
    for program; do ln -s "/opt/conda/bin/$program" /usr/local/bin/; done
}
'

# Usage: build NAME [OPTION OF docker commit...] <SCRIPT
build() {
    image=$1
    shift
    if ! docker run --name "$builder" --network host \
        --volume "$(command -v micromamba):/mnt/micromamba:ro" \
        --volume /etc/ssl/certs/ca-certificates.crt:/mnt/ca-certificates.crt:ro \
        "${base:-ccr-test-base}" sh -c "$prelude$(cat)" >"$rig/$image.log" 2>&1; then
        tail -n 40 "$rig/$image.log" >&2
        exit 1
    fi
    docker commit --change 'CMD ["bash"]' "$@" "$builder" "$image"
    docker rm "$builder" >/dev/null
}

tools() {
    build ccr-test-tools --change 'ENV NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt' <<'END'
conda nodejs=20 &
debian make gcc g++ libc6-dev python3-dev
wait $!
link node npm npx corepack
corepack --version
END
}

postgres() {
    build ccr-test-postgres --change 'ENV PGDATA=/var/lib/postgresql/data' --change 'EXPOSE 5432' \
        --change 'ENTRYPOINT ["docker-entrypoint.sh"]' --change 'CMD ["postgres"]' <<'END'
conda postgresql=16
link postgres initdb pg_ctl pg_isready psql createdb
useradd --system --uid 999 --user-group --home-dir /var/lib/postgresql postgres
install -d -o postgres -g postgres -m 1777 /var/lib/postgresql /var/lib/postgresql/data
cat >/usr/local/bin/docker-entrypoint.sh <<'ENTRYPOINT'
#!/bin/bash
set -eu
[[ ${1:-} != -* ]] || set -- postgres "$@"
[ "${1:-}" = postgres ] || exec "$@"
if [ "$(id -u)" = 0 ]; then
    mkdir -p "$PGDATA"
    chown postgres: "$PGDATA"
    exec setpriv --reuid postgres --regid postgres --init-groups "$0" "$@"
fi
if [ ! -s "$PGDATA/PG_VERSION" ]; then
    user=${POSTGRES_USER:-postgres}
    database=${POSTGRES_DB:-$user}
    method=${POSTGRES_HOST_AUTH_METHOD:-scram-sha-256}
    if [ -z "${POSTGRES_PASSWORD:-}" ] && [ "$method" != trust ]; then
        echo "Error: Database is uninitialized and superuser password is not specified." >&2
        exit 1
    fi
    initdb --no-sync --encoding UTF8 --username "$user" --pwfile <(printf '%s\n' "${POSTGRES_PASSWORD:-none}")
    echo "host all all all $method" >>"$PGDATA/pg_hba.conf"
    echo "listen_addresses = '*'" >>"$PGDATA/postgresql.conf"
    [ "$database" = postgres ] || echo "CREATE DATABASE \"$database\"" | postgres --single postgres
fi
exec "$@"
ENTRYPOINT
chmod +x /usr/local/bin/docker-entrypoint.sh
END
}

runtimes() {
    base=ccr-test-tools build ccr-test-runtimes --change 'ENV PYTHONUSERBASE=/opt/baked' <<'END'
npm install --prefix /opt/node --no-audit --no-fund --cache /tmp/npm @yarnpkg/cli-dist@4 @playwright/test@1 &
debian default-jdk-headless maven chromium python3-pip
wait $!
ln -s /opt/node/node_modules/.bin/yarn /opt/node/node_modules/.bin/playwright /usr/local/bin/
PYTHONUSERBASE=/opt/baked PIP_CERT=/etc/ssl/certs/ca-certificates.crt \
    pip install --quiet --no-cache-dir --user --break-system-packages 'mcp>=2,<3'
rm -rf /tmp/npm
END
}

go() {
    build ccr-test-go --change 'ENV GOTOOLCHAIN=local' <<'END'
conda go-nocgo
link go gofmt
go version
END
}

rust() {
    build ccr-test-rust <<'END'
conda --no-deps rust rust-std-x86_64-unknown-linux-gnu
debian gcc libc6-dev
link cargo rustc rustdoc
cargo --version
END
}

java() {
    build ccr-test-java <<'END'
debian default-jdk-headless maven gradle
END
}

for name; do
    case $name in
    ccr-test-tools | ccr-test-postgres | ccr-test-runtimes | ccr-test-go | ccr-test-rust | ccr-test-java)
        docker image inspect "$name" >/dev/null 2>&1 || "${name#ccr-test-}"
        ;;
    *)
        echo "There is no stand-in named $name. The top of $0 lists them." >&2
        exit 2
        ;;
    esac
done

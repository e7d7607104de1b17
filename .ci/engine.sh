#!/bin/sh
# Starts a Docker engine on RIG/docker.sock, and gives it the image ccr-test-base.
# The engine has no bridge and touches no firewall rule, and the image is made from Debian's archive,
# so neither needs an image registry.
# Usage: engine.sh RIG
set -eu
rig=$(realpath -m "${1:?usage: engine.sh RIG}")
remove=$(dirname "$0")/remove.sh
export DOCKER_HOST="unix://$rig/docker.sock"
mkdir -p "$rig"

if ! docker info >/dev/null 2>&1; then
    setsid -f dockerd --iptables=false --ip-forward=false --ip-masq=false --bridge=none -H "$DOCKER_HOST" \
        --data-root "$rig/data" --exec-root "$rig/exec" --pidfile "$rig/dockerd.pid" \
        >"$rig/dockerd.log" 2>&1 </dev/null
    if ! timeout 60 sh -c 'until docker info >/dev/null 2>&1; do sleep 0.5; done'; then
        cat "$rig/dockerd.log" >&2
        exit 1
    fi
fi

if ! docker image inspect ccr-test-base >/dev/null 2>&1; then
    archive=$(apt-get indextargets --format '$(REPO_URI)' | sed -n 1p)
    "$remove" "$rig/rootfs"
    # In a mount namespace of its own, so that the /proc which it mounts is gone even if it is killed.
    unshare --mount debootstrap --variant=minbase --include=git,python3,python3-venv,ca-certificates,curl,procps \
        bookworm "$rig/rootfs" "$archive" >"$rig/debootstrap.log"
    tar -C "$rig/rootfs" -c . | docker import - ccr-test-base
    "$remove" "$rig/rootfs"
fi

#!/bin/sh
# Starts Podman 5 from conda-forge on RIG/podman.sock, with no network, and copies images to it
# from the engine of engine.sh. Its process id is in RIG/podman.pid.
# Usage: podman.sh RIG IMAGE...
set -eu
rig=$(realpath -m "${1:?usage: podman.sh RIG IMAGE...}")
shift
own=$rig/podman
[ -x "$own/conda/bin/podman" ] || MAMBA_ROOT_PREFIX=$rig/mamba micromamba create --yes --quiet \
    --prefix "$own/conda" --channel conda-forge 'podman=5'
cat >"$own/containers.conf" <<END
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
tmp_dir = "$own/tmp"
runtime = "$own/conda/bin/runc"
conmon_path = ["$own/conda/bin/conmon"]
END
mkdir -p "$own/.config/containers"
echo '{"default": [{"type": "insecureAcceptAnything"}]}' >"$own/.config/containers/policy.json" # for loading images
export CONTAINERS_CONF="$own/containers.conf" PATH="$PATH:$own/conda/bin"

if ! docker --host "unix://$rig/podman.sock" version >/dev/null 2>&1; then
    # The tests look for this password in a sandbox. Nothing connects to the address.
    proxy=http://engine:engines-own-password@127.0.0.1:9
    HOME=$own ftp_proxy=$proxy HTTPS_PROXY=$proxy ALL_PROXY=$proxy setsid unshare -n \
        podman --root "$own/root" --runroot "$own/run" --storage-driver overlay \
        system service --time 0 "unix://$rig/podman.sock" >"$own/service.log" 2>&1 </dev/null &
    echo $! >"$rig/podman.pid"
    timeout 60 sh -c 'until docker --host "$1" version >/dev/null 2>&1; do sleep 0.2; done' \
        - "unix://$rig/podman.sock" || { cat "$own/service.log"; exit 1; }
fi
for image; do
    docker --host "unix://$rig/podman.sock" image inspect "$image" >/dev/null 2>&1 ||
        docker --host "unix://$rig/docker.sock" save "$image" | docker --host "unix://$rig/podman.sock" load
done

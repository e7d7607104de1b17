#!/bin/bash
# Boots Debian 13 with cgroup v2 under qemu, with no network. There, ordinary users run `ccr doctor --sandbox`
# and a chain of commands, on rootless Podman and on Docker. It is too slow for CI.
# Run it as root on a throwaway Debian machine, after engine.sh.
# Usage: cgroup-v2.sh RIG
set -euo pipefail
rig=$(realpath -m "${1:?usage: cgroup-v2.sh RIG}")
project=$(realpath "$(dirname "$0")/..")
guest=$rig/guest root=$rig/guest/root
export DEBIAN_FRONTEND=noninteractive

apt-get -qq install -y --no-install-recommends qemu-system-x86 e2fsprogs mmdebstrap >/dev/null
if [ ! -e "$guest/made" ]; then
    "$project/.ci/remove.sh" "$root"
    mkdir -p "$guest"
    packages=linux-image-cloud-amd64,systemd-sysv,dbus-user-session,ca-certificates,git,python3-venv
    packages+=,docker.io,docker-cli,podman,crun,uidmap
    mmdebstrap --quiet --variant=apt --dpkgopt=force-unsafe-io --include="$packages" trixie "$root" \
        "$(apt-get indextargets --format '$(REPO_URI)' | sed -n 1p)"
    chroot "$root" useradd --create-home --uid 1000 on-podman
    chroot "$root" useradd --create-home --uid 1001 --groups docker on-docker
    install -D /dev/null "$root/var/lib/systemd/linger/on-podman"
    chroot "$root" python3 -m venv /opt/ccr
    docker=(docker --host "unix://$rig/docker.sock")
    container=$("${docker[@]}" create ccr-test-base true)
    "${docker[@]}" export "$container" >"$root/opt/image.tar"
    "${docker[@]}" rm "$container" >/dev/null
    touch "$guest/made"
fi
rm -f "$root"/opt/*.whl
python3 -m pip wheel --quiet --no-deps --wheel-dir "$root/opt" "$project"
python3 -m pip download --quiet --only-binary=:all: --python-version=3.13 --dest "$root/opt/wheels" "$root"/opt/*.whl
chroot "$root" sh -c '/opt/ccr/bin/pip uninstall -qy ccr-sandbox &&
    /opt/ccr/bin/pip install -q --isolated --no-index --find-links /opt/wheels /opt/*.whl'

cat >"$root/opt/chain.yaml" <<'END'
isolate: true
container: {memory: 200m}
setup: echo installed > installed.txt
segments:
  - {name: work, run: id -u > result.txt}
  - {name: tests, run: test -s result.txt -a -s installed.txt, review: true}
END
cat >"$root/opt/greedy.yaml" <<'END'
isolate: true
container: {memory: 200m}
segments: [run: python3 -c "b'x' * 400_000_000"]
END
cat >"$root/opt/as-user.sh" <<'END'
set -ex
export PATH=/opt/ccr/bin:$PATH CCR_IMAGE=ccr-test-base XDG_RUNTIME_DIR=/run/user/$(id -u)
[ "$1" = docker ] || systemctl --user start podman.socket
"$1" --version
"$1" import /opt/image.tar docker.io/library/ccr-test-base:latest
ccr doctor --sandbox
git init -q ~/project && cd ~/project
git -c user.name=Test -c user.email=test@example.com commit -q --allow-empty -m Start
ccr chain /opt/chain.yaml --auto
[ -O result.txt ]
ccr chain /opt/greedy.yaml --auto 2>&1 | grep -q 'out of memory'
[ -z "$("$1" ps --all --quiet)" ]
END
cat >"$root/opt/trial.sh" <<'END'
uname -r
[ "$(stat -fc %T /sys/fs/cgroup)" = cgroup2fs ] && for engine in podman docker; do
    runuser -l "on-$engine" -c "bash /opt/as-user.sh $engine" 2>&1 | cat
    echo "RESULT $engine ${PIPESTATUS[0]}"
done
systemctl poweroff --force
END
cat >"$root/etc/systemd/system/trial.service" <<'END'
[Unit]
Wants=docker.service user@1000.service
After=docker.service user@1000.service
[Service]
ExecStart=/bin/bash /opt/trial.sh
StandardOutput=file:/dev/ttyS0
END
ln -sf ../trial.service "$root/etc/systemd/system/multi-user.target.wants/"
mkdir -p "$root/etc/docker"
echo '{"bridge": "none", "iptables": false, "ip6tables": false}' >"$root/etc/docker/daemon.json"

rm -f "$guest/disk"
mkfs.ext4 -q -d "$root" "$guest/disk" 8G
timeout 1h qemu-system-x86_64 -accel tcg,thread=multi -cpu max -smp 2 -m 4G -nographic -no-reboot -nic none \
    -drive "file=$guest/disk,format=raw,if=virtio,cache=unsafe" \
    -kernel "$root"/boot/vmlinuz-* -initrd "$root"/boot/initrd.img-* \
    -append 'root=/dev/vda rw console=ttyS0 quiet panic=1 systemd.mask=serial-getty@ttyS0.service' \
    </dev/null | tee "$guest/console.log"
[ "$(grep -ac '^RESULT [a-z]* 0' "$guest/console.log")" = 2 ]

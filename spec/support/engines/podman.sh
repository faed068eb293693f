#!/usr/bin/env bash
# Starts Podman in a box, on Docker's socket, with what docker.sh gives Docker.
set -euo pipefail

mkdir -p /etc/containers
cat >/etc/containers/containers.conf <<END
[containers]
default_ulimits = ["nofile=$(ulimit -Hn):$(ulimit -Hn)", "nproc=$(ulimit -Hu):$(ulimit -Hu)"]
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "runc"
lock_type = "file"
END
podman import -q /run/box/rootfs.tar docker.io/library/sandbox:test
podman volume create -o type=none -o o=bind,ro -o device=/usr moonbox-volume-usr
podman system service -t 0 unix:///run/docker.sock >/run/box/podman.log 2>&1 &
curl -sSf --retry 30 --retry-all-errors --retry-delay 1 --unix-socket /run/docker.sock http://podman/_ping

#!/bin/sh
# usage: enter.sh FOLDER COMMAND [ARG]...
# Runs the command in mount, PID and network namespaces of its own, with a small disk at FOLDER/disk.
# Whatever it can see there is its own to kill, and nothing outlives it.
set -eu

if [ $$ -ne 1 ]; then
  [ "$(id -u)" -eq 0 ] || set -- --map-current-user --keep-caps "$0" "$@"
  [ "$(id -u)" -ne 0 ] || set -- "$0" "$@"
  exec unshare --mount --pid --net --fork --kill-child --mount-proc "$@"
fi

mkdir "$1/disk"
mount -t tmpfs -o size=48m,nr_inodes=200k campaign "$1/disk"
mount -t tmpfs -o size=8m campaign /dev/shm
ip link set lo up
export MOONBOX_HOME="$1/disk/state"
shift
# This shell stays, to reap orphans.
prlimit --data=$((1 << 30)) "$@" &
wait $!

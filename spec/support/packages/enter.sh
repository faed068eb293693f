#!/usr/bin/env bash
# usage: enter.sh ROOT COMMAND...
# Runs in fresh mount and PID namespaces, and becomes COMMAND with ROOT as its root. It is no chroot,
# in which the kernel would refuse user namespaces.
set -euo pipefail
mount --bind "$1" "$1"
cd "$1"
shift
mount -t proc proc proc
mount --rbind /dev dev
mount --rbind /sys sys
pivot_root . mnt
exec /usr/bin/env -i PATH=/usr/local/bin:/usr/bin:/usr/sbin HOME=/root DEBIAN_FRONTEND=noninteractive \
  sh -c 'umount --lazy /mnt && exec "$@"' sh "$@"

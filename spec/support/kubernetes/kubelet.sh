#!/usr/bin/env bash
# Runs the kubelet in a mount namespace that shows the memory hierarchy of cgroup v1, read-only.
set -euo pipefail
if [[ ! -f /sys/fs/cgroup/cgroup.controllers ]]; then
  mount --make-rslave /sys
  mkdir -p /sys/fs/cgroup/memory
  mount -t cgroup -o memory cgroup /sys/fs/cgroup/memory
  mount -o remount,bind,ro /sys/fs/cgroup/memory
fi
exec kubelet --max-open-files "$(ulimit -Hn)" "$@"

#!/usr/bin/env bash
# usage: init.sh FOLDER LAYERS
# The first process of a box. Keeps all that an engine may write away from the machine, shows the
# packages in the folders LAYERS as if they were installed, and says on descriptor 4 that it is ready.
set -euo pipefail
box=$1
read -r -a layers <<<"$2"

# runc fails on cgroup mounts that are merely covered.
mount_cgroups() {
  local controllers place
  umount -l /sys
  mount -t sysfs sysfs /sys
  if [[ $(cut -d ' ' -f 1 "$box/hierarchies") == unified ]]; then
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    return
  fi
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while read -r controllers _; do
    place=/sys/fs/cgroup/${controllers#name=}
    mkdir "$place"
    if [[ $controllers == unified ]]; then
      mount -t cgroup2 cgroup2 "$place"
    else
      mount -t cgroup -o "$controllers" cgroup "$place"
    fi
  done <"$box/hierarchies"
}

overlay() {
  local layer lower=
  for layer in "${layers[@]}"; do
    [[ ! -d $layer$1 ]] || lower+=$layer$1:
  done
  mkdir -p "$box/overlays$1"/{upper,work}
  mount -t overlay -o "lowerdir=$lower$1,upperdir=$box/overlays$1/upper,workdir=$box/overlays$1/work" \
    overlay "$1"
}

# These settings are the whole machine's. A kubelet leaves those alone that seem to be right.
shield_sysctls() {
  local name setting
  for name in kernel vm fs; do
    mount --bind -o ro "/proc/sys/$name" "/proc/sys/$name"
  done
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    name=${setting%=*}
    echo "${setting#*=}" >"/run/${name##*/}"
    [[ ! -f /proc/sys/$name ]] || mount --bind "/run/${name##*/}" "/proc/sys/$name"
  done
}

ip link set lo up
mount_cgroups
mount -t tmpfs tmpfs /run
ln -s "$box" /run/box
for folder in /etc /opt /usr; do overlay "$folder"; done
rm -f /etc/resolv.conf
echo "nameserver 127.0.0.1" >/etc/resolv.conf
mkdir -p "$box/var"/{lib,log,tmp}
ln -s /run "$box/var/run"
mount --bind "$box/var" /var
shield_sysctls
mount --make-rshared /
"$(dirname "$0")/image.sh" "$box/rootfs.tar"

echo >&4
exec tini -- sleep infinity 4>&-

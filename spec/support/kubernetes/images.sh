#!/usr/bin/env bash
# Gives the box's containerd the images that specs use. That of moonbox is made as its recipe makes it.
set -euo pipefail
root=$(cd "$(dirname "$0")/../../.." && pwd)
program=${MOONBOX_PROGRAM:-$root/build/release/bin/moonbox}
folder=$(mktemp -d /var/tmp/images.XXXXXX)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

"$root/examples/kubernetes/gather" "${program%/bin/*}" moonbox
tar -C moonbox -cf moonbox.tar .
cp /run/box/rootfs.tar .

entries=()
# image NAME CONFIG LAYER...
image() {
  local digests layers
  digests=$(sha256sum "${@:3}" | sed 's/\(\S*\).*/"sha256:\1"/' | paste -sd ,)
  layers=$(printf '"%s",' "${@:3}")
  printf '{"architecture":"%s","os":"linux","config":%s,"rootfs":{"type":"layers","diff_ids":[%s]}}' \
    "$(dpkg --print-architecture)" "$2" "$digests" >"$1.json"
  entries+=("{\"Config\":\"$1.json\",\"RepoTags\":[\"$1:test\"],\"Layers\":[${layers%,}]}")
}
image pause '{"Cmd":["/bin/sleep","infinity"]}' rootfs.tar
image sandbox '{"Env":["PATH=/usr/bin","FROM_IMAGE=yes"]}' rootfs.tar
image unprivileged '{"User":"1000:1000"}' rootfs.tar
image moonbox '{"Entrypoint":["/usr/local/bin/moonbox"]}' moonbox.tar
(IFS=, && echo "[${entries[*]}]") >manifest.json
tar -c ./*.json ./*.tar | ctr --namespace k8s.io images import -

#!/usr/bin/env bash
# Starts Docker in a box, on its usual socket, with the image sandbox:test and a volume that shows the
# host's /usr. The daemon comes back whenever it is killed, as under a service manager.
set -euo pipefail

while :; do
  dockerd --data-root /var/lib/docker --pidfile /run/docker.pid -G root -s overlay2 \
    --bridge none --iptables=false --ip-forward=false --ip-masq=false || sleep 0.1
done >/run/box/docker.log 2>&1 &

api=(curl -sSf --unix-socket /run/docker.sock)
for _ in {1..600}; do
  ! "${api[@]}" http://docker/_ping 2>/dev/null || break
  sleep 0.05
done
"${api[@]}" http://docker/volumes/create -H content-type:application/json \
  -d '{ "Name": "moonbox-volume-usr", "DriverOpts": { "type": "none", "o": "bind,ro", "device": "/usr" } }'
"${api[@]}" -X POST -T /run/box/rootfs.tar 'http://docker/images/create?fromSrc=-&repo=sandbox:test'

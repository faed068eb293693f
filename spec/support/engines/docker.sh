#!/usr/bin/env bash
# Starts Docker in a box, on its usual socket and with TLS at engine.test. It has the image
# sandbox:test, and a volume that shows the host's /usr. The daemon comes back whenever it is killed,
# as under a service manager.
set -euo pipefail

mkdir /run/box/tls
cd /run/box/tls
certify() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj "/CN=$1" \
    -keyout "$2" -out "$1.pem" "${@:3}" 2>/dev/null
}
signed=(-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE)
certify ca ca.key
certify server server.key "${signed[@]}" -addext subjectAltName=DNS:engine.test
certify cert key.pem "${signed[@]}"
echo "127.0.0.1 localhost engine.test" >/etc/hosts

while :; do
  dockerd -H unix:///run/docker.sock -H tcp://127.0.0.1:2376 --tlsverify --tlscacert ca.pem \
    --tlscert server.pem --tlskey server.key \
    --data-root /var/lib/docker --pidfile /run/docker.pid -G root -s overlay2 \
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

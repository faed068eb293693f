#!/usr/bin/env bash
# usage: enter.sh FOLDER COMMAND...
# Runs in fresh network and mount namespaces, from which nothing leads out. Makes certificates in
# FOLDER and a small internet on the loopback, then becomes COMMAND.
set -euo pipefail
cd "$1"
shift

ip link set lo up
# Routes, since the gateway refuses the addresses of the host's own interfaces, such as the last.
for range in 203.0.113.0/24 10.2.0.0/16 169.254.0.0/16 2001:db8::/32; do
  ip route add local "$range" dev lo
done
echo 1 >/proc/sys/net/ipv6/ip_nonlocal_bind # of this namespace alone
ip address add 198.51.100.7/32 dev lo
echo "nameserver 127.0.0.1" >resolv.conf
echo "hosts: files dns" >nsswitch.conf
mount --bind resolv.conf /etc/resolv.conf
mount --bind nsswitch.conf /etc/nsswitch.conf

certify() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
    -keyout "$1.key" -out "$1.pem" "${@:2}" 2>/dev/null
}
certify ca -subj "/CN=Test Root" -addext keyUsage=critical,keyCertSign
certify server -subj /CN=server -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE \
  -addext "subjectAltName=DNS:api.test,DNS:a.test,DNS:b.test,DNS:*.a.test,IP:203.0.113.1"
exec "$@"

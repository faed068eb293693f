#!/usr/bin/env bash
# Runs in a test's world (spec/support/network), and makes it answer for the hosts that the manual and
# the examples name, with a root certificate that the world's programs trust.
set -euo pipefail
names=(example.com {api,registry}.example.com github.com api.github.com packages.npmjs.org)

printf '127.0.0.1 localhost\n203.0.113.1 %s\n' "${names[*]}" >hosts
mount --bind hosts /etc/hosts
printf -v alternatives ',DNS:%s' "${names[@]}"
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=server -CA ca.pem \
  -CAkey ca.key -addext basicConstraints=CA:FALSE -addext "subjectAltName=${alternatives#,}" \
  -keyout server.key -out server.pem 2>/dev/null
mkdir certs
cp ca.pem certs/ca-certificates.crt
cp ca.pem "certs/$(openssl x509 -in ca.pem -noout -hash).0"
mount --bind certs /etc/ssl/certs

cp -R "$(dirname "$0")/project" project
chmod -R u+w project
cp ca.pem project/company-ca.pem
git -C project init -qb main
git -C project add .
git -C project -c user.name=Test -c user.email=test@example.com commit -qm Start
for name in widget private other; do
  git clone -q --bare project "example/$name.git"
done
exec node "$(dirname "$0")/servers.js"

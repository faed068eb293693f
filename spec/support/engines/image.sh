#!/usr/bin/env bash
# usage: image.sh FILE
# Writes a root filesystem for tests, as a tar file: bash, curl, the GNU file and text tools, and BusyBox.
set -euo pipefail
folder=$(mktemp -d "$1.XXXXXX")
trap 'rm -rf "$folder"' EXIT
cd "$folder"
chmod 755 .
mkdir -p usr/{bin,sbin,lib,lib64} etc root home/user
mkdir -m 1777 tmp
ln -s usr/{bin,sbin,lib,lib64} .
chown 1000:1000 home/user

programs=(/usr/bin/{bash,cat,chmod,cp,curl,dd,env,find,grep,head,id,ls,mkdir,mv,rm,sed,sleep,sort,stat,stty,tail,tr})
cp "${programs[@]}" /usr/bin/busybox usr/bin
ldd "${programs[@]}" | grep -o '[[:space:]]/[^ ]*' | sort -u | xargs realpath -s | sed 's,^/usr,,' |
  (cd /usr && sed 's,^/,,' | xargs cp -L --parents -t "$folder/usr")
busybox --install -s usr/bin
printf '%s\n' root:x:0:0::/root:/bin/bash user:x:1000:1000::/home/user:/bin/bash \
  nobody:x:65534:65534::/:/bin/false >etc/passwd
printf '%s\n' root:x:0: user:x:1000: nogroup:x:65534: >etc/group
cp --parents /etc/ssl/certs/ca-certificates.crt .
tar -cf "$1" .

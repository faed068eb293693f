#!/usr/bin/env bash
# Runs before the box is made, since that has no network. Later kubelets drop cgroup v1.
set -euo pipefail
version=1.34.3
exec 9>"$ENGINES_CACHE/kubernetes.lock"
flock 9
if [[ ! -d $ENGINES_CACHE/kubernetes-$version/conda-meta ]]; then
  echo "Installing Kubernetes $version" >&2
  micromamba create --quiet --yes --prefix "$ENGINES_CACHE/kubernetes-$version" --channel conda-forge \
    "kubernetes-server=$version" "kubernetes-client=$version" >&2 ||
    { rm -rf "$ENGINES_CACHE/kubernetes-$version" && exit 1; }
fi
ln -sfn "kubernetes-$version" "$ENGINES_CACHE/kubernetes"

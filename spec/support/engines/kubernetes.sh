#!/usr/bin/env bash
# Starts a cluster of one node in a box. Its administrator's kubeconfig is /run/box/kubeconfig. The API
# server and containerd come back whenever they are killed, as under a service manager.
set -euo pipefail
support=$(cd "$(dirname "$0")/../kubernetes" && pwd)
node=10.88.0.1
ln -sf "$ENGINES_CACHE/kubernetes/bin/kubectl" /usr/local/bin/
export PATH=$ENGINES_CACHE/kubernetes/bin:$PATH KUBECONFIG=/run/box/kubeconfig
mkdir -p /run/kubernetes /etc/cni/net.d /var/lib/{kubelet,volumes}
cd /run/kubernetes

hostname node
# The provisioner of host paths knows no other place.
mkdir -p /tmp/hostpath_pv
mount --bind /var/lib/volumes /tmp/hostpath_pv
# Left to itself, a bridge changes its address as pods come and go, and cuts off those that knew the last.
ip link add cni0 address 02:00:00:00:00:01 type bridge
ip address add $node/24 dev cni0
ip link set cni0 up
echo "nameserver $node" >resolv.conf

certify() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
    -keyout "$1.key" -out "$1.pem" "${@:2}" 2>/dev/null
}
signed=(-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE)
certify ca -subj /CN=cluster
certify server -subj /CN=server "${signed[@]}" -addext "subjectAltName=IP:$node,IP:10.96.0.1,DNS:kubernetes"
certify admin -subj /O=system:masters/CN=admin "${signed[@]}"
cat >"$KUBECONFIG" <<END
apiVersion: v1
kind: Config
current-context: box
contexts:
- name: box
  context: {cluster: box, user: admin}
clusters:
- name: box
  cluster:
    server: https://$node:6443
    certificate-authority-data: $(base64 -w 0 ca.pem)
users:
- name: admin
  user:
    client-certificate-data: $(base64 -w 0 admin.pem)
    client-key-data: $(base64 -w 0 admin.key)
END
ip route add 10.96.0.0/24 dev cni0 # the services
cp "$support/bridge.conflist" /etc/cni/net.d/

# keep NAME COMMAND...
keep() {
  while :; do
    "${@:2}" &
    echo $! >"/run/$1.pid"
    wait $! || sleep 0.1
  done >"/run/box/$1.log" 2>&1 &
}

await() {
  for _ in {1..1800}; do
    ! "$@" >/dev/null 2>&1 || return 0
    sleep 0.1
  done
  "$@"
}

ask() {
  curl -sSf --noproxy '*' --cacert ca.pem --cert admin.pem --key admin.key "https://$node:6443$1"
}

keep etcd etcd --data-dir /run/etcd --listen-client-urls http://127.0.0.1:2379 \
  --advertise-client-urls http://127.0.0.1:2379 --listen-peer-urls http://127.0.0.1:2380 \
  --heartbeat-interval 10 --election-timeout 100
keep containerd containerd --config "$support/containerd.toml"
keep apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address $node \
  --authorization-mode RBAC --service-cluster-ip-range 10.96.0.0/24 \
  --tls-cert-file server.pem --tls-private-key-file server.key --client-ca-file ca.pem \
  --kubelet-preferred-address-types InternalIP --kubelet-client-certificate admin.pem \
  --kubelet-client-key admin.key --service-account-key-file ca.pem --service-account-signing-key-file ca.key \
  --service-account-issuer https://kubernetes --audit-policy-file "$support/audit.yaml" --audit-log-path /run/audit
await ctr version
"$support/images.sh"
await ask /readyz

# Fewer controllers start sooner. The one for host paths serves claims.
controllers=deployment,replicaset,serviceaccount,root-ca-cert-publisher,garbagecollector,namespace,resourcequota
controllers+=,persistentvolume-binder,pvc-protection,pv-protection,endpointslice
quick=(--kubeconfig "$KUBECONFIG" --secure-port 0 --leader-elect=false --kube-api-qps 500 --kube-api-burst 500)
keep controllers kube-controller-manager "${quick[@]}" --controllers "$controllers" \
  --enable-hostpath-provisioner --root-ca-file ca.pem
keep scheduler kube-scheduler "${quick[@]}"
# Under cgroup v1 the kubelet insists on seeing the memory hierarchy, which the box lacks.
keep kubelet unshare --mount --propagation unchanged "$support/kubelet.sh" --kubeconfig "$KUBECONFIG" \
  --config "$support/kubelet.yaml" --node-ip $node
keep proxy kube-proxy --kubeconfig "$KUBECONFIG" --proxy-mode nftables --oom-score-adj 0 --masquerade-all \
  --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
kubectl create -f "$support/storage.yaml"
await kubectl wait --for condition=Ready node/node
await kubectl taint node node node.kubernetes.io/not-ready- # the controller that would is left out
await ask /api/v1/namespaces/default/serviceaccounts/default

apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 10.88.0.1
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
tlsCertFile: /run/kubernetes/server.pem
tlsPrivateKeyFile: /run/kubernetes/server.key
authentication:
  x509: {clientCAFile: /run/kubernetes/ca.pem}
resolvConf: /run/kubernetes/resolv.conf
clusterDNS: [10.88.0.1]
clusterDomain: cluster.local
cgroupDriver: cgroupfs
failCgroupV1: false
cgroupsPerQOS: false
enforceNodeAllocatable: []
oomScoreAdj: 0
failSwapOn: false
makeIPTablesUtilChains: false
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 0%, nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%}
kubeAPIQPS: 500
kubeAPIBurst: 500
maxPods: 240

moonbox_library(pod_ares PACKAGES libcares)
moonbox_library(pod_nftables PACKAGES libnftables)
moonbox_extension(pod providers/kubernetes/pod divert pod_ares pod_nftables)

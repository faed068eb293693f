moonbox_library(plumbing_mnl PACKAGES libmnl)
moonbox_library(plumbing_nftnl PACKAGES libnftnl)
moonbox_extension(plumbing providers/native/plumbing plumbing_nftnl plumbing_mnl)

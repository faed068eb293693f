moonbox_library(base64_nettle PACKAGES nettle)
moonbox_extension(base64 core/base64 base64_nettle)

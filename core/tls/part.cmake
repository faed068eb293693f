moonbox_library(tls_ssl PACKAGES libssl)
moonbox_library(tls_crypto PACKAGES libcrypto)
moonbox_extension(tls core/tls tls_ssl tls_crypto)

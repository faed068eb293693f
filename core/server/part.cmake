moonbox_library(server_http PACKAGES libmicrohttpd>=0.9.75)
moonbox_library(server_nettle PACKAGES nettle)
moonbox_library(server_zlib PACKAGES zlib)
moonbox_extension(server core/server server_http server_nettle server_zlib)

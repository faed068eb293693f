moonbox_library(http_curl PACKAGES libcurl>=7.87)
moonbox_extension(http core/http http_curl)

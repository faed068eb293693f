moonbox_library(archive_library PACKAGES libarchive>=3.6)
moonbox_library(archive_nettle PACKAGES nettle)
moonbox_extension(archive core/archive archive_library archive_nettle)

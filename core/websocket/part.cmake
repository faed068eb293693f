find_library(WSLAY_LIBRARY wslay REQUIRED) # it has no pkg-config file
moonbox_library(websocket_nettle PACKAGES nettle)
moonbox_extension(websocket core/websocket "${WSLAY_LIBRARY}" websocket_nettle)

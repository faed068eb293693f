// libcurl's multi interface on the event loop. It holds the connections that transfers share.
#pragma once

#include <curl/curl.h>
#include <lua.h>

// Starts the client, which lasts as long as the Lua state. `on_done` hears of each transfer's end.
void client_open(lua_State *L, void (*on_done)(CURL *easy, CURLcode result));

CURLMcode client_add(CURL *easy);
void client_remove(CURL *easy);

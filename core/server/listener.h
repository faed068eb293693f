#pragma once

#include <lua.h>

// listen(host, port, mostConnections, idleSeconds)
int listener_open(lua_State *L);

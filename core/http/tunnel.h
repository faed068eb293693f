// A transfer that only connects, through TLS and any proxy, and then carries bytes as they are.
#pragma once

#include <lua.h>

int l_tunnel_receive(lua_State *L);
int l_tunnel_send(lua_State *L);

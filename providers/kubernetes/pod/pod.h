// What a gateway needs in a pod, where it shares one network namespace with the sandbox. Its own
// packets carry a mark, which takes a capability that the sandbox's container lacks.
#pragma once

#include <lua.h>

// resolver.c
int l_resolve(lua_State *L);

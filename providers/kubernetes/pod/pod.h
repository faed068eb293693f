// What a gateway needs in a pod, where it shares one network namespace with the sandbox. Its own
// packets carry a mark, which takes a capability that the sandbox's container lacks.
#pragma once

#include "base/error.h"

#include <lua.h>
#include <stdint.h>

// routes.c
// Has packets with this mark delivered in the pod, whatever their destination. Can be repeated.
int routes_keep_marked(int family, uint32_t mark, struct error *error);

// resolver.c
int l_resolve(lua_State *L);

#pragma once

#include <lua.h>

// A new Lua state, for the one that a process has. Its first small objects come from one block
// that the kernel maps in a single step, which is most of the memory that a short run needs.
lua_State *allocator_new_state(void);

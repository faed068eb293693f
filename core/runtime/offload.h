// Runs blocking work on libuv's threads while the task that asked for it waits.
#pragma once

#include <lua.h>

// Pushes a job and returns its zeroed argument block, which must hold copies of all that the work
// reads: a cancelled task does not wait for it.
void *offload_prepare(lua_State *L, size_t size);

// Starts the job on top of the stack. `conclude` then pushes the binding's results.
int offload_run(lua_State *L, void (*work)(void *argument),
                int (*conclude)(lua_State *L, void *argument));

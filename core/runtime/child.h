// A process of the host, held by a pidfd, so that a reused id is never waited on or signalled.
#pragma once

#include <lua.h>
#include <sys/types.h>

// Pushes a handle for `pid` and takes `pidfd`. A child is reaped even if its handle is dropped.
void child_push(lua_State *L, pid_t pid, int pidfd);

// The pidfd of the handle at `index`, which keeps it. -1 once the process has ended.
int child_check_pidfd(lua_State *L, int index);

// The descriptors of the streams in the list at `index`; -1 for each `false`. Returns the count.
enum { CHILD_MOST_FDS = 8 };
int child_check_fds(lua_State *L, int index, int fds[CHILD_MOST_FDS]);

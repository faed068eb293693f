// Tasks are Lua coroutines that one scheduler runs on one libuv loop.
//
// A binding never waits for a result, only for a change: it tries its operation, and where that
// would block it returns task_wait(L, list, itself). Callbacks do nothing but wake a list.
#pragma once

#include <lua.h>
#include <stdbool.h>
#include <sys/queue.h>
#include <uv.h>

struct task;

// Zeroed means empty. Its owner must be on the stack of each task that waits on it.
struct waitlist {
    LIST_HEAD(, task) tasks;
};

uv_loop_t *task_loop(void);

// Suspends the running task until `list` is woken, then calls `retry` with the same stack. Raises
// instead if the task is cancelled.
int task_wait(lua_State *L, struct waitlist *list, lua_CFunction retry);

void waitlist_wake(struct waitlist *list);

static inline bool waitlist_is_empty(const struct waitlist *list) {
    return LIST_EMPTY(&list->tasks);
}

// Closes a handle that was allocated by itself, frees it once libuv lets go, and clears *handle.
void task_discard_handle(void *handle_pointer);

// Runs the function on top of the stack as the first task, until it returns its status.
int task_run_main(lua_State *L);

// Frees the loop, once the Lua state is closed.
void task_shutdown(void);

// The coroutine that runs now, or NULL. A signal handler may call it.
lua_State *task_running_thread(void);

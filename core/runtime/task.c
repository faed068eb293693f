#include "runtime/task.h"

#include "base/memory.h"
#include "runtime/binding.h"

#include <math.h>
#include <stdlib.h>

#define TASK_CLASS "moonbox.Task"
#define EVENT_CLASS "moonbox.Event"

enum { VALUE_THREAD = 1, VALUE_CANCELLATION, VALUE_COUNT = VALUE_CANCELLATION };
enum { STATUS_BUG = 125 };

enum phase { PHASE_READY, PHASE_RUNNING, PHASE_WAITING, PHASE_DONE };

struct task {
    lua_State *thread;
    int reference; // pins the task until it is done
    enum phase phase;
    bool cancelled;
    bool timed_out;
    bool listed;
    int shields;
    uv_timer_t *timer;
    LIST_ENTRY(task) waiting;
    STAILQ_ENTRY(task) ready;
};

static uv_loop_t loop;
static bool inside_loop;
static STAILQ_HEAD(ready_queue, task) ready_tasks = STAILQ_HEAD_INITIALIZER(ready_tasks);
static struct task *volatile running;
static char wait_tag; // what a task yields, to be told from a yield of the user's own

uv_loop_t *task_loop(void) {
    return &loop;
}

lua_State *task_running_thread(void) {
    return running ? running->thread : NULL;
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

void task_discard_handle(void *handle_pointer) {
    uv_handle_t **handle = handle_pointer;
    if (*handle) {
        uv_close(*handle, free_handle);
        *handle = NULL;
    }
}

static void stop_waiting(struct task *task) {
    if (task->listed) {
        LIST_REMOVE(task, waiting);
        task->listed = false;
    }
    if (task->timer) {
        uv_timer_stop(task->timer);
    }
}

static void make_ready(struct task *task) {
    stop_waiting(task);
    if (task->phase == PHASE_WAITING) {
        task->phase = PHASE_READY;
        STAILQ_INSERT_TAIL(&ready_tasks, task, ready);
        if (inside_loop) {
            uv_stop(&loop); // or this turn could still go to sleep
        }
    }
}

void waitlist_wake(struct waitlist *list) {
    // The newest is first in the list; wake the oldest first.
    struct waitlist oldest_first = {0};
    for (struct task *task; (task = LIST_FIRST(&list->tasks));) {
        LIST_REMOVE(task, waiting);
        LIST_INSERT_HEAD(&oldest_first.tasks, task, waiting);
    }
    while (!waitlist_is_empty(&oldest_first)) {
        make_ready(LIST_FIRST(&oldest_first.tasks));
    }
}

static void raise_if_cancelled(lua_State *L, struct task *task) {
    if (task->cancelled && task->shields == 0) {
        task->cancelled = false; // once, so that cleanup can wait again
        lua_rawgeti(L, LUA_REGISTRYINDEX, task->reference);
        lua_getiuservalue(L, -1, VALUE_CANCELLATION);
        lua_error(L);
    }
}

static int on_resume(lua_State *L, int status, lua_KContext retry) {
    (void)status;
    raise_if_cancelled(L, running);
    return ((lua_CFunction)retry)(L); // NOLINT(performance-no-int-to-ptr)
}

static struct task *begin_wait(lua_State *L) {
    struct task *task = running;
    if (!task || !lua_isyieldable(L)) {
        failure_raise(L, "invalid_options",
                      "moonbox cannot wait inside require, a finalizer, or a callback of a "
                      "function such as table.sort or string.gsub; call it from a plain function");
        abort();
    }
    stop_waiting(task);
    raise_if_cancelled(L, task);
    return task;
}

static int suspend(lua_State *L, struct task *task, struct waitlist *list, lua_CFunction retry) {
    if (list) {
        LIST_INSERT_HEAD(&list->tasks, task, waiting);
        task->listed = true;
    }
    lua_pushlightuserdata(L, &wait_tag);
    return lua_yieldk(L, 1, (lua_KContext)retry, on_resume);
}

int task_wait(lua_State *L, struct waitlist *list, lua_CFunction retry) {
    return suspend(L, begin_wait(L), list, retry);
}

static void on_timer(uv_timer_t *timer) {
    struct task *task = timer->data;
    task->timed_out = true;
    make_ready(task);
}

static int push_was_woken(lua_State *L) {
    lua_pushboolean(L, !running->timed_out);
    return 1;
}

static int wait_at_most(lua_State *L, struct waitlist *list, lua_Number ms) {
    struct task *task = begin_wait(L);
    task->timed_out = false;
    if (ms < (lua_Number)INT64_MAX) {
        if (!task->timer) {
            task->timer = memory_zeroed(sizeof *task->timer);
            uv_timer_init(&loop, task->timer);
            task->timer->data = task;
        }
        uv_update_time(&loop);
        // libuv counts whole milliseconds; one more keeps the wait from being short.
        uv_timer_start(task->timer, on_timer, ms > 0 ? (uint64_t)ceil(ms) + 1 : 0, 0);
    }
    return suspend(L, task, list, push_was_woken);
}

static int l_sleep(lua_State *L) {
    lua_Number ms = luaL_checknumber(L, 1);
    luaL_argcheck(L, !isnan(ms), 1, "is not a number");
    return wait_at_most(L, NULL, ms);
}

static int l_event_wait(lua_State *L) {
    return wait_at_most(L, luaL_checkudata(L, 1, EVENT_CLASS), luaL_optnumber(L, 2, HUGE_VAL));
}

static int l_event_wake(lua_State *L) {
    waitlist_wake(luaL_checkudata(L, 1, EVENT_CLASS));
    return 0;
}

static int l_event(lua_State *L) {
    static const luaL_Reg methods[] = {{"wait", l_event_wait}, {"wake", l_event_wake}, {0}};
    binding_new(L, EVENT_CLASS, sizeof(struct waitlist), 0, methods);
    return 1;
}

static int l_cancel(lua_State *L) {
    struct task *task = luaL_checkudata(L, 1, TASK_CLASS);
    lua_settop(L, 2);
    lua_setiuservalue(L, 1, VALUE_CANCELLATION);
    task->cancelled = true;
    if (task->shields == 0) {
        make_ready(task);
    }
    return 0;
}

static int l_is_done(lua_State *L) {
    const struct task *task = luaL_checkudata(L, 1, TASK_CLASS);
    lua_pushboolean(L, task->phase == PHASE_DONE);
    return 1;
}

static int l_collect(lua_State *L) {
    struct task *task = lua_touserdata(L, 1);
    task->phase = PHASE_DONE; // only a closing state collects a task that is not
    stop_waiting(task);
    task_discard_handle(&task->timer);
    return 0;
}

static int l_spawn(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"cancel", l_cancel}, {"isDone", l_is_done}, {"__gc", l_collect}, {0}};
    luaL_checktype(L, 1, LUA_TFUNCTION);
    struct task *task = binding_new(L, TASK_CLASS, sizeof *task, VALUE_COUNT, methods);
    task->thread = lua_newthread(L);
    lua_sethook(task->thread, NULL, 0, 0); // it would inherit a pending interrupt
    lua_setiuservalue(L, -2, VALUE_THREAD);
    lua_pushvalue(L, 1);
    lua_xmove(L, task->thread, 1);
    lua_pushvalue(L, -1);
    task->reference = luaL_ref(L, LUA_REGISTRYINDEX);
    task->phase = PHASE_WAITING;
    make_ready(task);
    return 1;
}

static int l_current(lua_State *L) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, running ? running->reference : LUA_NOREF);
    return 1;
}

static int l_shield(lua_State *L) {
    luaL_argcheck(L, running, 1, "no task runs");
    running->shields += (int)luaL_checkinteger(L, 1);
    return 0;
}

static int l_now(lua_State *L) {
    lua_pushnumber(L, (lua_Number)uv_hrtime() / 1e6);
    return 1;
}

int luaopen_moonbox_core_task(lua_State *L) {
    static const luaL_Reg functions[] = {{"spawn", l_spawn},
                                         {"current", l_current},
                                         {"event", l_event},
                                         {"sleep", l_sleep},
                                         {"shield", l_shield},
                                         {"now", l_now},
                                         {0}};
    luaL_newlib(L, functions);
    lua_pushlightuserdata(L, &wait_tag);
    lua_setfield(L, -2, "waitTag");
    return 1;
}

// Task bodies catch their own errors, so one that gets here is a bug.
static void report_bug(lua_State *L, lua_State *thread) {
    luaL_traceback(L, thread, luaL_tolstring(thread, -1, NULL), 0);
    fprintf(stderr, "moonbox: internal error: %s\n", lua_tostring(L, -1));
    exit(STATUS_BUG);
}

static void resume(lua_State *L, struct task *task) {
    int results;
    task->phase = PHASE_RUNNING;
    running = task;
    int status = lua_resume(task->thread, L, 0, &results);
    running = NULL;
    if (lua_gethookmask(task->thread) == LUA_MASKCOUNT) {
        lua_sethook(task->thread, NULL, 0, 0); // it waits, so it needs no interrupt
    }
    if (status == LUA_YIELD) {
        bool waits = results == 1 && lua_touserdata(task->thread, -1) == &wait_tag;
        lua_pop(task->thread, results);
        task->phase = PHASE_WAITING;
        if (!waits) {
            make_ready(task);
        }
    } else if (status == LUA_OK) {
        task->phase = PHASE_DONE;
        stop_waiting(task);
        task_discard_handle(&task->timer);
        luaL_unref(L, LUA_REGISTRYINDEX, task->reference);
    } else {
        report_bug(L, task->thread);
    }
}

// Tasks that become ready meanwhile wait for the next round, so that none can starve the loop.
static void run_ready_tasks(lua_State *L, const struct task *main) {
    struct ready_queue round = STAILQ_HEAD_INITIALIZER(round);
    STAILQ_CONCAT(&round, &ready_tasks);
    for (struct task *task; main->phase != PHASE_DONE && (task = STAILQ_FIRST(&round));) {
        STAILQ_REMOVE_HEAD(&round, ready);
        resume(L, task);
    }
}

int task_run_main(lua_State *L) {
    int result = uv_loop_init(&loop);
    if (result < 0) {
        return luaL_error(L, "cannot start the event loop: %s", uv_strerror(result));
    }
    lua_pushcfunction(L, l_spawn);
    lua_insert(L, -2);
    lua_call(L, 1, 1);
    struct task *main = lua_touserdata(L, -1);
    for (run_ready_tasks(L, main); main->phase != PHASE_DONE; run_ready_tasks(L, main)) {
        inside_loop = true;
        int alive = uv_run(&loop, STAILQ_EMPTY(&ready_tasks) ? UV_RUN_ONCE : UV_RUN_NOWAIT);
        inside_loop = false;
        if (!alive && STAILQ_EMPTY(&ready_tasks)) {
            return luaL_error(L, "every task waits for another, so none can go on");
        }
    }
    return (int)lua_tointeger(main->thread, -1);
}

static void close_handle(uv_handle_t *handle, void *unused) {
    (void)unused;
    if (!uv_is_closing(handle)) {
        uv_close(handle, NULL);
    }
}

void task_shutdown(void) {
    if (loop.backend_fd > 0) {
        uv_walk(&loop, close_handle, NULL);
        uv_run(&loop, UV_RUN_DEFAULT);
        uv_loop_close(&loop);
    }
}

// Signals as something that a task can wait for.
#include "runtime/binding.h"
#include "runtime/task.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

// Lua code that runs this many instructions after a signal is in a loop that will not wait.
enum { BUSY_INSTRUCTIONS = 1000000 };

// No hook reaches a blocking read or the user's own coroutine. An interrupt that is not taken
// within this time ends the program as if it had not been caught.
enum { STUCK_SECONDS = 3 };

static atomic_ullong pending;
static volatile sig_atomic_t interrupting; // bit N set: signal N also breaks into busy Lua code
static volatile sig_atomic_t last_interrupt;
static uv_async_t notice;
static struct waitlist waiters;

static void on_busy(lua_State *L, lua_Debug *unused) {
    (void)unused;
    lua_sethook(L, NULL, 0, 0);
    failure_push(L, "cancelled", "interrupted", NULL);
    binding_set_integer(L, "signal", last_interrupt);
    lua_error(L);
}

// Any pipe raises SIGPIPE, but only the end of standard output concerns the whole program.
static bool stdout_is_broken(void) {
    struct pollfd probe = {.fd = STDOUT_FILENO};
    return poll(&probe, 1, 0) > 0;
}

static void on_stuck(int unused) {
    (void)unused;
    if (atomic_load(&pending) >> last_interrupt & 1) {
        signal(last_interrupt, SIG_DFL);
        raise(last_interrupt);
    }
}

static void interrupt(lua_State *thread, int signal) {
    last_interrupt = signal;
    lua_sethook(thread, on_busy, LUA_MASKCOUNT, BUSY_INSTRUCTIONS); // Lua does too
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_stuck, .sa_flags = SA_RESTART}, NULL);
    alarm(STUCK_SECONDS);
}

static void on_signal(int signal) {
    int saved = errno;
    if (signal != SIGPIPE || stdout_is_broken()) {
        // A loop that prints raises SIGPIPE again and again, which must not restart the count.
        bool repeated = atomic_fetch_or(&pending, 1ULL << signal) >> signal & 1;
        uv_async_send(&notice); // NOLINT(bugprone-signal-handler): libuv documents it as safe
        lua_State *thread = task_running_thread();
        if (thread && !repeated && (interrupting >> signal & 1)) {
            interrupt(thread, signal);
        }
    }
    errno = saved;
}

static void on_notice(uv_async_t *handle) {
    (void)handle;
    waitlist_wake(&waiters);
}

static int check_signal(lua_State *L) {
    lua_Integer signal = luaL_checkinteger(L, 1);
    luaL_argcheck(L, signal > 0 && signal < SIGSYS, 1, "is no signal that can be caught here");
    return (int)signal;
}

static int l_catch(lua_State *L) {
    int signal = check_signal(L);
    if (!notice.loop) {
        uv_async_init(task_loop(), &notice, on_notice);
        uv_unref((uv_handle_t *)&notice);
    }
    interrupting = (interrupting & ~(1 << signal)) | lua_toboolean(L, 2) << signal;
    struct sigaction action;
    // What the parent chose to ignore, as nohup does, stays ignored.
    if (sigaction(signal, NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
        action = (struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART};
        sigaction(signal, &action, NULL);
    }
    return 0;
}

static int l_ignore(lua_State *L) {
    signal(check_signal(L), SIG_IGN);
    return 0;
}

static int l_next(lua_State *L) {
    unsigned long long waiting = atomic_load(&pending);
    if (waiting == 0) {
        return task_wait(L, &waiters, l_next);
    }
    int signal = __builtin_ctzll(waiting);
    atomic_fetch_and(&pending, ~(1ULL << signal));
    lua_pushinteger(L, signal);
    return 1;
}

static int l_number(lua_State *L) {
    const char *name = luaL_checkstring(L, 1);
    for (int signal = 1; signal < NSIG; signal++) {
        const char *known = sigabbrev_np(signal);
        if (known && strcmp(known, name) == 0) {
            lua_pushinteger(L, signal);
            return 1;
        }
    }
    return 0;
}

int luaopen_moonbox_core_signals(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"catch", l_catch}, {"ignore", l_ignore}, {"next", l_next}, {"number", l_number}, {0}};
    luaL_newlib(L, functions);
    return 1;
}

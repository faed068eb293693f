// moonbox: sets up Lua and the event loop, and runs `moonbox.cli` as the first task.
#include "base/sanitizer.h"
#include "runtime/allocator.h"
#include "runtime/modules.h"
#include "runtime/task.h"

#include <fcntl.h>
#include <lauxlib.h>
#include <lualib.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    STATUS_FAILED = 125,
    HEAP_STEP = 512 << 10,
    LARGE_BLOCK = 4 << 20,
    FIRST_COLLECTION_KIB = 2048
};

struct invocation {
    int argc;
    char **argv;
    int status;
};

static void do_nothing(int signal) {
    (void)signal;
}

static void prepare_process(void) {
    // With a standard stream closed, the next file to be opened would take its place.
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0) {
            exit(STATUS_FAILED);
        }
    }
    // A handler, because children would inherit SIG_IGN.
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART}, NULL);
    signal(SIGCHLD, SIG_DFL);
    // Bulk data comes and goes in large blocks, which must not cost page faults each time.
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
    mallopt(M_TRIM_THRESHOLD, 2 * LARGE_BLOCK);
    mallopt(M_TOP_PAD, HEAP_STEP);
}

static int run(lua_State *L) {
    struct invocation *invocation = lua_touserdata(L, 1);
    luaL_openlibs(L);
    modules_install(L);
    luaL_newmetatable(L, "moonbox.Error");
    lua_getglobal(L, "require");
    lua_pushliteral(L, "moonbox.cli");
    lua_call(L, 1, 1);
    lua_createtable(L, invocation->argc, 0);
    for (int i = 1; i < invocation->argc; i++) {
        lua_pushstring(L, invocation->argv[i]);
        lua_rawseti(L, -2, i);
    }
    lua_call(L, 1, 1);
    invocation->status = task_run_main(L);
    return 0;
}

int main(int argc, char **argv) {
    prepare_process();
    sanitizer_start();
    struct invocation invocation = {.argc = argc, .argv = argv, .status = STATUS_FAILED};
    lua_State *L = allocator_new_state();
    if (!L) {
        return STATUS_FAILED;
    }
    // A short run ends before a collection would pay off. A step backwards puts the first one off.
    lua_gc(L, LUA_GCSTEP, -FIRST_COLLECTION_KIB);
    lua_pushcfunction(L, run);
    lua_pushlightuserdata(L, &invocation);
    if (lua_pcall(L, 1, 0, 0) != LUA_OK) {
        fprintf(stderr, "moonbox: %s\n", luaL_tolstring(L, -1, NULL));
    }
    lua_close(L);
    task_shutdown();
    return invocation.status;
}

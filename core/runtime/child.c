#include "runtime/child.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/process_tree.h"
#include "runtime/binding.h"
#include "runtime/stream.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#define CHILD_CLASS "moonbox.Child"

// It lasts until the process has ended and Lua has let go of it.
struct child {
    uv_poll_t poll;
    int pidfd; // -1 once the process has ended
    pid_t pid;
    int owners;
    siginfo_t status;
    bool is_borrowed; // somebody else reaps it
    struct waitlist waiters;
    LIST_ENTRY(child) link;
};

static LIST_HEAD(, child) children;

// For those that outlive this process, such as a keeper.
__attribute__((destructor)) static void free_children(void) {
    for (struct child *child; (child = LIST_FIRST(&children));) {
        LIST_FIRST(&children) = LIST_NEXT(child, link);
        free(child);
    }
}

static void release(struct child *child) {
    if (--child->owners == 0) {
        LIST_REMOVE(child, link);
        free(child);
    }
}

static void on_closed(uv_handle_t *handle) {
    release(CONTAINER_OF(handle, struct child, poll));
}

static void on_ended(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    struct child *child = CONTAINER_OF(poll, struct child, poll);
    waitid(P_PIDFD, (id_t)child->pidfd, &child->status, WEXITED | WNOHANG);
    uv_close((uv_handle_t *)poll, on_closed);
    fd_close(&child->pidfd);
    waitlist_wake(&child->waiters);
}

static struct child *check_child(lua_State *L) {
    return *(struct child **)luaL_checkudata(L, 1, CHILD_CLASS);
}

int child_check_pidfd(lua_State *L, int index) {
    return (*(struct child **)luaL_checkudata(L, index, CHILD_CLASS))->pidfd;
}

static int l_wait(lua_State *L) {
    struct child *child = check_child(L);
    if (child->pidfd >= 0) {
        return task_wait(L, &child->waiters, l_wait);
    }
    lua_newtable(L);
    if (child->status.si_pid) {
        lua_pushinteger(L, child->status.si_status);
        lua_setfield(L, -2, child->status.si_code == CLD_EXITED ? "exitCode" : "signal");
    }
    return 1;
}

static int l_signal(lua_State *L) {
    struct child *child = check_child(L);
    int signal = (int)luaL_checkinteger(L, 2);
    if (child->pidfd >= 0 && lua_toboolean(L, 3)) {
        kill(-child->pid, signal); // not reaped, so the group's id is still its own
    } else if (child->pidfd >= 0) {
        pidfd_send_signal(child->pidfd, signal, NULL, 0);
    }
    return 0;
}

static int l_kill(lua_State *L) {
    struct child *child = check_child(L);
    if (child->pidfd >= 0) {
        pidfd_send_signal(child->pidfd, SIGKILL, NULL, 0);
    }
    return l_wait(L);
}

static int l_pid(lua_State *L) {
    lua_pushinteger(L, check_child(L)->pid);
    return 1;
}

static int l_collect(lua_State *L) {
    struct child *child = check_child(L);
    if (child->is_borrowed && child->pidfd >= 0) {
        uv_close((uv_handle_t *)&child->poll, on_closed);
        fd_close(&child->pidfd);
    }
    release(child);
    return 0;
}

void child_push(lua_State *L, pid_t pid, int pidfd) {
    static const luaL_Reg methods[] = {{"wait", l_wait}, {"signal", l_signal}, {"kill", l_kill},
                                       {"pid", l_pid},   {"__gc", l_collect},  {0}};
    struct child **handle = binding_new(L, CHILD_CLASS, sizeof(void *), 0, methods);
    struct child *child = *handle = memory_zeroed(sizeof *child);
    *child = (struct child){.pid = pid, .pidfd = pidfd, .owners = 1};
    LIST_INSERT_HEAD(&children, child, link);
    int result = uv_poll_init(task_loop(), &child->poll, pidfd);
    if (result < 0) {
        fd_close(&child->pidfd);
        failure_raise(L, "io_failed", "cannot watch process %d: %s", pid, uv_strerror(result));
    }
    child->owners++;
    uv_poll_start(&child->poll, UV_READABLE, on_ended);
}

int child_check_fds(lua_State *L, int index, int fds[CHILD_MOST_FDS]) {
    index = lua_absindex(L, index);
    luaL_checktype(L, index, LUA_TTABLE);
    int count = (int)lua_rawlen(L, index);
    luaL_argcheck(L, count > STDERR_FILENO && count <= CHILD_MOST_FDS, index,
                  "bad count of streams");
    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, index, i + 1);
        fds[i] = lua_toboolean(L, -1) ? stream_check(L, -1)->fd : -1;
        lua_pop(L, 1);
    }
    return count;
}

struct spawn_request {
    char **argv;
    char **env;
    const char *directory;
    int fds[CHILD_MOST_FDS];
    int fd_count;
};

static void plan_descriptors(posix_spawn_file_actions_t *actions,
                             const struct spawn_request *request) {
    // By way of spare numbers, so that placing one descriptor cannot overwrite another.
    int spare = request->fd_count;
    for (int i = 0; i < request->fd_count; i++) {
        spare = request->fds[i] >= spare ? request->fds[i] + 1 : spare;
    }
    for (int i = 0; i < request->fd_count; i++) {
        if (request->fds[i] >= 0) {
            posix_spawn_file_actions_adddup2(actions, request->fds[i], spare + i);
        }
    }
    for (int i = 0; i < request->fd_count; i++) {
        if (request->fds[i] >= 0) {
            posix_spawn_file_actions_adddup2(actions, spare + i, i);
        } else {
            posix_spawn_file_actions_addopen(actions, i, "/dev/null", O_RDWR, 0);
        }
    }
    posix_spawn_file_actions_addclosefrom_np(actions, request->fd_count);
}

static int spawn(const struct spawn_request *request, pid_t *pid) {
    sigset_t all;
    sigset_t none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    plan_descriptors(&actions, request);
    if (request->directory) {
        posix_spawn_file_actions_addchdir_np(&actions, request->directory);
    }
    int number =
        posix_spawnp(pid, request->argv[0], &actions, &attributes, request->argv, request->env);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return number;
}

static int l_spawn(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    struct spawn_request request = {.directory = binding_text_field(L, 1, "cwd")};
    lua_getfield(L, 1, "argv");
    request.argv = binding_push_strings(L, -1);
    luaL_argcheck(L, request.argv[0], 1, "argv is empty");
    request.env = lua_getfield(L, 1, "env") == LUA_TNIL ? environ : binding_push_strings(L, -1);
    lua_getfield(L, 1, "streams");
    request.fd_count = child_check_fds(L, -1, request.fds);

    pid_t pid;
    int number = spawn(&request, &pid);
    if (number != 0) {
        struct error error;
        char text[ERROR_TEXT_SIZE];
        error_set(&error, number, "cannot run %s%s%s", request.argv[0],
                  request.directory ? " in " : "", request.directory ? request.directory : "");
        failure_push(L, "exec_failed", error_text(&error, text), error_reason(&error));
        return lua_error(L);
    }
    child_push(L, pid, pidfd_open(pid, 0));
    return 1;
}

static pid_t lock_holder(int fd) {
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

static int open_lock_holder(const char *path, pid_t *pid) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    *pid = fd < 0 ? 0 : lock_holder(fd);
    AUTO_CLOSE int pidfd = *pid > 0 ? pidfd_open(*pid, 0) : -1;
    // If it still holds the lock, the id was not reused in between.
    return pidfd >= 0 && lock_holder(fd) == *pid ? fd_take(&pidfd) : -1;
}

static int l_holder_of(lua_State *L) {
    pid_t pid;
    int pidfd = open_lock_holder(binding_check_text(L, 1), &pid);
    if (pidfd < 0) {
        return 0;
    }
    child_push(L, pid, pidfd);
    (*(struct child **)lua_touserdata(L, -1))->is_borrowed = true;
    return 1;
}

// Where the held range starts, or -1.
static off_t held_from(const char *path) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct flock lock = {.l_type = F_WRLCK};
    bool held = fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    return held && lock.l_pid > 0 ? lock.l_start : -1;
}

static int l_is_held(lua_State *L) {
    off_t start = held_from(binding_check_text(L, 1));
    lua_pushboolean(L, start >= 0);
    lua_pushinteger(L, start);
    return 2;
}

static int l_signal_marked(lua_State *L) {
    struct process_tree tree = {.sandbox = (uint32_t)luaL_checkinteger(L, 1)};
    lua_pushinteger(L, process_tree_signal(&tree, (int)luaL_checkinteger(L, 2)));
    return 1;
}

int luaopen_moonbox_core_child(lua_State *L) {
    static const luaL_Reg functions[] = {{"spawn", l_spawn},
                                         {"holderOf", l_holder_of},
                                         {"isHeld", l_is_held},
                                         {"signalMarked", l_signal_marked},
                                         {0}};
    luaL_newlib(L, functions);
    return 1;
}

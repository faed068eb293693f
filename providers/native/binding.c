// Reads a plan from Lua and launches it.
#include "runtime/binding.h"

#include "native/plan.h"
#include "runtime/stream.h"

static const char *required_text(lua_State *L, int index, const char *key) {
    const char *text = binding_text_field(L, index, key);
    if (!text) {
        luaL_error(L, "the plan lacks %s", key);
    }
    return text;
}

static const char *item_text(lua_State *L, int step, int position) {
    const char *text =
        lua_rawgeti(L, step, position) == LUA_TSTRING ? binding_check_text(L, -1) : NULL;
    lua_pop(L, 1);
    return text;
}

// A step is { kind, path, source, options, writable = true }.
static struct step read_step(lua_State *L, int index) {
    static const char *const kinds[] = {"directory", "file",  "symlink", "bind",   "mirror",
                                        "cover",     "mount", "enter",   "attach", "graft",
                                        "guard",     "hide",  NULL};
    luaL_checktype(L, index, LUA_TTABLE);
    lua_rawgeti(L, index, 1);
    struct step step = {
        .kind = luaL_checkoption(L, -1, NULL, kinds),
        .path = item_text(L, index, 2),
        .source = item_text(L, index, 3),
        .options = item_text(L, index, 4),
        .writable = binding_flag_field(L, index, "writable"),
        .uid_map = binding_text_field(L, index, "uidMap"),
        .gid_map = binding_text_field(L, index, "gidMap"),
        .map_is_optional = binding_flag_field(L, index, "mapIsOptional"),
        .tree = -1,
    };
    lua_pop(L, 1);
    if (!step.path || step.path[0] != '/' || (!step.source && step.kind != STEP_DIRECTORY)) {
        luaL_error(L, "a step of the plan lacks its absolute path or its source");
    } else {
        step.path++;
    }
    return step;
}

static void read_steps(lua_State *L, struct plan *plan) {
    lua_getfield(L, 1, "steps");
    int list = lua_gettop(L);
    luaL_checktype(L, list, LUA_TTABLE);
    plan->step_count = lua_rawlen(L, list);
    plan->steps = lua_newuserdatauv(L, plan->step_count * sizeof *plan->steps, 0);
    for (size_t i = 0; i < plan->step_count; i++) {
        lua_rawgeti(L, list, (lua_Integer)i + 1);
        plan->steps[i] = read_step(L, lua_gettop(L));
        lua_pop(L, 1);
    }
}

static int l_launch(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    struct plan plan = {
        .guest = {.kind = STEP_BIND, .source = required_text(L, 1, "guest"), .tree = -1},
        .jobs = {.kind = STEP_BIND,
                 .source = required_text(L, 1, "jobs"),
                 .writable = true,
                 .tree = -1},
        .hostname = required_text(L, 1, "hostname"),
        .uid_map = required_text(L, 1, "uidMap"),
        .gid_map = required_text(L, 1, "gidMap"),
        .root_map = binding_text_field(L, 1, "rootMap"),
        .user_uid = (uid_t)binding_integer_field(L, 1, "userUid", 0),
        .user_gid = (gid_t)binding_integer_field(L, 1, "userGid", 0),
        .writable_root = binding_flag_field(L, 1, "writableRoot"),
        .no_set_ids = binding_flag_field(L, 1, "noSetIds"),
        .no_host_sockets = binding_flag_field(L, 1, "noHostSockets"),
        .ignore_owners = binding_flag_field(L, 1, "ignoreOwners"),
        .most_processes = (long)binding_integer_field(L, 1, "mostProcesses", -1),
    };
    read_steps(L, &plan);
    lua_getfield(L, 1, "argv");
    plan.argv = binding_push_strings(L, -1);
    lua_getfield(L, 1, "env");
    plan.env = binding_push_strings(L, -1);
    lua_getfield(L, 1, "streams");
    plan.fd_count = child_check_fds(L, -1, plan.fds);

    if (binding_flag_field(L, 1, "held")) {
        plan.held = &stream_push(L)->fd;
    } else {
        plan.borrows_memory = binding_flag_field(L, 1, "borrowsMemory");
    }

    struct error error;
    int pidfd = -1;
    pid_t pid = native_launch(&plan, &pidfd, &error);
    if (pid < 0) {
        return failure_raise_error(L, &error);
    }
    child_push(L, pid, pidfd);
    if (plan.held) {
        lua_insert(L, -2);
    }
    return plan.held ? 2 : 1;
}

int luaopen_moonbox_core_native(lua_State *L) {
    static const luaL_Reg functions[] = {{"launch", l_launch}, {0}};
    luaL_newlib(L, functions);
    return 1;
}

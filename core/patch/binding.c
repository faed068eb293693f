// Git's formats: the difference between two versions of a file, and its settings.
#include "runtime/binding.h"
#include "base/cleanup.h"
#include "base/file.h"

#include <git2.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { WHOLE_ID = 40 }; // git applies a binary patch only with whole ids

static int l_between(lua_State *L) {
    size_t old_size = 0;
    size_t new_size = 0;
    const char *old = luaL_optlstring(L, 1, NULL, &old_size);
    const char *new = luaL_optlstring(L, 2, NULL, &new_size);
    git_diff_options options;
    git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
    options.flags = GIT_DIFF_SHOW_BINARY;
    options.id_abbrev = WHOLE_ID;
    options.max_size = -1;
    git_patch *patch = NULL;
    git_buf text = {0};
    bool failed =
        git_patch_from_buffers(&patch, old, old_size, "f", new, new_size, "f", &options) < 0 ||
        git_patch_to_buf(&text, patch) < 0;
    git_patch_free(patch);
    if (!failed) {
        lua_pushlstring(L, text.ptr, text.size);
    }
    git_buf_dispose(&text);
    return failed
               ? failure_raise(L, "io_failed", "cannot make a patch: %s", git_error_last()->message)
               : 1;
}

static int add_entry(const git_config_entry *entry, void *state) {
    lua_State *L = state;
    if (entry->include_depth == 0) {
        lua_createtable(L, 0, 2);
        binding_set_text(L, "key", entry->name);
        binding_set_text(L, "value", entry->value);
        lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    }
    return 0;
}

static int l_settings(lua_State *L) {
    size_t size;
    const char *text = luaL_checklstring(L, 1, &size);
    lua_newtable(L);
    int fd = memfd_create("settings", MFD_CLOEXEC); // libgit2 parses only files
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    if (fd < 0 || file_write_all(fd, text, size) < 0 || access(path, R_OK) < 0) {
        fd_close(&fd);
        return failure_raise(L, "io_failed", "cannot read git's settings: %s", strerror(errno));
    }
    git_config *config = NULL;
    bool failed =
        git_config_open_ondisk(&config, path) < 0 || git_config_foreach(config, add_entry, L) < 0;
    git_config_free(config);
    fd_close(&fd);
    if (failed) {
        lua_pushnil(L);
        lua_pushstring(L, git_error_last()->message);
    }
    return failed ? 2 : 1;
}

int moonbox_extension_open(lua_State *L) {
    if (git_libgit2_init() < 0) {
        return failure_raise(L, "unavailable", "cannot start libgit2");
    }
    static const luaL_Reg functions[] = {{"between", l_between}, {"settings", l_settings}, {0}};
    luaL_newlib(L, functions);
    return 1;
}

// The difference between two versions of a file, as git writes it.
#include "runtime/binding.h"

#include <git2.h>
#include <stdbool.h>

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

int moonbox_extension_open(lua_State *L) {
    if (git_libgit2_init() < 0) {
        return failure_raise(L, "unavailable", "cannot start libgit2");
    }
    static const luaL_Reg functions[] = {{"between", l_between}, {0}};
    luaL_newlib(L, functions);
    return 1;
}

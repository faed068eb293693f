// moonbox.extension.search: runs a search over folders and files that Lua has fetched.
#include "runtime/binding.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "runtime/link_message.h"
#include "search/deadline.h"
#include "search/request.h"

#include <string.h>
#include <sys/mman.h>

enum { REQUEST = 1, LISTINGS, CONTENTS, ROOT_IS_FILE };

enum { LONGEST_RUN_MS = 5000 }; // no other task runs meanwhile

struct fetched {
    struct tree tree;
    lua_State *L;
    struct buffer frame;
    struct buffer rows;
    struct buffer missing; // in the form of a listing, with whole paths for names
};

static int l_release(lua_State *L) {
    struct fetched *fetched = lua_touserdata(L, 1);
    buffer_free(&fetched->frame);
    buffer_free(&fetched->rows);
    buffer_free(&fetched->missing);
    return 0;
}

// The table's string for a path. A number there is an errno; a path that is absent is noted.
static const char *look_up(const struct tree *tree, int table, const char *path, size_t *size) {
    struct fetched *fetched = (struct fetched *)tree;
    lua_State *L = fetched->L;
    int type = lua_getfield(L, table, path);
    const char *bytes = type == LUA_TSTRING ? lua_tolstring(L, -1, size) : NULL;
    int number = type == LUA_TNUMBER ? (int)lua_tointeger(L, -1) : ENOENT;
    lua_pop(L, 1);
    if (type == LUA_TNIL) {
        buffer_append(&fetched->missing, &(char){table == LISTINGS ? TREE_DIRECTORY : TREE_FILE},
                      1);
        buffer_append(&fetched->missing, path, strlen(path) + 1);
    }
    errno = number;
    return bytes;
}

static int list_fetched(const struct tree *tree, const char *path, struct buffer *entries) {
    size_t size;
    const char *listing = look_up(tree, LISTINGS, path, &size);
    if (listing && size > 0 && listing[size - 1] == '\0') {
        buffer_append(entries, listing, size);
    }
    return listing ? 0 : -1;
}

static int open_fetched(const struct tree *tree, const char *path) {
    size_t size;
    const char *bytes = look_up(tree, CONTENTS, path, &size);
    AUTO_CLOSE int fd = bytes ? memfd_create("moonbox-search", MFD_CLOEXEC) : -1;
    if (fd < 0 || file_write_all(fd, bytes, size) < 0 || lseek(fd, 0, SEEK_SET) < 0) {
        return -1;
    }
    return fd_take(&fd);
}

static int l_run(lua_State *L) {
    static const luaL_Reg methods[] = {{"close", l_release}, {0}};
    lua_settop(L, ROOT_IS_FILE);
    luaL_checktype(L, LISTINGS, LUA_TTABLE);
    luaL_checktype(L, CONTENTS, LUA_TTABLE);
    struct fetched *fetched = binding_new(L, "moonbox.FetchedTree", sizeof *fetched, 0, methods);
    lua_toclose(L, -1);
    *fetched = (struct fetched){.tree = {list_fetched, open_fetched, .threads = 1}, .L = L};

    struct message request;
    link_encode(L, REQUEST, &fetched->frame, FRAME_SEARCH, 0);
    message_parse(&request, buffer_data(&fetched->frame) + FRAME_HEADER_SIZE,
                  buffer_size(&fetched->frame) - FRAME_HEADER_SIZE);
    struct search search = search_from_request(&request);
    luaL_argcheck(L, search.root, REQUEST, "has no path");
    search.root_is_file = lua_toboolean(L, ROOT_IS_FILE);
    search.deadline = deadline_after(LONGEST_RUN_MS);

    struct error error;
    if (search_run(&search, &fetched->tree, &fetched->rows, &error) < 0) {
        return error.number ? failure_raise_error(L, &error)
                            : failure_raise(L, "invalid_options", "%s", error.what);
    }
    lua_pushlstring(L, buffer_data(&fetched->rows), buffer_size(&fetched->rows));
    lua_pushlstring(L, buffer_data(&fetched->missing), buffer_size(&fetched->missing));
    return 2;
}

int moonbox_extension_open(lua_State *L) {
    static const luaL_Reg functions[] = {{"run", l_run}, {0}};
    luaL_newlib(L, functions);
    binding_set_integer(L, "FORBIDDEN", EACCES);
    return 1;
}

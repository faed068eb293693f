// The host's files. Looking for what is not there gives nil; any other failure raises.
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/remove_tree.h"
#include "runtime/binding.h"
#include "runtime/offload.h"
#include "runtime/stream.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#define REPLACEMENT_CLASS "moonbox.Replacement"

enum { QUICK_REMOVAL_ENTRIES = 256 };

static int nil_if_missing(lua_State *L, const char *verb, const char *path) {
    if (errno != ENOENT && errno != ENOTDIR) {
        return failure_raise_errno(L, "cannot %s %s", verb, path);
    }
    lua_pushnil(L);
    return 1;
}

// Hands the buffer to Lua. Only running out of memory could raise while it is held.
static int push_and_free(lua_State *L, struct buffer *buffer) {
    lua_pushlstring(L, buffer_data(buffer), buffer_size(buffer));
    buffer_free(buffer);
    return 1;
}

static int l_read_file(lua_State *L) {
    const char *path = binding_check_text(L, 1);
    size_t limit = (size_t)luaL_optinteger(L, 2, LUA_MAXINTEGER);
    struct buffer contents = {0};
    if (file_read_at(AT_FDCWD, path, limit, &contents) < 0) {
        buffer_free(&contents);
        return nil_if_missing(L, "read", path);
    }
    return push_and_free(L, &contents);
}

static int l_stat(lua_State *L) {
    const char *path = binding_check_text(L, 1);
    struct stat status;
    if ((lua_toboolean(L, 2) ? stat(path, &status) : lstat(path, &status)) < 0) {
        return nil_if_missing(L, "look at", path);
    }
    lua_createtable(L, 0, 8);
    binding_set_text(L, "type", file_type_name(status.st_mode));
    binding_set_integer(L, "size", status.st_size);
    binding_set_integer(L, "mode", status.st_mode & ALLPERMS);
    binding_set_integer(L, "modifiedAt", timespec_ms(status.st_mtim));
    binding_set_integer(L, "uid", status.st_uid);
    binding_set_integer(L, "gid", status.st_gid);
    char target[PATH_MAX];
    ssize_t size = S_ISLNK(status.st_mode) ? readlink(path, target, sizeof target) : -1;
    if (size >= 0) {
        lua_pushlstring(L, target, (size_t)size);
        lua_setfield(L, -2, "target");
    }
    return 1;
}

static int l_list(lua_State *L) {
    const char *path = binding_check_text(L, 1);
    lua_newtable(L);
    DIR *listing = opendir(path);
    if (!listing) {
        return nil_if_missing(L, "list", path);
    }
    lua_Integer count = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            lua_pushstring(L, entry->d_name);
            lua_rawseti(L, -2, ++count);
        }
    }
    closedir(listing);
    return 1;
}

static int l_make_dir(lua_State *L) {
    struct error error;
    mode_t mode = (mode_t)luaL_optinteger(L, 2, ACCESSPERMS);
    return file_make_directories(binding_check_text(L, 1), mode, &error) < 0
               ? failure_raise_error(L, &error)
               : 0;
}

static int l_rename(lua_State *L) {
    const char *from = binding_check_text(L, 1);
    const char *to = binding_check_text(L, 2);
    return rename(from, to) < 0 ? failure_raise_errno(L, "cannot rename %s to %s", from, to) : 0;
}

static int l_link(lua_State *L) {
    const char *path = binding_check_text(L, 2);
    return link(binding_check_text(L, 1), path) < 0
               ? failure_raise_errno(L, "cannot make the link %s", path)
               : 0;
}

static int l_symlink(lua_State *L) {
    const char *path = binding_check_text(L, 2);
    return symlink(binding_check_text(L, 1), path) < 0
               ? failure_raise_errno(L, "cannot make the link %s", path)
               : 0;
}

static int l_set_attributes(lua_State *L) {
    const char *path = binding_check_text(L, 1);
    luaL_checktype(L, 2, LUA_TTABLE);
    lua_Integer owner = binding_integer_field(L, 2, "owner", -1);
    lua_Integer group = binding_integer_field(L, 2, "group", owner);
    lua_Integer mode = binding_integer_field(L, 2, "mode", -1);
    lua_Integer modified = binding_integer_field(L, 2, "modifiedAt", LUA_MININTEGER);
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}, {.tv_nsec = UTIME_OMIT}};
    if (modified != LUA_MININTEGER) {
        times[1] = timespec_from_ms(modified);
    }
    if ((owner >= 0 && lchown(path, (uid_t)owner, (gid_t)group) < 0) ||
        (mode >= 0 && chmod(path, (mode_t)mode) < 0) ||
        (modified != LUA_MININTEGER && utimensat(AT_FDCWD, path, times, 0) < 0)) {
        return failure_raise_errno(L, "cannot set the attributes of %s", path);
    }
    return 0;
}

static int l_real_path(lua_State *L) {
    const char *path = binding_check_text(L, 1);
    char resolved[PATH_MAX];
    if (!realpath(path, resolved)) {
        return nil_if_missing(L, "resolve", path);
    }
    lua_pushstring(L, resolved);
    return 1;
}

static int l_open(lua_State *L) {
    static const char *const modes[] = {"r", "w", "a", NULL};
    static const int flags[] = {O_RDONLY, O_WRONLY | O_CREAT | O_TRUNC,
                                O_WRONLY | O_CREAT | O_APPEND};
    const char *path = binding_check_text(L, 1);
    int flag = flags[luaL_checkoption(L, 2, "r", modes)];
    mode_t mode = (mode_t)luaL_optinteger(L, 3, DEFFILEMODE);
    struct stream *stream = stream_push(L);
    stream->fd = open(path, flag | O_CLOEXEC | O_NOCTTY, mode);
    return stream->fd < 0 ? failure_raise_errno(L, "cannot open %s", path) : 1;
}

// Gives a stream that holds the lock, false where another holds it, or nil for no such path.
static int l_try_lock(lua_State *L) {
    const char *path = binding_check_text(L, 1);
    struct stream *stream = stream_push(L);
    stream->fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat held;
    struct stat named;
    if (stream->fd < 0 || flock(stream->fd, LOCK_EX | LOCK_NB) < 0 ||
        fstat(stream->fd, &held) < 0 || stat(path, &named) < 0) {
        fd_close(&stream->fd);
        if (errno != EWOULDBLOCK) {
            return nil_if_missing(L, "lock", path);
        }
        lua_pushboolean(L, false);
    } else if (held.st_ino != named.st_ino) { // removed and made again meanwhile
        fd_close(&stream->fd);
        lua_pushboolean(L, false);
    }
    return 1;
}

static int l_commit(lua_State *L) {
    struct error error;
    struct replacement *replacement =
        *(struct replacement **)luaL_checkudata(L, 1, REPLACEMENT_CLASS);
    luaL_argcheck(L, replacement && replacement->fd >= 0, 1, "is closed");
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, timespec_from_ms(luaL_optinteger(L, 2, 0))};
    if (!lua_isnoneornil(L, 2) && futimens(replacement->fd, times) < 0) {
        return failure_raise_errno(L, "cannot set the time of %s", replacement->target);
    }
    return replacement_commit(replacement, &error) < 0 ? failure_raise_error(L, &error) : 0;
}

static int l_abandon(lua_State *L) {
    struct replacement **owned = luaL_checkudata(L, 1, REPLACEMENT_CLASS);
    if (*owned) {
        replacement_abandon(*owned);
        free(*owned);
        *owned = NULL;
    }
    return 0;
}

static int l_replace(lua_State *L) {
    static const luaL_Reg methods[] = {{"commit", l_commit}, {"close", l_abandon}, {0}};
    const char *path = binding_check_text(L, 1);
    int mode = (int)luaL_optinteger(L, 2, -1);
    bool follow = lua_toboolean(L, 3);
    struct error error;
    // Its paths are large, and would have the collector run every few files of a tree.
    struct replacement **owned = binding_new(L, REPLACEMENT_CLASS, sizeof(void *), 0, methods);
    struct replacement *replacement = *owned = memory_resize(NULL, sizeof *replacement);
    if (replacement_begin(replacement, path, mode, follow, &error) < 0) {
        return failure_raise_error(L, &error);
    }
    struct stream *stream = stream_push(L);
    stream->mode = STREAM_FILE;
    stream->fd = fcntl(replacement->fd, F_DUPFD_CLOEXEC, 0);
    return stream->fd < 0 ? failure_raise_errno(L, "cannot write %s", path) : 2;
}

struct removal {
    int result;
    struct error error;
    char path[];
};

static void remove_in_thread(void *argument) {
    struct removal *removal = argument;
    removal->result = remove_tree(removal->path, REMOVE_TREE_UNLIMITED, &removal->error);
}

static int conclude_removal(lua_State *L, void *argument) {
    const struct removal *removal = argument;
    return removal->result < 0 ? failure_raise_error(L, &removal->error) : 0;
}

static int l_remove(lua_State *L) {
    const char *path = binding_check_text(L, 1);
    struct error error;
    if (remove_tree(path, QUICK_REMOVAL_ENTRIES, &error) == 0) {
        return 0;
    }
    if (error.number != EAGAIN) {
        return failure_raise_error(L, &error);
    }
    struct removal *removal = offload_prepare(L, sizeof *removal + strlen(path) + 1);
    memcpy(removal->path, path, strlen(path) + 1);
    return offload_run(L, remove_in_thread, conclude_removal);
}

int luaopen_moonbox_core_fs(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"readFile", l_read_file}, {"stat", l_stat},
        {"list", l_list},          {"makeDir", l_make_dir},
        {"rename", l_rename},      {"link", l_link},
        {"symlink", l_symlink},    {"setAttributes", l_set_attributes},
        {"realPath", l_real_path}, {"open", l_open},
        {"tryLock", l_try_lock},   {"replace", l_replace},
        {"remove", l_remove},      {0}};
    luaL_newlib(L, functions);
    return 1;
}

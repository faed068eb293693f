// What images need of archives and digests, for Lua.
#include "archive/unpack.h"
#include "base/cleanup.h"
#include "runtime/binding.h"

#include <archive_entry.h>
#include <fcntl.h>
#include <nettle/base16.h>

#define HASH_CLASS "moonbox.Sha256"

enum { MOST_FRAMING = 16 << 10 }; // the headers and the padding of a tar with two entries

#if defined(__x86_64__)
#define ARCHITECTURE "amd64"
#elif defined(__aarch64__)
#define ARCHITECTURE "arm64"
#else
#define ARCHITECTURE "unknown"
#endif

static void push_digest(lua_State *L, struct sha256_ctx *hash) {
    uint8_t bytes[SHA256_DIGEST_SIZE];
    char digits[BASE16_ENCODE_LENGTH(sizeof bytes) + 1] = "";
    sha256_digest(hash, sizeof bytes, bytes);
    base16_encode_update(digits, sizeof bytes, bytes);
    lua_pushfstring(L, "sha256:%s", digits);
}

static int l_add(lua_State *L) {
    size_t size;
    const char *bytes = luaL_checklstring(L, 2, &size);
    sha256_update(luaL_checkudata(L, 1, HASH_CLASS), size, (const uint8_t *)bytes);
    return 0;
}

static int l_digest(lua_State *L) {
    push_digest(L, luaL_checkudata(L, 1, HASH_CLASS));
    return 1;
}

static int l_sha256(lua_State *L) {
    static const luaL_Reg methods[] = {{"add", l_add}, {"digest", l_digest}, {0}};
    sha256_init(binding_new(L, HASH_CLASS, sizeof(struct sha256_ctx), 0, methods));
    return 1;
}

static struct id_translation read_translation(lua_State *L, const char *key) {
    struct id_translation ids = {.start = -1};
    if (lua_getfield(L, 3, key) == LUA_TTABLE) {
        int index = lua_gettop(L);
        ids.start = binding_integer_field(L, index, "start", -1);
        ids.special = binding_integer_field(L, index, "special", -1);
        ids.own = binding_integer_field(L, index, "own", -1);
    }
    lua_pop(L, 1);
    return ids;
}

static int flush(const char *folder, struct error *error) {
    AUTO_CLOSE int fd = open(folder, O_RDONLY | O_CLOEXEC);
    return fd < 0 || syncfs(fd) < 0 ? error_from_errno(error, "cannot write %s", folder) : 0;
}

static int l_unpack(lua_State *L) {
    const char *path = binding_check_text(L, 1);
    const char *folder = binding_check_text(L, 2);
    luaL_checktype(L, 3, LUA_TTABLE);
    struct unpacking how = {.users = read_translation(L, "users"),
                            .groups = read_translation(L, "groups"),
                            .whiteouts = binding_flag_field(L, 3, "whiteouts")};
    bool sync = binding_flag_field(L, 3, "sync");
    struct tar tar;
    struct error error;
    bool failed = tar_open(&tar, path, &error) < 0 || unpack(&tar, folder, &how, &error) < 0 ||
                  (sync && flush(folder, &error) < 0);
    tar_close(&tar);
    if (failed) {
        return failure_raise_error(L, &error);
    }
    push_digest(L, &tar.hash);
    lua_pushinteger(L, tar.size);
    lua_pushboolean(L, how.hides_all);
    return 3;
}

// Only running out of memory could raise while the archive is open.
static int l_first_names(lua_State *L) {
    const char *path = binding_check_text(L, 1);
    lua_Integer most = luaL_checkinteger(L, 2);
    lua_newtable(L);
    struct tar tar;
    struct error error;
    struct archive_entry *entry;
    int result = tar_open(&tar, path, &error);
    for (lua_Integer i = 1;
         result >= 0 && i <= most && (result = tar_next(&tar, &entry, &error)) > 0; i++) {
        lua_pushstring(L, archive_entry_pathname(entry));
        lua_rawseti(L, -2, i);
    }
    tar_close(&tar);
    return result < 0 ? failure_raise_error(L, &error) : 1;
}

static bool pack_entry(struct archive *writer, const char *name, const char *target,
                       const char *contents, size_t size) {
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, (target ? AE_IFLNK : AE_IFREG) | 0755);
    archive_entry_set_symlink(entry, target);
    archive_entry_set_size(entry, (la_int64_t)size);
    bool is_packed = archive_write_header(writer, entry) == ARCHIVE_OK &&
                     archive_write_data(writer, contents, size) == (la_ssize_t)size;
    archive_entry_free(entry);
    return is_packed;
}

static int l_pack_program(lua_State *L) {
    const char *name = binding_check_text(L, 1);
    size_t size;
    const char *contents = luaL_checklstring(L, 2, &size);
    const char *link = binding_check_text(L, 3);
    size_t room = size + MOST_FRAMING;
    luaL_Buffer tar;
    char *bytes = luaL_buffinitsize(L, &tar, room);
    size_t used = 0;
    struct archive *writer = archive_write_new();
    bool is_packed = archive_write_set_format_ustar(writer) == ARCHIVE_OK &&
                     archive_write_open_memory(writer, bytes, room, &used) == ARCHIVE_OK &&
                     pack_entry(writer, name, NULL, contents, size) &&
                     pack_entry(writer, link, name, "", 0) &&
                     archive_write_close(writer) == ARCHIVE_OK;
    archive_write_free(writer);
    if (!is_packed) {
        return failure_raise(L, "io_failed", "cannot pack %s", name);
    }
    luaL_pushresultsize(&tar, used);
    return 1;
}

int moonbox_extension_open(lua_State *L) {
    static const luaL_Reg functions[] = {{"sha256", l_sha256},
                                         {"unpack", l_unpack},
                                         {"packProgram", l_pack_program},
                                         {"firstNames", l_first_names},
                                         {0}};
    luaL_newlib(L, functions);
    lua_pushliteral(L, ARCHITECTURE);
    lua_setfield(L, -2, "architecture");
    return 1;
}

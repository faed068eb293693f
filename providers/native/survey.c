// Looks through a host folder, before it is mounted, for what must be guarded or hidden.
#include "base/cleanup.h"
#include "base/directory.h"
#include "runtime/binding.h"
#include "runtime/offload.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

enum { DEEPEST = 200, FINDINGS_SIZE = 512 << 10 };

enum finding { CHANNEL = 1, CHECKOUT, SET_ID, UNSEEN };
static const char *const finding_names[] = {NULL, "channel", "checkout", "setId", "unseen"};

struct survey {
    char path[PATH_MAX]; // of the entry at hand
    char skipped[PATH_MAX];
    bool set_ids;
    bool overflowed;
    size_t size;
    char findings[FINDINGS_SIZE]; // each is its kind, its path and a NUL
};

static void note(struct survey *survey, enum finding kind) {
    size_t size = strlen(survey->path) + 2;
    if (survey->size + size > sizeof survey->findings) {
        survey->overflowed = true;
        return;
    }
    snprintf(survey->findings + survey->size, size, "%c%s", kind, survey->path);
    survey->size += size;
}

static bool describes_the_host(int directory) {
    struct statfs status;
    return fstatfs(directory, &status) < 0 || status.f_type == PROC_SUPER_MAGIC ||
           status.f_type == SYSFS_MAGIC;
}

static void visit_folder(struct survey *survey, int parent, const char *name, int depth);

static void visit(struct survey *survey, int parent, const struct directory_entry *entry,
                  int depth) {
    struct stat status = {.st_mode = DTTOIF(entry->type)};
    if (entry->type == DT_REG && survey->set_ids) {
        fstatat(parent, entry->name, &status, AT_SYMLINK_NOFOLLOW);
    }
    if (strcmp(entry->name, ".git") == 0) {
        note(survey, CHECKOUT);
    }
    if (S_ISSOCK(status.st_mode) || S_ISFIFO(status.st_mode)) {
        note(survey, CHANNEL);
    } else if (S_ISREG(status.st_mode) && survey->set_ids && status.st_mode & (S_ISUID | S_ISGID)) {
        note(survey, SET_ID);
    } else if (S_ISDIR(status.st_mode) && strcmp(survey->path, survey->skipped) != 0) {
        visit_folder(survey, parent, entry->name, depth + 1);
    }
}

static void visit_folder(struct survey *survey, int parent, const char *name, int depth) {
    size_t length = strlen(survey->path);
    AUTO_CLOSE int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT) {
        return;
    }
    bool within_limits = depth < DEEPEST && length < sizeof survey->path / 2;
    AUTO_BUFFER struct buffer entries = {0};
    if (fd < 0 || !within_limits || describes_the_host(fd) ||
        (directory_read(fd, &entries) < 0 && errno != ENOENT)) {
        note(survey, UNSEEN);
        return;
    }
    survey->path[length] = '/';
    for (struct directory_entry entry = {0};
         !survey->overflowed && directory_next(&entries, &entry);) {
        memcpy(survey->path + length + 1, entry.name, strlen(entry.name) + 1);
        visit(survey, fd, &entry, depth);
    }
    survey->path[length] = '\0';
}

static void work(void *argument) {
    struct survey *survey = argument;
    visit_folder(survey, AT_FDCWD, survey->path, 0);
}

static int conclude(lua_State *L, void *argument) {
    const struct survey *survey = argument;
    if (survey->overflowed) {
        return failure_raise(L, "invalid_options",
                             "cannot mount %s: it holds too many sockets, pipes and checkouts",
                             survey->path);
    }
    lua_newtable(L);
    const char *end = survey->findings + survey->size;
    for (const char *finding = survey->findings; finding < end; finding += strlen(finding) + 1) {
        lua_createtable(L, 0, 2);
        binding_set_text(L, "kind", finding_names[(int)finding[0]]);
        binding_set_text(L, "path", finding + 1);
        lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    }
    return 1;
}

static int l_folder(lua_State *L) {
    const char *path = binding_check_text(L, 1);
    const char *skipped = binding_check_text(L, 2);
    bool set_ids = lua_toboolean(L, 3);
    struct survey *survey = offload_prepare(L, sizeof *survey);
    snprintf(survey->path, sizeof survey->path, "%s", path);
    snprintf(survey->skipped, sizeof survey->skipped, "%s", skipped);
    survey->set_ids = set_ids;
    return offload_run(L, work, conclude);
}

// An archive that is built again may keep its size and its time of modification.
static int l_stamp(lua_State *L) {
    const char *path = binding_check_text(L, 1);
    struct stat status;
    if (stat(path, &status) < 0) {
        return failure_raise_errno(L, "cannot look at %s", path);
    }
    lua_pushfstring(L, "%I %I %I.%I", (lua_Integer)status.st_ino, (lua_Integer)status.st_size,
                    (lua_Integer)status.st_ctim.tv_sec, (lua_Integer)status.st_ctim.tv_nsec);
    return 1;
}

int luaopen_moonbox_core_survey(lua_State *L) {
    static const luaL_Reg functions[] = {{"folder", l_folder}, {"stamp", l_stamp}, {0}};
    luaL_newlib(L, functions);
    return 1;
}

#include "virtual/lua_mount.h"

#include "vfs/resolve.h"
#include "virtual/descriptors.h"
#include "virtual/drafts.h"
#include "virtual/host_files.h"

#include "base/clock.h"

#include <endian.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>

enum { BLOCK_SIZE = 512 };

static bool is_in_use;

static bool is_root(struct place place) {
    return strcmp(place.name, ".") == 0;
}

static struct place whole_mount(struct place place) {
    return (struct place){place.mount, NULL};
}

// FNV-1a. Programs tell files apart by this number.
static ino_t inode_of(struct place place) {
    uint64_t hash = 0xcbf29ce484222325U;
    for (const char *const *part = (const char *const[]){place.mount->point, "/", place.name, NULL};
         *part; part++) {
        for (const char *at = *part; *at; at++) {
            hash = (hash ^ (unsigned char)*at) * 0x100000001b3U;
        }
    }
    return hash;
}

static int stat_place(struct place place, struct stat *status) {
    *status = vfs_made_up_status(S_IFDIR | 0755, inode_of(place));
    status->st_uid = status->st_gid = VFS_USER_ID;
    if (is_root(place) || drafts_find_temporary(place, status)) {
        return 0;
    }
    drafts_send(place);
    AUTO_BUFFER struct buffer answer = {0};
    uint64_t fields[3]; // the mode, the size, and the time in milliseconds or 0
    if (host_files_ask((struct host_request){"stat", place, .answer = &answer}) < 0) {
        return -1;
    }
    if (buffer_size(&answer) != sizeof fields) {
        return fail_with(EIO);
    }
    memcpy(fields, buffer_data(&answer), sizeof fields);
    status->st_mode = (mode_t)le64toh(fields[0]);
    status->st_size = (off_t)le64toh(fields[1]);
    status->st_blocks = (status->st_size + BLOCK_SIZE - 1) / BLOCK_SIZE;
    if (fields[2]) {
        status->st_atim = status->st_mtim = status->st_ctim =
            timespec_from_ms((int64_t)le64toh(fields[2]));
    }
    return 0;
}

static int check_parent(struct place place) {
    const char *slash = strrchr(place.name, '/');
    char name[PATH_MAX] = ".";
    struct stat status;
    if (slash) {
        *(char *)mempcpy(name, place.name, (size_t)(slash - place.name)) = '\0';
    }
    if (stat_place((struct place){place.mount, name}, &status) < 0) {
        return -1;
    }
    return S_ISDIR(status.st_mode) ? 0 : fail_with(ENOTDIR);
}

static int open_place(struct place place, int flags, mode_t mode) {
    AUTO_BUFFER struct buffer contents = {0};
    struct stat status;
    if (stat_place(place, &status) < 0) {
        if (errno != ENOENT || !(flags & O_CREAT) || check_parent(place) < 0) {
            return -1;
        }
        return drafts_open(place, flags, &contents, &(struct stat){.st_mode = mode}, true);
    }
    bool writes = (flags & O_ACCMODE) != O_RDONLY;
    if ((flags & O_CREAT) && (flags & O_EXCL)) {
        return fail_with(EEXIST);
    }
    if (S_ISDIR(status.st_mode)) { // no call starts from a folder's descriptor, so any will do
        return writes ? fail_with(EISDIR) : descriptors_open_scratch_folder(flags & O_CLOEXEC);
    }
    if (flags & O_DIRECTORY) {
        return fail_with(ENOTDIR);
    }
    if (writes && !(status.st_mode & S_IWUSR)) {
        return fail_with(EACCES);
    }
    bool needs_contents =
        !(flags & O_TRUNC) && !((flags & O_APPEND) && (flags & O_ACCMODE) == O_WRONLY);
    if (needs_contents &&
        host_files_ask((struct host_request){"read", place, .answer = &contents}) < 0) {
        return -1;
    }
    return drafts_open(place, flags, &contents, &status, flags & O_TRUNC);
}

static int list_place(struct place place, struct buffer *entries) {
    drafts_send(whole_mount(place));
    return host_files_ask((struct host_request){"list", place, .answer = entries});
}

static int remove_file(struct place place) {
    struct stat status;
    if (!drafts_find_temporary(place, &status)) {
        drafts_send(place);
        if (host_files_ask((struct host_request){.operation = "unlink", .place = place}) < 0) {
            return -1;
        }
    }
    drafts_move(place, whole_mount(place));
    return 0;
}

static int change_place(struct place place, const struct change *change) {
    struct stat status;
    switch (change->kind) {
    case CHANGE_MAKE_DIRECTORY:
        return host_files_ask((struct host_request){.operation = "mkdir", .place = place});
    case CHANGE_REMOVE_FILE: return remove_file(place);
    case CHANGE_REMOVE_DIRECTORY:
        drafts_send(whole_mount(place));
        return host_files_ask((struct host_request){.operation = "rmdir", .place = place});
    case CHANGE_MODE:
    case CHANGE_TIMES: return stat_place(place, &status);
    default: return fail_with(EPERM);
    }
}

static int rename_place(struct place from, struct place to) {
    struct stat status;
    if (drafts_find_temporary(from, &status)) {
        return drafts_commit_temporary(from, to);
    }
    drafts_send(whole_mount(from));
    if (host_files_ask((struct host_request){"rename", from, .other_name = to.name}) < 0) {
        return -1;
    }
    drafts_move(from, to);
    return 0;
}

static const struct driver driver = {
    .open = open_place,
    .stat = stat_place,
    .list = list_place,
    .change = change_place,
    .rename = rename_place,
};

void lua_mount_add(const char *point, bool read_only) {
    host_files_init();
    is_in_use = true;
    vfs_mount((struct mount){.point = point, .driver = &driver, .read_only = read_only});
}

bool lua_mount_holds(const char *path) {
    struct target target;
    if (!is_in_use || !path) {
        return false;
    }
    return resolve(path, true, &target) < 0 ? errno == EREMOTE
                                            : target.place.mount->driver == &driver;
}

#include "utilities/files/describe.h"

#include "utilities/count.h"

#include <ctype.h>
#include <grp.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

// A look-up is slow, and neighbouring files mostly have one owner.
struct last_name {
    bool is_set;
    id_t id;
    char text[LOGIN_NAME_MAX];
};

static void remember(struct last_name *last, id_t id, const char *name) {
    *last = (struct last_name){.is_set = true, .id = id};
    snprintf(last->text, sizeof last->text, "%s", name);
}

const char *describe_user(uid_t id) {
    static struct last_name last;
    if (!last.is_set || last.id != id) {
        const struct passwd *user = getpwuid(id);
        remember(&last, id, user ? user->pw_name : "");
    }
    return *last.text ? last.text : NULL;
}

const char *describe_group(gid_t id) {
    static struct last_name last;
    if (!last.is_set || last.id != id) {
        const struct group *group = getgrgid(id);
        remember(&last, id, group ? group->gr_name : "");
    }
    return *last.text ? last.text : NULL;
}

const char *describe_type(const struct stat *status) {
    switch (status->st_mode & S_IFMT) {
    case S_IFREG: return status->st_size ? "regular file" : "regular empty file";
    case S_IFDIR: return "directory";
    case S_IFLNK: return "symbolic link";
    case S_IFIFO: return "fifo";
    case S_IFSOCK: return "socket";
    case S_IFCHR: return "character special file";
    case S_IFBLK: return "block special file";
    default: return "weird file";
    }
}

const char *describe_mark(mode_t mode) {
    switch (mode & S_IFMT) {
    case S_IFREG: return mode & (S_IXUSR | S_IXGRP | S_IXOTH) ? "*" : "";
    case S_IFDIR: return "/";
    case S_IFLNK: return "@";
    case S_IFIFO: return "|";
    case S_IFSOCK: return "=";
    default: return "";
    }
}

struct timespec describe_time(const struct stat *status, enum time_kind kind) {
    return kind == TIME_MODIFIED   ? status->st_mtim
           : kind == TIME_ACCESSED ? status->st_atim
                                   : status->st_ctim;
}

struct size_format size_format_require(const char *text) {
    if (strcmp(text, "human-readable") == 0 || strcmp(text, "si") == 0) {
        return (struct size_format){.scaling = *text == 'h' ? 1024 : 1000};
    }
    struct size_format format = {.unit = count_require_size(text, 1, "--block-size argument")};
    if (isalpha((unsigned char)*text)) {
        snprintf(format.suffix, sizeof format.suffix, "%s", text);
        *format.suffix = format.unit == 1000 ? 'k' : (char)toupper(*text);
    }
    return format;
}

static int64_t divide_up(int64_t amount, int64_t unit) {
    return amount / unit + (amount % unit != 0);
}

const char *describe_size(int64_t bytes, const struct size_format *format,
                          char text[SIZE_TEXT_SIZE]) {
    int64_t base = format->scaling;
    if (!base || bytes < base) {
        snprintf(text, SIZE_TEXT_SIZE, "%" PRId64 "%s", divide_up(bytes, base ? 1 : format->unit),
                 format->suffix);
        return text;
    }
    const char *letter = base == 1000 ? "kMGTPE" : "KMGTPE";
    int64_t unit = base;
    for (; divide_up(bytes, unit) >= base; letter++) {
        unit *= base;
    }
    int tenths = (int)(bytes / unit * 10 + (bytes % unit * UINT64_C(10) + unit - 1) / unit);
    if (tenths < 100) {
        snprintf(text, SIZE_TEXT_SIZE, "%d.%d%c", tenths / 10, tenths % 10, *letter);
    } else {
        snprintf(text, SIZE_TEXT_SIZE, "%" PRId64 "%c", divide_up(bytes, unit), *letter);
    }
    return text;
}

bool describe_find_id(const char *name, bool is_group, int64_t *id) {
    const struct passwd *user = is_group ? NULL : getpwnam(name);
    const struct group *group = is_group ? getgrnam(name) : NULL;
    *id = user ? user->pw_uid : group ? group->gr_gid : *id;
    return user || group || count_parse(name, id);
}

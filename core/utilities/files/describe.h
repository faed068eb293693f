// Words and figures for what stat(2) tells of a file.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/types.h>

enum { STAT_BLOCK_SIZE = 512, SIZE_TEXT_SIZE = 32 };

// NULL for an id without a name. The result holds until the next call.
const char *describe_user(uid_t id);
const char *describe_group(gid_t id);
// The other way round, from a name or a number. Leaves `id` alone if it is neither.
bool describe_find_id(const char *name, bool is_group, int64_t *id);

// "regular file", "directory" and so on.
const char *describe_type(const struct stat *status);

// The mark that `ls -F` adds, or "".
const char *describe_mark(mode_t mode);

enum time_kind { TIME_MODIFIED, TIME_ACCESSED, TIME_CHANGED };

// `letters` has one for each kind, in that order.
static inline enum time_kind time_kind_of(int letter, const char *letters) {
    return (enum time_kind)(strchr(letters, letter) - letters);
}

struct timespec describe_time(const struct stat *status, enum time_kind kind);

struct size_format {
    int64_t unit;    // sizes are rounded up to a multiple of it
    char suffix[4];  // what follows them
    int64_t scaling; // 1024 or 1000 in place of a fixed unit, as in "1.5K"
};

// Reads the value of --block-size, or ends the process.
struct size_format size_format_require(const char *text);

const char *describe_size(int64_t bytes, const struct size_format *format,
                          char text[SIZE_TEXT_SIZE]);

// What the parts of tar share. libarchive reads and writes the formats; tar itself touches the
// files.
#pragma once

#include "base/buffer.h"
#include "utilities/files/globs.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdbool.h>
#include <stdio.h>

enum { TAR_STATUS_FAILED = 2, TAR_STATUS_USAGE = 64, TAR_STEP = 128 << 10 };

enum tar_overwrite { TAR_REPLACE, TAR_KEEP_OLD, TAR_SKIP_OLD };

enum tar_name_kind { TAR_MEMBER, TAR_SYMLINK_TARGET, TAR_HARD_LINK_TARGET, TAR_NAME_KINDS };

struct tar_operand {
    char *text;
    bool is_directory_change; // -C
    bool is_found;
};

struct tar {
    int mode;        // 'c', 'r', 'u', 't' or 'x'
    int compression; // 'z', 'j', 'J', or 0
    int format;      // as libarchive numbers them
    const char *file;
    struct buffer operands; // struct tar_operand
    struct globs excluded;
    struct buffer transforms;
    int verbosity;
    size_t strip_count;
    enum tar_overwrite overwrite;
    bool to_stdout, keeps_permissions, touches, follows_links, keeps_absolute_names;
    bool wildcards, no_recursion, sorted, numeric_owner, has_time;
    bool removes_files, ignores_failed_reads;
    const char *owner;
    const char *group;
    time_t time;

    FILE *listing; // where names go
    int owner_width;
    char *removed_prefix; // the last one that was reported
    int status;
};

static inline struct tar_operand *tar_operands(const struct tar *tar, size_t *count) {
    *count = buffer_size(&tar->operands) / sizeof(struct tar_operand);
    return (struct tar_operand *)buffer_data(&tar->operands);
}

// Exits after wrong usage.
void tar_parse_options(struct tar *tar, int argc, char **argv);

// Reports "NAME: WHAT: cause" from errno, and has tar fail at its end.
void tar_fail(struct tar *tar, const char *name, const char *what);

// Reports libarchive's error, and exits.
_Noreturn void tar_give_up(struct archive *archive);

bool tar_is_excluded(const struct tar *tar, const char *name);

// Leaves out leading slashes and all up to the last "..", and says so once.
const char *tar_relative_name(struct tar *tar, const char *name);

// Exits for a malformed expression.
void tar_add_transform(struct tar *tar, const char *expression);

// The name after all of them, for the caller to free.
char *tar_transform(const struct tar *tar, const char *name, enum tar_name_kind kind);

void tar_enter(const char *directory);

// Prints its name, or at a verbosity above 1 its attributes too.
void tar_show(struct tar *tar, struct archive_entry *entry);

// A reader of the archive on a descriptor, whatever its compression.
struct archive *tar_open_reader(int fd);

// False at the end.
bool tar_next_entry(struct archive *reader, struct archive_entry **entry);

void tar_create(struct tar *tar, int fd);
void tar_read(struct tar *tar, int fd);

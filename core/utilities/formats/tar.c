#include "utilities/formats/tar.h"

#include "base/ascii.h"
#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/quote.h"
#include "utilities/time/moment.h"
#include "utilities/utility.h"

#include <error.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum { LEAST_OWNER_WIDTH = 19 };

void tar_fail(struct tar *tar, const char *name, const char *what) {
    error(0, errno, "%s: %s", name, what);
    tar->status = TAR_STATUS_FAILED;
}

void tar_give_up(struct archive *archive) {
    const char *said = archive_error_string(archive);
    error(0, 0, "%s", said ? said : "Damaged archive");
    utility_fail("Error is not recoverable: exiting now");
}

// A pattern may start at any part of the name, and covers all below what it matches.
bool tar_is_excluded(const struct tar *tar, const char *name) {
    return globs_match_tail(&tar->excluded, name, FNM_LEADING_DIR);
}

const char *tar_relative_name(struct tar *tar, const char *name) {
    if (tar->keeps_absolute_names) {
        return name;
    }
    const char *start = name + strspn(name, "/");
    for (const char *part = start; *part;) {
        size_t size = strcspn(part, "/");
        bool goes_up = size == 2 && has_prefix(part, "..");
        part += size + strspn(part + size, "/");
        start = goes_up ? part : start;
    }
    size_t size = (size_t)(start - name);
    const char *last = tar->removed_prefix ? tar->removed_prefix : "";
    if (size > 0 && !is_word(name, size, last)) {
        free(tar->removed_prefix);
        tar->removed_prefix = memory_copy_part(name, size);
        error(0, 0, "Removing leading `%s' from member names", tar->removed_prefix);
    }
    return *start ? start : ".";
}

void tar_enter(const char *directory) {
    if (chdir(directory) < 0) {
        error(0, errno, "%s: Cannot open", directory);
        utility_fail("Error is not recoverable: exiting now");
    }
}

// As `ls -b` has it, but that a space stays one.
static void print_name(const char *name, FILE *stream) {
    for (const char *text = quote_as(QUOTE_ESCAPE, name); *text; text++) {
        if (text[0] == '\\' && text[1] != ' ') {
            putc_unlocked(*text, stream);
        }
        text += text[0] == '\\';
        putc_unlocked(*text, stream);
    }
}

static int print_owner(struct tar *tar, const char *name, int64_t id, char after) {
    return name && *name && !tar->numeric_owner ? fprintf(tar->listing, "%s%c", name, after)
                                                : fprintf(tar->listing, "%" PRId64 "%c", id, after);
}

static void print_attributes(struct tar *tar, struct archive_entry *entry) {
    const char *mode = archive_entry_strmode(entry);
    fprintf(tar->listing, "%c%.9s ", archive_entry_hardlink(entry) ? 'h' : mode[0], mode + 1);
    int used = print_owner(tar, archive_entry_uname(entry), archive_entry_uid(entry), '/');
    used += print_owner(tar, archive_entry_gname(entry), archive_entry_gid(entry), ' ');
    int64_t size = archive_entry_size(entry);
    int needed = used + snprintf(NULL, 0, "%" PRId64, size);
    tar->owner_width = MAX(needed, tar->owner_width);
    AUTO_BUFFER struct buffer text = {0};
    const char *date =
        moment_format(&text, "%F %R", (struct timespec){.tv_sec = archive_entry_mtime(entry)});
    fprintf(tar->listing, "%*" PRId64 " %s ", tar->owner_width - used, size, date ? date : "?");
}

void tar_show(struct tar *tar, struct archive_entry *entry) {
    if (tar->verbosity == 0) {
        return;
    }
    const char *hard_link = archive_entry_hardlink(entry);
    const char *target = hard_link ? hard_link : archive_entry_symlink(entry);
    if (tar->verbosity > 1) {
        print_attributes(tar, entry);
    }
    print_name(archive_entry_pathname(entry), tar->listing);
    if (tar->verbosity > 1 && target) {
        fputs(hard_link ? " link to " : " -> ", tar->listing);
        print_name(target, tar->listing);
    }
    putc_unlocked('\n', tar->listing);
}

struct archive *tar_open_reader(int fd) {
    struct archive *reader = archive_read_new();
    archive_read_support_format_tar(reader);
    archive_read_support_format_empty(reader);
    archive_read_support_filter_gzip(reader);
    archive_read_support_filter_bzip2(reader);
    archive_read_support_filter_xz(reader);
    if (archive_read_open_fd(reader, fd, TAR_STEP) != ARCHIVE_OK) {
        tar_give_up(reader);
    }
    return reader;
}

// A warning is about a name that is not UTF-8, whose bytes are kept.
bool tar_next_entry(struct archive *reader, struct archive_entry **entry) {
    int result = archive_read_next_header(reader, entry);
    if (result == ARCHIVE_EOF) {
        return false;
    }
    if ((result != ARCHIVE_OK && result != ARCHIVE_WARN) || !archive_entry_pathname(*entry)) {
        tar_give_up(reader);
    }
    return true;
}

static int open_archive(const struct tar *tar, bool writes) {
    int flags = tar->mode == 'c' ? O_WRONLY | O_CREAT | O_TRUNC
                : writes         ? O_RDWR | O_CREAT
                                 : O_RDONLY;
    int fd = writes ? STDOUT_FILENO : STDIN_FILENO;
    if (strcmp(tar->file, "-") != 0 && (fd = open(tar->file, flags | O_CLOEXEC, DEFFILEMODE)) < 0) {
        error(0, errno, "%s: Cannot open", tar->file);
        utility_fail("Error is not recoverable: exiting now");
    }
    if (isatty(fd)) {
        utility_fail("Refusing to use a terminal as the archive (missing -f?)");
    }
    return fd;
}

static int tar_main(int argc, char **argv) {
    struct tar tar = {
        .file = "-",
        .format = ARCHIVE_FORMAT_TAR_GNUTAR,
        .keeps_permissions = geteuid() == 0,
        .owner_width = LEAST_OWNER_WIDTH,
    };
    utility_set_trouble_status(TAR_STATUS_FAILED);
    tar_parse_options(&tar, argc, argv);
    bool writes = tar.mode != 't' && tar.mode != 'x';
    int fd = open_archive(&tar, writes);
    tar.listing = (writes ? fd == STDOUT_FILENO : tar.to_stdout) ? stderr : stdout;
    tar.verbosity += tar.mode == 't';
    (writes ? tar_create : tar_read)(&tar, fd);
    if (tar.status) {
        error(0, 0, "Exiting with failure status due to previous errors");
    }
    utility_exit(tar.status);
}

UTILITY("tar", tar_main);

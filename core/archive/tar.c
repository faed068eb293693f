#include "archive/tar.h"

#include "base/file.h"

#include <archive_entry.h>
#include <errno.h>
#include <unistd.h>

enum { READ_SIZE = 256 << 10, MOST_GIB = 128 };

static bool is_too_large(int64_t size) {
    return size > (int64_t)MOST_GIB << 30;
}

static int too_large(struct error *error) {
    return error_set(error, 0, "it is over the limit of %d GiB", MOST_GIB);
}

static int failed(const struct tar *tar, struct archive *archive, struct error *error) {
    if (is_too_large(tar->size)) {
        return too_large(error);
    }
    const char *cause = archive_error_string(archive);
    return error_set(error, 0, "it is no tar archive, or is damaged (%s)",
                     cause ? cause : "cut short");
}

static la_ssize_t next_block(struct archive *entries, void *argument, const void **block) {
    struct tar *tar = argument;
    size_t size = 0;
    la_int64_t offset;
    int result = archive_read_data_block(tar->bytes, block, &size, &offset);
    if (result == ARCHIVE_EOF) {
        return 0;
    }
    if (result != ARCHIVE_OK) {
        archive_copy_error(entries, tar->bytes);
        return -1;
    }
    tar->size += (int64_t)size;
    if (is_too_large(tar->size)) {
        return -1;
    }
    sha256_update(&tar->hash, size, *block);
    return (la_ssize_t)size;
}

int tar_open(struct tar *tar, const char *path, struct error *error) {
    *tar = (struct tar){.entries = archive_read_new(), .bytes = archive_read_new()};
    if (!tar->entries || !tar->bytes) {
        return error_set(error, ENOMEM, "cannot read it");
    }
    sha256_init(&tar->hash);
    archive_read_support_filter_gzip(tar->bytes);
    archive_read_support_filter_zstd(tar->bytes);
    archive_read_support_filter_xz(tar->bytes);
    archive_read_support_filter_bzip2(tar->bytes);
    archive_read_support_format_raw(tar->bytes);
    archive_read_support_format_tar(tar->entries);
    struct archive_entry *whole;
    if (archive_read_open_filename(tar->bytes, path, READ_SIZE) != ARCHIVE_OK ||
        archive_read_next_header(tar->bytes, &whole) != ARCHIVE_OK) {
        return failed(tar, tar->bytes, error);
    }
    // This would take macOS's "._" files for attributes of others.
    archive_read_set_format_option(tar->entries, "tar", "mac-ext", NULL);
    return archive_read_open(tar->entries, tar, NULL, next_block, NULL) == ARCHIVE_OK
               ? 0
               : failed(tar, tar->entries, error);
}

int tar_next(struct tar *tar, struct archive_entry **entry, struct error *error) {
    int result = archive_read_next_header(tar->entries, entry);
    // The warning is for a name that is not in the locale's encoding. Its bytes are kept.
    if (result == ARCHIVE_OK || result == ARCHIVE_WARN) {
        bool has_holes = archive_entry_sparse_count(*entry) > 0;
        return !has_holes && is_too_large(archive_entry_size(*entry)) ? too_large(error) : 1;
    }
    const void *padding;
    la_ssize_t size = result == ARCHIVE_EOF ? 1 : -1;
    while (size > 0) {
        size = next_block(tar->entries, tar, &padding);
    }
    return size < 0 ? failed(tar, tar->entries, error) : 0;
}

int tar_write_contents(struct tar *tar, struct archive_entry *entry, int fd, struct error *error) {
    const char *path = archive_entry_pathname(entry);
    const void *block;
    size_t size;
    la_int64_t offset;
    la_int64_t end = 0;
    int result;
    while ((result = archive_read_data_block(tar->entries, &block, &size, &offset)) == ARCHIVE_OK) {
        if ((offset != end && lseek(fd, offset, SEEK_SET) < 0) ||
            file_write_all(fd, block, size) < 0) {
            return error_from_errno(error, "cannot write %s", path);
        }
        end = size > 0 ? offset + (la_int64_t)size : -1;
    }
    if (result != ARCHIVE_EOF) {
        return failed(tar, tar->entries, error);
    }
    return archive_entry_sparse_count(entry) > 0 && ftruncate(fd, archive_entry_size(entry)) < 0
               ? error_from_errno(error, "cannot write %s", path)
               : 0;
}

void tar_close(struct tar *tar) {
    archive_read_free(tar->entries);
    archive_read_free(tar->bytes);
}

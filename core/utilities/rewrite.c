#include "utilities/rewrite.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/path.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

int rewrite_begin(struct rewrite *rewrite, const struct input *old, bool follow,
                  struct error *error) {
    struct stat status;
    if (strcmp(old->name, "-") == 0 || fstat(old->fd, &status) < 0 || !S_ISREG(status.st_mode)) {
        return error_set(error, 0, "couldn't edit %s: not a regular file", old->name);
    }
    rewrite->target = follow ? realpath(old->name, NULL) : memory_copy_text(old->name);
    if (!rewrite->target) {
        return error_from_errno(error, "couldn't follow symlink %s", old->name);
    }
    rewrite->temporary = path_temporary_beside(rewrite->target);
    AUTO_CLOSE int fd =
        open(rewrite->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0) {
        return error_from_errno(error, "couldn't open temporary file %s", rewrite->temporary);
    }
    // A file that changes its owner loses the bits that would run it as its owner.
    bool is_owner_kept = fchown(fd, status.st_uid, status.st_gid) == 0;
    if (fchmod(fd, status.st_mode & (is_owner_kept ? ALLPERMS : ACCESSPERMS)) < 0) {
        return error_from_errno(error, "couldn't set the mode of %s", rewrite->temporary);
    }
    return fd_take(&fd);
}

static void name_backup(const char *target, const char *pattern, struct buffer *name) {
    if (!strchr(pattern, '*')) {
        buffer_append_text(name, target);
    }
    for (; *pattern; pattern++) {
        buffer_append(name, *pattern == '*' ? target : pattern,
                      *pattern == '*' ? strlen(target) : 1);
    }
    buffer_append_byte(name, '\0');
}

static void forget(struct rewrite *rewrite) {
    free(rewrite->target);
    free(rewrite->temporary);
    *rewrite = (struct rewrite){0};
}

int rewrite_commit(struct rewrite *rewrite, const char *backup, struct error *error) {
    AUTO_BUFFER struct buffer kept = {0};
    name_backup(rewrite->target, backup, &kept);
    if (*backup && rename(rewrite->target, buffer_data(&kept)) < 0) {
        return error_from_errno(error, "cannot rename %s", rewrite->target);
    }
    if (rename(rewrite->temporary, rewrite->target) < 0) {
        error_from_errno(error, "cannot rename %s", rewrite->temporary);
        rename(buffer_data(&kept), rewrite->target);
        return -1;
    }
    forget(rewrite);
    return 0;
}

void rewrite_abandon(struct rewrite *rewrite) {
    if (rewrite->temporary) {
        unlink(rewrite->temporary);
    }
    forget(rewrite);
}

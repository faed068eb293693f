#include "utilities/sed/sed.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static size_t folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash + 1 - path) : 0;
}

static int create_temporary(struct sed *sed) {
    struct edit *edit = &sed->edit;
    size_t room = strlen(edit->target) + sizeof "sed00000000.00000000";
    char *path = memory_zeroed(room);
    int fd;
    unsigned attempt = 0;
    do {
        snprintf(path, room, "%.*ssed%x.%x", (int)folder_length(edit->target), edit->target,
                 (unsigned)getpid(), attempt++);
        fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    } while (fd < 0 && errno == EEXIST);
    if (fd < 0) {
        sed_fail(sed, PANIC, errno, "couldn't open temporary file %s", path);
    }
    edit->temporary = path;
    return fd;
}

void sed_begin_edit(struct sed *sed) {
    struct edit *edit = &sed->edit;
    const char *name = sed->input.name;
    struct stat status;
    if (strcmp(name, "-") == 0 || fstat(sed->input.fd, &status) < 0 || !S_ISREG(status.st_mode)) {
        sed_fail(sed, PANIC, 0, "couldn't edit %s: not a regular file", name);
    }
    edit->target = sed->settings.follows_links ? realpath(name, NULL) : memory_copy_text(name);
    if (!edit->target) {
        sed_fail(sed, PANIC, errno, "couldn't follow symlink %s", name);
    }
    int fd = create_temporary(sed);
    // Only its owner's file keeps the bits that would run it as its owner.
    bool is_owner_kept = fchown(fd, status.st_uid, status.st_gid) == 0;
    edit->output = (struct output){fdopen(fd, "w"), .name = edit->temporary};
    if (!edit->output.file ||
        fchmod(fd, status.st_mode & (is_owner_kept ? ALLPERMS : ACCESSPERMS)) < 0) {
        sed_fail(sed, PANIC, errno, "couldn't open temporary file %s", edit->temporary);
    }
    setvbuf(edit->output.file, edit->buffer, _IOFBF, sizeof edit->buffer);
    sed->output = &edit->output;
}

// Each * in the suffix stands for the file's name. With none, the suffix follows the name.
static void name_backup(const char *target, const char *suffix, struct buffer *name) {
    if (!strchr(suffix, '*')) {
        buffer_append(name, target, strlen(target));
    }
    for (; *suffix; suffix++) {
        buffer_append(name, *suffix == '*' ? target : suffix, *suffix == '*' ? strlen(target) : 1);
    }
    buffer_append(name, "", 1);
}

void sed_commit_edit(struct sed *sed) {
    struct edit *edit = &sed->edit;
    sed->output = &sed->standard;
    if (fclose(edit->output.file) != 0) {
        sed_fail(sed, PANIC, errno, "couldn't write to %s", edit->temporary);
    }
    AUTO_BUFFER struct buffer backup = {0};
    name_backup(edit->target, sed->settings.backup, &backup);
    if (*sed->settings.backup && rename(edit->target, buffer_data(&backup)) < 0) {
        sed_fail(sed, PANIC, errno, "cannot rename %s", edit->target);
    }
    if (rename(edit->temporary, edit->target) < 0) {
        int cause = errno;
        rename(buffer_data(&backup), edit->target);
        sed_fail(sed, PANIC, cause, "cannot rename %s", edit->temporary);
    }
    free(edit->target);
    free(edit->temporary);
    edit->temporary = NULL;
}

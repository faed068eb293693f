// Children inherit drafts with their descriptors, so what processes must agree on is kept in the
// copy itself: its time tells whether it has changed, its mode whether its opener has let go, and
// the offset of the kept descriptor how much of an appended text is sent.
#include "virtual/drafts.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"
#include "vfs/resolve.h"
#include "virtual/descriptors.h"
#include "virtual/host_files.h"
#include "virtual/runner.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/queue.h>

enum { READ_STEP = 256 << 10, RELEASED = S_ISVTX, ROOM_FOR_KEPT = 128 };

static const struct timespec unchanged = {1, 987654321};

struct draft {
    const struct mount *mount;
    char *name;
    int kept;
    ino_t inode;
    dev_t device;
    pid_t opener;
    bool appends;
    bool is_temporary;
    LIST_ENTRY(draft) link;
};

pid_t __real_getpid(void);
int __real_close(int fd);
int __real_dup2(int from, int to);
int __real_fclose(FILE *file);
_Noreturn void __real__exit(int status);

static LIST_HEAD(, draft) drafts;
static pid_t process_with_loss; // its failure to write may have gone unnoticed

static bool is_copy(const struct draft *draft, int fd, struct stat *status) {
    return fstat(fd, status) == 0 && status->st_ino == draft->inode &&
           status->st_dev == draft->device;
}

static void forget(struct draft *draft) {
    struct stat status;
    LIST_REMOVE(draft, link);
    if (is_copy(draft, draft->kept, &status)) {
        __real_close(draft->kept);
    }
    free(draft->name);
    free(draft);
}

static int read_unsent(const struct draft *draft, struct buffer *contents) {
    for (ssize_t count = 1; count > 0;) {
        char *room = buffer_reserve(contents, READ_STEP);
        count = draft->appends ? read(draft->kept, room, READ_STEP)
                               : pread(draft->kept, room, READ_STEP, (off_t)buffer_size(contents));
        if (count < 0) {
            return -1;
        }
        buffer_commit(contents, (size_t)count);
        if (buffer_size(contents) > HOST_FILE_MOST_BYTES) {
            return fail_with(EFBIG);
        }
    }
    return 0;
}

static int send_as(const struct draft *draft, const char *name) {
    struct stat status;
    if (!is_copy(draft, draft->kept, &status)) {
        return fail_with(EBADF);
    }
    if (memcmp(&status.st_mtim, &unchanged, sizeof unchanged) == 0) {
        return 0;
    }
    futimens(draft->kept, (struct timespec[]){unchanged, unchanged});
    AUTO_BUFFER struct buffer contents = {0};
    if (read_unsent(draft, &contents) < 0) {
        return -1;
    }
    return host_files_ask((struct host_request){
        draft->appends ? "append" : "write", {draft->mount, name}, .contents = &contents});
}

static int send_or_report(const struct draft *draft) {
    if (draft->is_temporary || send_as(draft, draft->name) == 0) {
        return 0;
    }
    int cause = errno;
    if (runner_is_self()) {
        dprintf(STDERR_FILENO, "%s: cannot write %s/%s: %s\n", program_invocation_name,
                draft->mount->point, draft->name, strerror(cause));
    }
    process_with_loss = __real_getpid();
    return fail_with(cause);
}

// A child leaves the sending to an opener that still holds the file.
static int release(struct draft *draft) {
    struct stat status = {0};
    bool is_own = draft->opener == __real_getpid();
    if (is_copy(draft, draft->kept, &status) && is_own) {
        fchmod(draft->kept, status.st_mode | RELEASED);
    }
    int result = is_own || (status.st_mode & RELEASED) ? send_or_report(draft) : 0;
    int cause = errno;
    forget(draft);
    return result < 0 ? fail_with(cause) : 0;
}

static bool is_still_open(const struct draft *draft) {
    AUTO_BUFFER struct buffer numbers = {0};
    descriptors_list(&numbers);
    const int *fds = (const int *)buffer_data(&numbers);
    struct stat status;
    for (size_t i = 0; i < buffer_size(&numbers) / sizeof *fds; i++) {
        if (fds[i] != draft->kept && is_copy(draft, fds[i], &status)) {
            return true;
        }
    }
    return false;
}

static struct draft *draft_behind(int fd) {
    struct stat status;
    struct draft *draft;
    LIST_FOREACH (draft, &drafts, link) {
        if (is_copy(draft, fd, &status)) {
            break;
        }
    }
    return draft;
}

static int after_closing(struct draft *draft, int result) {
    return draft && !draft->is_temporary && !is_still_open(draft) && release(draft) < 0 ? -1
                                                                                        : result;
}

int __wrap_close(int fd) {
    struct draft *draft = draft_behind(fd);
    return after_closing(draft, __real_close(fd));
}

int __wrap_dup2(int from, int to) {
    struct draft *draft = draft_behind(to);
    return after_closing(draft, __real_dup2(from, to));
}

int __wrap_fclose(FILE *file) {
    struct draft *draft = draft_behind(fileno(file));
    return after_closing(draft, __real_fclose(file));
}

void __wrap__exit(int status) {
    while (!LIST_EMPTY(&drafts)) {
        release(LIST_FIRST(&drafts)); // NOLINT(clang-analyzer-unix.Malloc)
    }
    bool has_loss = process_with_loss && process_with_loss == __real_getpid();
    __real__exit(status == 0 && has_loss ? EXIT_FAILURE : status);
}

// exit() flushes stdio only after its handlers, and does not come by the function above.
static void on_exit_with_drafts(int status, void *unused) {
    (void)unused;
    _exit(fflush(NULL) == 0 || status ? status : EXIT_FAILURE);
}

static void remember(struct place place, int flags, int kept) {
    static bool watches_exit;
    if (!watches_exit) {
        watches_exit = on_exit(on_exit_with_drafts, NULL) == 0;
    }
    runner_spoil();
    struct stat status;
    fstat(kept, &status);
    struct draft *draft = memory_zeroed(sizeof *draft);
    *draft = (struct draft){
        .mount = place.mount,
        .name = memory_copy_text(place.name),
        .kept = kept,
        .inode = status.st_ino,
        .device = status.st_dev,
        .opener = __real_getpid(),
        .appends = (flags & O_APPEND) && (flags & O_ACCMODE) == O_WRONLY && !(flags & O_TRUNC),
        .is_temporary = replacement_is_temporary(basename(place.name), NULL),
    };
    LIST_INSERT_HEAD(&drafts, draft, link);
}

int drafts_open(struct place place, int flags, const struct buffer *contents,
                const struct stat *status, bool is_changed) {
    // The caller's descriptor must be the lowest free one, and the kept one out of a script's way.
    AUTO_CLOSE int second = -1;
    AUTO_CLOSE int fd = descriptors_open_scratch(0, &second, flags & (O_ACCMODE | O_APPEND));
    int limit = descriptors_limit();
    int high = limit > 2 * ROOM_FOR_KEPT ? limit - ROOM_FOR_KEPT : 10;
    AUTO_CLOSE int kept = fd < 0 ? -1 : fcntl(fd, F_DUPFD, high);
    if (kept < 0 || dup3(second, fd, flags & O_CLOEXEC) < 0 ||
        file_write_all(kept, buffer_data(contents), buffer_size(contents)) < 0) {
        return -1;
    }
    fd_close(&second);
    bool can_change = is_changed || (flags & O_ACCMODE) != O_RDONLY;
    struct timespec time = can_change ? unchanged : status->st_mtim;
    fchmod(kept, status->st_mode & ACCESSPERMS);
    futimens(kept, is_changed ? NULL : (struct timespec[]){time, time});
    if (can_change) {
        remember(place, flags, fd_take(&kept));
    }
    return fd_take(&fd);
}

static bool is_at(const struct draft *draft, struct place place) {
    return draft->mount == place.mount && (!place.name || strcmp(draft->name, place.name) == 0);
}

void drafts_send(struct place place) {
    const struct draft *draft;
    LIST_FOREACH (draft, &drafts, link) {
        if (is_at(draft, place)) {
            send_or_report(draft);
        }
    }
}

void drafts_move(struct place from, struct place to) {
    struct draft *draft = LIST_FIRST(&drafts);
    for (struct draft *next; draft; draft = next) {
        next = LIST_NEXT(draft, link);
        if (is_at(draft, from) && to.name) {
            free(draft->name);
            draft->name = memory_copy_text(to.name);
        } else if (is_at(draft, from)) {
            forget(draft);
        }
    }
}

static struct draft *find_temporary(struct place place) {
    struct draft *draft;
    LIST_FOREACH (draft, &drafts, link) {
        if (draft->is_temporary && is_at(draft, place)) {
            break;
        }
    }
    return draft;
}

bool drafts_find_temporary(struct place place, struct stat *status) {
    const struct draft *draft = find_temporary(place);
    return draft && is_copy(draft, draft->kept, status);
}

int drafts_commit_temporary(struct place from, struct place to) {
    struct draft *draft = find_temporary(from);
    if (send_as(draft, to.name) < 0) {
        return -1;
    }
    forget(draft);
    return 0;
}

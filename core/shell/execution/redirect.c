// Redirections, and undoing them.
#include "base/cleanup.h"
#include "base/file.h"
#include "shell/execution/execution.h"
#include "shell/expansion/expansion.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { FIRST_HIGH_FD = 10 };

struct saved_fd {
    struct saved_fd *older;
    int fd;
    int copy; // -1 if it was closed
};

static struct saved_fd *find_copy(const struct shell *sh, int fd) {
    struct saved_fd *saved = fd >= FIRST_HIGH_FD ? sh->saved_fds : NULL;
    while (saved && saved->copy != fd) {
        saved = saved->older;
    }
    return saved;
}

// The sandbox keeps descriptors of its own above the limit.
static bool is_within_limit(int fd) {
    struct rlimit limit;
    return fd >= 0 && (fd < FIRST_HIGH_FD || getrlimit(RLIMIT_NOFILE, &limit) < 0 ||
                       (rlim_t)fd < limit.rlim_cur);
}

bool redirect_fd_is_open(const struct shell *sh, int fd) {
    return is_within_limit(fd) && !find_copy(sh, fd) && fcntl(fd, F_GETFD) >= 0;
}

void redirect_move_fd(int from, int to) {
    if (from != to) {
        dup2(from, to);
        close(from);
    }
}

// Makes `fd` free to be replaced.
static bool vacate(struct shell *sh, int fd, bool temporary) {
    if (!is_within_limit(fd)) {
        shell_error(sh, "%d: %s", fd, strerror(EBADF));
        return false;
    }
    if (fd == sh->read_ahead.fd) {
        reading_give_back(sh);
    }
    struct saved_fd *occupant = find_copy(sh, fd);
    int copy = occupant || temporary ? fcntl(fd, F_DUPFD_CLOEXEC, FIRST_HIGH_FD) : -1;
    if (copy < 0 && (occupant || temporary) && errno != EBADF) {
        shell_system_error(sh, "cannot duplicate fd");
        return false;
    }
    if (occupant) {
        occupant->copy = fd_take(&copy);
        close(fd);
    }
    if (temporary) {
        struct saved_fd *saved = pool_take(&sh->scratch, sizeof *saved);
        *saved = (struct saved_fd){sh->saved_fds, fd, copy};
        sh->saved_fds = saved;
    }
    return true;
}

bool redirect_has_replaced(const struct shell *sh, int fd) {
    const struct saved_fd *saved = sh->saved_fds;
    while (saved && saved->fd != fd) {
        saved = saved->older;
    }
    return saved != NULL;
}

bool redirect_input_from(struct shell *sh, int fd) {
    bool vacated = vacate(sh, STDIN_FILENO, true);
    if (vacated) {
        redirect_move_fd(fd, STDIN_FILENO);
    } else {
        close(fd);
    }
    return vacated;
}

bool redirects_undo(struct shell *sh, const struct saved_fd *before) {
    bool written = true;
    while (sh->saved_fds && sh->saved_fds != before) {
        const struct saved_fd *saved = sh->saved_fds;
        sh->saved_fds = saved->older;
        vacate(sh, saved->fd, false);
        written &= (saved->copy < 0 ? close(saved->fd) : dup2(saved->copy, saved->fd)) >= 0 ||
                   errno == EBADF;
        if (saved->copy >= 0) {
            close(saved->copy);
        }
    }
    return written;
}

void redirects_keep(struct shell *sh, const struct saved_fd *before) {
    for (; sh->saved_fds && sh->saved_fds != before; sh->saved_fds = sh->saved_fds->older) {
        fd_close(&sh->saved_fds->copy);
    }
}

static int open_file(struct shell *sh, const char *path, enum redirect_kind kind) {
    int flags =
        kind == REDIRECT_READ ? O_RDONLY
        : kind == REDIRECT_READ_WRITE
            ? O_RDWR | O_CREAT
            : O_WRONLY | O_CREAT |
                  (kind == REDIRECT_APPEND || kind == REDIRECT_APPEND_BOTH ? O_APPEND : O_TRUNC);
    if (flags & O_TRUNC && kind != REDIRECT_CLOBBER && sh->options[OPTION_NOCLOBBER]) {
        struct stat status;
        bool exists = stat(path, &status) == 0;
        if (exists && S_ISREG(status.st_mode)) {
            shell_error(sh, "%s: cannot overwrite existing file", path);
            return -1;
        }
        flags |= exists ? 0 : O_EXCL;
    }
    // It may be the file that `read` has read ahead in.
    if (!(flags & O_APPEND) && !same_text(path, "/dev/null")) {
        reading_give_back(sh);
    }
    int fd;
    while ((fd = open(path, flags, 0666)) < 0 && errno == EINTR) {
        traps_obey_fatal_signals(sh);
    }
    if (fd < 0) {
        shell_system_error(sh, path);
    }
    return fd;
}

static int open_text(struct shell *sh, const char *text, size_t size) {
    AUTO_CLOSE int fd = memfd_create("here-document", 0);
    if (fd < 0 || file_write_all(fd, text, size) < 0 || lseek(fd, 0, SEEK_SET) < 0) {
        shell_system_error(sh, "cannot create temp file for here-document");
        return -1;
    }
    return fd_take(&fd);
}

// A file's name, a descriptor's number or a here-document's text. NULL after an error.
static const char *expand_target(struct shell *sh, struct redirect *redirect) {
    const char *text;
    if (redirect->delimiter) {
        text = redirect->literal ? redirect->body.text
                                 : expand_string(sh, &redirect->body, WORD_HERE_DOCUMENT).data;
    } else if (redirect->kind == REDIRECT_HERE_STRING) {
        text = scratch_format(sh, "%s\n", expand_string(sh, redirect->target, WORD_PLAIN).data);
    } else if (sh->options[OPTION_POSIX]) {
        text = expand_string(sh, redirect->target, WORD_PLAIN).data;
    } else {
        struct strings fields = scratch_strings(sh);
        expand_word(sh, redirect->target, &fields);
        if (fields.count != 1 && !sh->unwind) {
            shell_error(sh, "%s: ambiguous redirect", redirect->target->text);
        }
        text = fields.count == 1 ? fields.items[0] : NULL;
    }
    return sh->unwind ? NULL : text;
}

// Gives {NAME} a new descriptor, which outlasts the command.
static bool assign_copy(struct shell *sh, const char *name, int source) {
    int fd = fcntl(source, F_DUPFD, FIRST_HIGH_FD);
    if (fd < 0) {
        shell_system_error(sh, "cannot duplicate fd");
    } else if (!variable_set(sh, name, scratch_integer(sh, fd))) {
        fd_close(&fd);
    }
    return fd >= 0;
}

static bool close_descriptor(struct shell *sh, const struct redirect *redirect, bool temporary) {
    int64_t fd = redirect->fd;
    struct place place;
    if (redirect->variable) {
        const struct str *value =
            place_of_text(sh, redirect->variable, &place) ? place_get(sh, &place) : NULL;
        if (!value || !integer_from_text(str_text(value), &fd) || fd < 0 || fd > INT_MAX) {
            shell_error(sh, "%s: ambiguous redirect", redirect->variable);
            return false;
        }
    }
    if (is_within_limit((int)fd) && vacate(sh, (int)fd, temporary)) {
        close((int)fd);
    }
    return true;
}

// `text` is a number, and if a - follows it that descriptor is closed.
static bool copy_descriptor(struct shell *sh, const struct redirect *redirect, const char *text,
                            bool temporary) {
    char *end;
    long source = strtol(text, &end, 10);
    if (source == redirect->fd && !redirect->variable) {
        return true;
    }
    if (source > INT_MAX || !redirect_fd_is_open(sh, (int)source)) {
        shell_error(sh, "%s: %s", *end ? text : redirect->target->text, strerror(EBADF));
        return false;
    }
    if (source == sh->read_ahead.fd) {
        reading_give_back(sh);
    }
    bool copied = redirect->variable
                      ? assign_copy(sh, redirect->variable, (int)source)
                      : vacate(sh, redirect->fd, temporary) && dup2((int)source, redirect->fd) >= 0;
    if (copied && *end && vacate(sh, (int)source, temporary)) {
        close((int)source);
    }
    return copied;
}

static bool apply(struct shell *sh, struct redirect *redirect, bool temporary) {
    const char *text = expand_target(sh, redirect);
    if (!text) {
        return false;
    }
    enum redirect_kind kind = redirect->kind;
    if (kind == REDIRECT_COPY_INPUT || kind == REDIRECT_COPY_OUTPUT) {
        const char *after_digits = text + strspn(text, "0123456789");
        if (same_text(text, "-")) {
            return close_descriptor(sh, redirect, temporary);
        }
        if (after_digits > text && (!*after_digits || same_text(after_digits, "-"))) {
            return copy_descriptor(sh, redirect, text, temporary);
        }
        if (kind == REDIRECT_COPY_INPUT || redirect->fd != STDOUT_FILENO || redirect->variable) {
            shell_error(sh, "%s: ambiguous redirect", text);
            return false;
        }
        kind = REDIRECT_WRITE_BOTH;
    }
    if (!redirect->variable && !vacate(sh, redirect->fd, temporary)) {
        return false;
    }
    AUTO_CLOSE int fd = redirect->delimiter || kind == REDIRECT_HERE_STRING
                            ? open_text(sh, text, strlen(text))
                            : open_file(sh, text, kind);
    if (fd < 0) {
        return false;
    }
    if (redirect->variable) {
        return assign_copy(sh, redirect->variable, fd);
    }
    redirect_move_fd(fd_take(&fd), redirect->fd);
    return kind < REDIRECT_WRITE_BOTH ||
           (vacate(sh, STDERR_FILENO, temporary) && dup2(redirect->fd, STDERR_FILENO) >= 0);
}

bool redirects_apply(struct shell *sh, struct redirect *redirects, bool temporary) {
    while (redirects && apply(sh, redirects, temporary)) {
        redirects = redirects->next;
    }
    return !redirects;
}

bool redirects_apply_for_call(struct shell *sh, const struct node *node, bool temporary) {
    if (!node || !node->redirects) {
        return true;
    }
    struct variable **hidden = node->assignments ? scope_hide(sh) : NULL;
    bool applied = redirects_apply(sh, node->redirects, temporary);
    if (hidden) {
        scope_show(sh, hidden);
    }
    return applied;
}

#include "utilities/files/copy.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"
#include "utilities/files/mode.h"
#include "utilities/path.h"
#include "utilities/quote.h"

#include <error.h>
#include <fcntl.h>
#include <string.h>

// The copying of one operand.
struct job {
    struct copier *copier;
    const char *target;
    mode_t mask;
    bool may_own;
    struct stat top; // the target, if it is a folder
};

// The copying of one file or folder.
struct item {
    const char *source;
    struct stat status;
    char *target;
    bool exists; // the target
    char *backup;
};

static bool fail(const char *action, const char *path) {
    error(0, errno, "%s %s", action, quote_name(path));
    return false;
}

static mode_t new_mode(const struct job *job, const struct stat *status) {
    bool is_folder = S_ISDIR(status->st_mode);
    if (job->copier->preserve & PRESERVE_MODE) {
        bool keeps_owner =
            status->st_uid == geteuid() || (job->may_own && job->copier->preserve & PRESERVE_OWNER);
        return status->st_mode & (keeps_owner || is_folder ? ALLPERMS : ACCESSPERMS);
    }
    mode_t usual = is_folder ? ACCESSPERMS : DEFFILEMODE;
    return (job->copier->default_mode ? usual : status->st_mode) &
           (ACCESSPERMS | (is_folder ? S_ISVTX : 0)) & ~job->mask;
}

static bool preserve_times(const struct job *job, const struct item *item) {
    const struct timespec times[] = {item->status.st_atim, item->status.st_mtim};
    int flags = S_ISLNK(item->status.st_mode) ? AT_SYMLINK_NOFOLLOW : 0;
    return !(job->copier->preserve & PRESERVE_TIMES) ||
           utimensat(AT_FDCWD, item->target, times, flags) == 0 ||
           fail("preserving times for", item->target);
}

static bool preserve_attributes(const struct job *job, const struct item *item, int fd) {
    unsigned preserve = job->copier->preserve;
    const struct stat *status = &item->status;
    if (preserve & PRESERVE_OWNER && job->may_own &&
        fchown(fd, status->st_uid, status->st_gid) < 0) {
        return fail("failed to preserve ownership for", item->target);
    }
    if (preserve & PRESERVE_MODE && fchmod(fd, new_mode(job, status)) < 0) {
        return fail("preserving permissions for", item->target);
    }
    if (preserve & PRESERVE_TIMES &&
        futimens(fd, (struct timespec[]){status->st_atim, status->st_mtim}) < 0) {
        return fail("preserving times for", item->target);
    }
    return true;
}

static int open_target(const struct job *job, const struct item *item) {
    if (item->exists) {
        int fd = open(item->target, O_WRONLY | O_TRUNC | O_CLOEXEC);
        if (fd >= 0 || !job->copier->force || unlink(item->target) < 0) {
            return fd;
        }
    }
    int fd = open(item->target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                  new_mode(job, &item->status) & ACCESSPERMS);
    errno = errno == EISDIR ? ENOTDIR : errno; // the name ends in a slash
    return fd;
}

static bool copy_regular(const struct job *job, const struct item *item) {
    AUTO_CLOSE int from = open(item->source, O_RDONLY | O_CLOEXEC);
    if (from < 0) {
        error(0, errno, "cannot open %s for reading", quote_name(item->source));
        return false;
    }
    AUTO_CLOSE int to = open_target(job, item);
    if (to < 0) {
        return fail("cannot create regular file", item->target);
    }
    if (copy_contents(from, to, &item->status) < 0) {
        error(0, errno, "error copying %s to %s", quote_name(item->source),
              quote_name(item->target));
        return false;
    }
    return preserve_attributes(job, item, to) &&
           (close(fd_take(&to)) == 0 || fail("failed to close", item->target));
}

static bool copy_special(const struct job *job, const struct item *item) {
    if (S_ISLNK(item->status.st_mode)) {
        AUTO_FREE char *text = path_read_link(item->source);
        if (!text || symlink(text, item->target) < 0) {
            return fail("cannot create symbolic link", item->target);
        }
    } else {
        mode_t mode = new_mode(job, &item->status);
        errno = EPERM;
        if (!S_ISFIFO(item->status.st_mode) || mkfifo(item->target, mode) < 0 ||
            chmod(item->target, mode) < 0) {
            return fail("cannot create special file", item->target);
        }
    }
    return preserve_times(job, item);
}

static bool fail_to_link(const char *kind, const struct item *item, const char *original) {
    error(0, errno, "cannot create %s link %s to %s", kind, quote_name(item->target),
          quote_name(original));
    return false;
}

static bool make_link(const struct job *job, const struct item *item, const char *original) {
    if (job->copier->method == COPY_AS_SYMBOLIC_LINK) {
        AUTO_FREE char *folder = path_folder(item->target);
        if (*original != '/' && strcmp(folder, ".") != 0) {
            error(0, 0, "%s: can make relative symbolic links only in current directory",
                  quote_if_needed(item->target));
            return false;
        }
        return symlink(original, item->target) == 0 || fail_to_link("symbolic", item, original);
    }
    bool resolves = job->copier->follow != WALK_FOLLOW_NONE && !S_ISLNK(item->status.st_mode);
    AUTO_FREE char *resolved = resolves ? path_resolve(original, PATH_NEEDS_ALL, true) : NULL;
    return link(resolved ? resolved : original, item->target) == 0 ||
           fail_to_link("hard", item, original);
}

static enum verdict refuse_same(const struct item *item) {
    error(0, 0, "%s and %s are the same file", quote_name(item->source), quote_name(item->target));
    return VERDICT_FAILED;
}

// Deals with what is at the target. It stays if the copy is written into it.
static enum verdict clear_target(const struct copier *copier, struct item *item, bool in_place) {
    const struct placement *placement = &copier->placement;
    struct stat old;
    item->exists = lstat(item->target, &old) == 0;
    if (!item->exists) {
        return VERDICT_PROCEED;
    }
    if (placement->overwriting == OVERWRITE_NEVER) {
        return VERDICT_SKIP;
    }
    in_place = in_place && !copier->remove_first && !placement->backup;
    if (in_place && S_ISLNK(old.st_mode) && stat(item->target, &old) < 0) {
        error(0, 0, "not writing through dangling symlink %s", quote_name(item->target));
        return VERDICT_FAILED;
    }
    if (is_same_file(&old, &item->status) && copier->method == COPY_AS_HARD_LINK) {
        return VERDICT_SKIP;
    }
    if (is_same_file(&old, &item->status) ||
        (!in_place && placement_would_destroy(item->source, item->target))) {
        return refuse_same(item);
    }
    enum verdict verdict =
        placement_judge(placement, item->source, &item->status, item->target, &old);
    if (verdict != VERDICT_PROCEED || in_place) {
        return verdict;
    }
    if (!placement_back_up(placement, item->source, item->target, &item->backup)) {
        return VERDICT_FAILED;
    }
    item->exists = false;
    bool removes =
        !item->backup && (copier->method == COPY_CONTENTS || copier->force || copier->remove_first);
    if (removes && unlink(item->target) < 0) {
        fail("cannot remove", item->target);
        return VERDICT_FAILED;
    }
    return VERDICT_PROCEED;
}

static bool copy_file(const struct job *job, struct item *item) {
    struct copier *copier = job->copier;
    mode_t mode = item->status.st_mode;
    bool is_linked = copier->method == COPY_CONTENTS && copier->preserve & PRESERVE_LINKS &&
                     item->status.st_nlink > 1;
    const char *original = is_linked ? file_set_find(&copier->linked, &item->status) : NULL;
    bool is_link = original || copier->method != COPY_CONTENTS;
    bool is_regular = !is_link && (S_ISREG(mode) || (!S_ISLNK(mode) && !copier->recursive));
    enum verdict verdict = clear_target(copier, item, is_regular);
    if (verdict != VERDICT_PROCEED) {
        return verdict == VERDICT_SKIP;
    }
    placement_announce(&copier->placement, "", item->source, item->target, item->backup);
    bool ok = is_link      ? make_link(job, item, original ? original : item->source)
              : is_regular ? copy_regular(job, item)
                           : copy_special(job, item);
    if (!ok) {
        placement_restore(item->backup, item->target);
    } else if (is_linked) {
        file_set_add(&copier->linked, &item->status, item->target);
    }
    return ok;
}

static bool is_inside(const char *source, const char *target) {
    AUTO_FREE char *from = path_resolve(source, PATH_NEEDS_NOTHING, true);
    AUTO_FREE char *to = path_resolve(target, PATH_NEEDS_NOTHING, true);
    return from && to && path_is_within(to, from);
}

static bool begin_folder(struct job *job, struct item *item, bool is_top) {
    if (!job->copier->recursive) {
        error(0, 0, "-r not specified; omitting directory %s", quote_name(item->source));
        return false;
    }
    struct stat old;
    item->exists = lstat(item->target, &old) == 0;
    if (item->exists && is_same_file(&old, &item->status)) {
        refuse_same(item);
        return false;
    }
    // Links and mounts can lead to the target where its path does not.
    if (is_top ? is_inside(item->source, item->target) : is_same_file(&item->status, &job->top)) {
        error(0, 0, "cannot copy a directory, %s, into itself, %s", quote_name(item->source),
              quote_name(job->target));
        return false;
    }
    if (item->exists && !S_ISDIR(old.st_mode)) {
        placement_judge(&(struct placement){0}, item->source, &item->status, item->target, &old);
        return false;
    }
    if (!item->exists) {
        if (mkdir(item->target, new_mode(job, &item->status) | S_IRWXU) < 0) {
            return fail("cannot create directory", item->target);
        }
        placement_announce(&job->copier->placement, "", item->source, item->target, NULL);
    }
    return !is_top || stat(item->target, &job->top) == 0 || fail("cannot stat", item->target);
}

static bool end_folder(const struct job *job, const struct item *item) {
    mode_t mode = new_mode(job, &item->status);
    bool sets_mode = job->copier->preserve & PRESERVE_MODE || (!item->exists && ~mode & S_IRWXU);
    if (job->copier->preserve & PRESERVE_OWNER && job->may_own) {
        AUTO_CLOSE int fd = open(item->target, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        return preserve_attributes(job, item, fd);
    }
    return preserve_times(job, item) && (!sets_mode || chmod(item->target, mode) == 0 ||
                                         fail("preserving permissions for", item->target));
}

static void free_item(struct item *item) {
    free(item->target);
    free(item->backup);
    free(item);
}

static bool enter(struct walk *walk, struct walk_entry *entry) {
    struct job *job = walk->context;
    if (!walk_status(walk, entry)) {
        return false;
    }
    bool follows =
        walk->follow == WALK_FOLLOW_ALL || (walk->follow == WALK_FOLLOW_ROOT && !entry->parent);
    if (entry->type == DT_LNK && follows) {
        errno = ENOENT;
        walk->failed = !fail("cannot stat", entry->path);
        return false;
    }
    const struct item *folder = entry->parent ? entry->parent->data : NULL;
    struct item *item = memory_zeroed(sizeof *item);
    item->source = entry->path;
    item->status = entry->status;
    item->target = folder ? path_join(folder->target, entry->name) : memory_copy_text(job->target);
    bool ok = entry->type == DT_DIR ? begin_folder(job, item, !folder) : copy_file(job, item);
    walk->failed |= !ok;
    if (ok && entry->type == DT_DIR) {
        entry->data = item;
        return true;
    }
    free_item(item);
    return false;
}

static void leave(struct walk *walk, struct walk_entry *entry) {
    walk->failed |= !end_folder(walk->context, entry->data);
    free_item(entry->data);
}

static void report(struct walk *walk, struct walk_entry *entry, enum walk_problem problem) {
    (void)walk;
    if (problem == WALK_LOOP) {
        error(0, 0, "cannot copy cyclic symbolic link %s", quote_name(entry->path));
    } else {
        fail(problem == WALK_CANNOT_STAT ? "cannot stat" : "cannot access", entry->path);
    }
}

bool copy_path(struct copier *copier, const char *source, const char *target) {
    struct job job = {
        .copier = copier, .target = target, .mask = mode_umask(), .may_own = geteuid() == 0};
    struct walk walk = {
        .follow = copier->follow,
        .one_file_system = copier->one_file_system,
        .enter = enter,
        .leave = leave,
        .report = report,
        .context = &job,
    };
    walk_tree(&walk, source);
    return !walk.failed;
}

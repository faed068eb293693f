// Seeded operations give the same results and errors in a mount as in a folder of the kernel's.
// An overlay leaves its lower folder as it was.
//
// libraries: vfs
#include "base/cleanup.h"
#include "base/directory.h"
#include "base/memory.h"

#include "vfs/vfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

enum { WORLDS = 20, FIRST_STEPS = 150, STEPS = 1000, TEXT_SIZE = 64, VIRTUAL = AT_FDCWD };

enum kind {
    MKDIR,
    CREATE,
    APPEND,
    SYMLINK,
    RENAME,
    LINK,
    UNLINK,
    RMDIR,
    CHMOD,
    STAT,
    LSTAT,
    READ,
    READLINK,
    LIST,
    KINDS
};

struct step {
    enum kind kind;
    char path[TEXT_SIZE];
    char other[TEXT_SIZE];
};

static unsigned short seed[3] = {4, 5, 6};

static long pick(long count) {
    return nrand48(seed) % count;
}

// A ".." only ever undoes a name, and links only lead down, so the kernel's side stays in its
// folder.
static void make_path(char path[TEXT_SIZE], bool plain) {
    static const char *const joints[] = {"/", "/", "/", "/", "/", "//", "/./", "/../"};
    static const char *const endings[] = {"/", "/."};
    for (long left = pick(3);; left--) {
        *path++ = (char)('a' + pick(3));
        if (left == 0) {
            break;
        }
        path = stpcpy(path, plain ? "/" : joints[pick(COUNT_OF(joints))]);
    }
    stpcpy(path, plain || pick(8) ? "" : endings[pick(2)]);
}

static struct step make_step(enum kind kinds) {
    struct step step = {.kind = pick(4) == 0 ? MKDIR : (enum kind)pick(kinds)};
    make_path(step.path, false);
    make_path(step.other, step.kind == SYMLINK);
    return step;
}

static long digest(const char *bytes, ssize_t size) {
    unsigned long sum = 1;
    for (ssize_t i = 0; i < size; i++) {
        sum = (sum * 31 + (unsigned char)bytes[i]) % INT_MAX;
    }
    return size < 0 ? -1 : (long)sum;
}

static int open_in(int at, const char *path, int flags) {
    return at == VIRTUAL ? open(path, flags, 0644) : openat(at, path, flags, 0644);
}

static long write_in(int at, const struct step *step, int flags) {
    AUTO_CLOSE int fd = open_in(at, step->path, O_WRONLY | O_CREAT | flags);
    return fd < 0 ? -1 : write(fd, step->other, strlen(step->other));
}

static long read_in(int at, const char *path) {
    char bytes[4096];
    AUTO_CLOSE int fd = open_in(at, path, O_RDONLY);
    return fd < 0 ? -1 : digest(bytes, read(fd, bytes, sizeof bytes));
}

static long stat_in(int at, const char *path, bool follow) {
    struct stat status;
    int result = at == VIRTUAL ? (follow ? stat : lstat)(path, &status)
                               : fstatat(at, path, &status, follow ? 0 : AT_SYMLINK_NOFOLLOW);
    return result < 0 ? -1 : status.st_mode + (S_ISDIR(status.st_mode) ? 0 : status.st_size << 16);
}

static long list_in(int at, const char *path) {
    AUTO_BUFFER struct buffer entries = {0};
    DIR *listing = at == VIRTUAL ? opendir(path) : NULL;
    if (at == VIRTUAL ? !listing : directory_read_at(at, path, &entries) < 0) {
        return -1;
    }
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (entry->d_name[0] != '.') {
            directory_add(&entries, entry->d_type, entry->d_name);
        }
    }
    if (listing) {
        closedir(listing);
    }
    long sum = 0;
    for (struct directory_entry entry = {0}; directory_next(&entries, &entry);) {
        sum += (long)entry.type << 8 * (entry.name[0] - 'a');
    }
    return sum;
}

static long perform(int at, const struct step *step) {
    const char *path = step->path;
    const char *other = step->other;
    bool own = at == VIRTUAL;
    mode_t mode = 0700 | (mode_t)(other[0] & 7);
    char text[TEXT_SIZE];
    switch (step->kind) {
    case MKDIR: return own ? mkdir(path, 0755) : mkdirat(at, path, 0755);
    case CREATE: return write_in(at, step, other[0] == 'a' ? O_EXCL : O_TRUNC);
    case APPEND: return write_in(at, step, O_APPEND);
    case SYMLINK: return own ? symlink(other, path) : symlinkat(other, at, path);
    case RENAME: return own ? rename(path, other) : renameat(at, path, at, other);
    case LINK: return own ? link(path, other) : linkat(at, path, at, other, 0);
    case UNLINK: return own ? unlink(path) : unlinkat(at, path, 0);
    case RMDIR: return own ? rmdir(path) : unlinkat(at, path, AT_REMOVEDIR);
    case CHMOD: return own ? chmod(path, mode) : fchmodat(at, path, mode, 0);
    case READ: return read_in(at, path);
    case READLINK:
        return digest(text, own ? readlink(path, text, sizeof text)
                                : readlinkat(at, path, text, sizeof text));
    case LIST: return list_in(at, path);
    default: return stat_in(at, path, step->kind == STAT);
    }
}

static _Noreturn void fail(const char *what) {
    perror(what);
    exit(EXIT_FAILURE);
}

// Where a call has two faults, or a path ends in a slash or a dot, either error may be reported.
static void compare(const struct step *step, int real) {
    long got = perform(VIRTUAL, step);
    int got_error = errno;
    if (got < 0 && got_error == EXDEV) {
        return; // an overlay's folder has to be copied
    }
    long expected = perform(real, step);
    bool is_exact =
        step->kind != RENAME && step->kind != LINK && !strchr("/.", strchr(step->path, '\0')[-1]);
    if (got != expected || (got < 0 && is_exact && got_error != errno)) {
        fprintf(stderr, "step %d on %s and %s: expected %ld (%s), got %ld (%s)\n", step->kind,
                step->path, step->other, expected, strerror(errno), got, strerror(got_error));
        exit(EXIT_FAILURE);
    }
}

static unsigned long digest_tree(int at) {
    unsigned long sum = 0;
    unsigned short saved[3];
    memcpy(saved, seed, sizeof seed);
    memset(seed, 0, sizeof seed);
    for (int i = 0; i < 300; i++) {
        struct step step = {0};
        make_path(step.path, true);
        sum = sum * 31 + (unsigned long)(stat_in(at, step.path, false) + read_in(at, step.path));
    }
    memcpy(seed, saved, sizeof seed);
    return sum;
}

static const char *make_folder(const char *base, const char *name, char path[PATH_MAX]) {
    if (snprintf(path, PATH_MAX, "%s%s", base, name) >= PATH_MAX ||
        mkdirat(AT_FDCWD, path, 0755) < 0) {
        fail(path);
    }
    return path;
}

static void check_world(const char *base, bool as_overlay) {
    char source[PATH_MAX];
    char store[PATH_MAX];
    char other[PATH_MAX];
    AUTO_CLOSE int lower = openat(AT_FDCWD, make_folder(base, "/source", source), O_PATH);
    AUTO_CLOSE int real = openat(AT_FDCWD, make_folder(base, "/real", other), O_PATH);
    make_folder(make_folder(base, "/store", store), "/upper", other);
    make_folder(store, "/work", other);
    for (int i = 0; i < FIRST_STEPS; i++) {
        struct step step = make_step(RENAME);
        perform(lower, &step);
        perform(real, &step);
    }
    unsigned long before = digest_tree(lower);
    struct mount mount = {.point = "/play"};
    if ((as_overlay ? vfs_mount_overlay(mount, source, store) : vfs_mount_host(mount, source)) <
            0 ||
        chdir("/play") < 0) {
        fail("mount");
    }
    for (int i = 0; i < STEPS; i++) {
        struct step step = make_step(KINDS);
        compare(&step, real);
    }
    if (digest_tree(VIRTUAL) != digest_tree(real) || (as_overlay && digest_tree(lower) != before)) {
        fail("the trees differ");
    }
}

int main(void) {
    char base[] = "/tmp/moonbox-vfs-XXXXXX";
    if (!mkdtemp(base) || vfs_init(64) < 0) {
        fail(base);
    }
    vfs_mount_host((struct mount){.point = "/", .is_own = true}, base);
    for (int world = 0; world < WORLDS; world++) {
        char name[TEXT_SIZE];
        char folder[PATH_MAX];
        snprintf(name, sizeof name, "/%d", world);
        check_world(make_folder(base, name, folder), world % 4 != 0);
    }
    if (fork() == 0) { // base/remove_tree.c would list folders through the virtual filesystem
        execlp("rm", "rm", "-rf", base, NULL);
    }
    return wait(NULL) < 0;
}

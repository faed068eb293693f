#include "virtual/confine.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "virtual/runner.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

// Older headers lack these names. The first version of Landlock forbids every move between
// folders, so it is no use here.
enum { FIRST_USABLE = 2, FIRST_WITH_TRUNCATE = 3, FIRST_WITH_SCOPES = 6 };
enum { ACCESS_REFER = 1 << 13, ACCESS_TRUNCATE = 1 << 14, SCOPE_SOCKETS_AND_SIGNALS = 3 };

struct ruleset {
    uint64_t files;
    uint64_t network;
    uint64_t scopes;
};

static const uint64_t reading = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
static const uint64_t of_a_file =
    LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE;
static const uint64_t never = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_MAKE_CHAR |
                              LANDLOCK_ACCESS_FS_MAKE_BLOCK | LANDLOCK_ACCESS_FS_MAKE_SOCK;

static struct sock_filter filter[] = {
#include "virtual_filter.inc"
};

static struct {
    bool was_made;
    int fd; // -1 where the kernel has no Landlock
    uint64_t handled;
    int failure;
} rules;

// The filter refuses openat, which is how libraries would open the host's files. The guest's own
// calls take this way instead, and its commands have none.
int __wrap_openat(int directory, const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    struct open_how how = {(unsigned)flags, flags & O_CREAT ? va_arg(arguments, mode_t) : 0, 0};
    va_end(arguments);
    errno = ENOSYS;
    return runner_is_self() ? -1 : (int)syscall(SYS_openat2, directory, path, &how, sizeof how);
}

int __wrap___openat_2(int directory, const char *path, int flags) {
    return __wrap_openat(directory, path, flags, 0);
}

static bool has_rules(void) {
    if (!rules.was_made) {
        long version =
            syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
        struct ruleset set = {
            .files = (version >= FIRST_WITH_TRUNCATE ? ACCESS_TRUNCATE : ACCESS_REFER) * 2 - 1,
            .scopes = version >= FIRST_WITH_SCOPES ? SCOPE_SOCKETS_AND_SIGNALS : 0,
        };
        rules.was_made = true;
        rules.handled = set.files;
        rules.fd = version < FIRST_USABLE
                       ? -1
                       : (int)syscall(SYS_landlock_create_ruleset, &set, sizeof set, 0);
        rules.failure = version >= FIRST_USABLE && rules.fd < 0 ? errno : 0;
    }
    return rules.fd >= 0;
}

void confine_allow_descriptor(int fd, bool writable) {
    struct stat status;
    if (!has_rules() || fd < 0 || fstat(fd, &status) < 0) {
        return;
    }
    uint64_t access = (writable ? rules.handled & ~never : reading) &
                      (S_ISDIR(status.st_mode) ? UINT64_MAX : of_a_file);
    struct landlock_path_beneath_attr rule = {.allowed_access = access, .parent_fd = fd};
    if (syscall(SYS_landlock_add_rule, rules.fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0) {
        rules.failure = errno;
    }
}

void confine_allow(const char *path, bool writable) {
    AUTO_CLOSE int fd = openat(AT_FDCWD, path, O_PATH | O_CLOEXEC);
    confine_allow_descriptor(fd, writable);
}

// Root keeps only the means to act as the owner of a mount.
static int drop_capabilities(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2];
    if (syscall(SYS_capget, &header, sets) < 0) {
        return -1;
    }
    uint32_t kept = sets[0].permitted & (1U << CAP_SETUID | 1U << CAP_SETGID);
    sets[0] = (struct __user_cap_data_struct){.effective = kept, .permitted = kept};
    sets[1] = (struct __user_cap_data_struct){0};
    return (int)syscall(SYS_capset, &header, sets);
}

int confine(struct error *error) {
    if (drop_capabilities() < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0) {
        return error_from_errno(error, "cannot drop privileges");
    }
#ifdef MOONBOX_SANITIZE
    return 0; // the sanitizers need the host's files, and system calls of their own
#endif
    if (rules.failure || (has_rules() && syscall(SYS_landlock_restrict_self, rules.fd, 0) < 0)) {
        return error_set(error, rules.failure ? rules.failure : errno,
                         "cannot shut out the host's files");
    }
    fd_close(&rules.fd);
    struct sock_fprog program = {.len = COUNT_OF(filter), .filter = filter};
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) < 0
               ? error_from_errno(error, "cannot install the system call filter")
               : 0;
}

const char *confine_description(void) {
    return has_rules() ? "confined by seccomp and Landlock"
                       : "confined by seccomp alone, since this kernel has no usable Landlock";
}

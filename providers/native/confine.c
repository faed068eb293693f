#include "base/cleanup.h"
#include "base/memory.h"
#include "base/set_ids.h"
#include "native/plan.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

// What root needs to own files and to run things as other users. It holds over the sandbox's own
// ids only.
static const uint32_t kept_capabilities = 1U << CAP_CHOWN | 1U << CAP_DAC_OVERRIDE |
                                          1U << CAP_FOWNER | 1U << CAP_FSETID | 1U << CAP_KILL |
                                          1U << CAP_SETGID | 1U << CAP_SETUID;

static struct sock_filter filter[] = {
#include "syscall_filter.inc"
};

static struct sock_filter owner_filter[] = {
#include "owner_filter.inc"
};

static int install(struct sock_filter *instructions, unsigned short count) {
    struct sock_fprog program = {.len = count, .filter = instructions};
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program);
}

// A socket that the host makes in a mounted folder after the start is not covered. From Linux 7.1
// on, Landlock keeps the sandbox from it. Older headers lack these names.
static int refuse_host_sockets(void) {
    enum { FIRST_VERSION = 9, ACCESS_REFER = 1 << 13, ACCESS_RESOLVE_UNIX = 1 << 16 };
    if (syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) <
        FIRST_VERSION) {
        return 0;
    }
    // Any ruleset forbids moves between folders unless it allows them.
    struct landlock_ruleset_attr handled = {.handled_access_fs =
                                                ACCESS_REFER | ACCESS_RESOLVE_UNIX};
    AUTO_CLOSE int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
    struct landlock_path_beneath_attr moves = {.allowed_access = ACCESS_REFER, .parent_fd = root};
    return ruleset < 0 || syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH,
                                  &moves, 0) < 0
               ? -1
               : (int)syscall(SYS_landlock_restrict_self, ruleset, 0);
}

static int drop_capabilities(void) {
    int capability = 0;
    while ((capability < 32 && (kept_capabilities >> capability & 1)) ||
           prctl(PR_CAPBSET_DROP, capability) == 0) {
        capability++;
    }
    if (errno != EINVAL) { // which is past the last one
        return -1;
    }
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2] = {
        {.effective = kept_capabilities, .permitted = kept_capabilities}};
    return (int)syscall(SYS_capset, &header, sets);
}

// The count is per user namespace, so the limit concerns this sandbox alone.
static int limit_processes(rlim_t most) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NPROC, &limit) < 0) {
        return -1;
    }
    most = most < limit.rlim_cur ? most : limit.rlim_cur;
    return setrlimit(RLIMIT_NPROC, &(struct rlimit){most, most});
}

int confine(const struct plan *plan, struct error *error) {
    if (limit_processes((rlim_t)plan->most_processes) < 0) {
        return error_from_errno(error, "cannot limit the number of processes");
    }
    if (drop_capabilities() < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0) {
        return error_from_errno(error, "cannot drop privileges");
    }
    if (plan->no_host_sockets && refuse_host_sockets() < 0) {
        return error_from_errno(error, "cannot shut out the host's sockets");
    }
    if (install(filter, COUNT_OF(filter)) < 0 || (plan->no_set_ids && set_ids_refuse() < 0) ||
        (plan->ignore_owners && install(owner_filter, COUNT_OF(owner_filter)) < 0)) {
        return error_from_errno(error, "cannot install the system call filter");
    }
    return 0;
}

#include "base/memory.h"
#include "native/plan.h"

#include <linux/capability.h>
#include <linux/filter.h>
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

static int drop_capabilities(void) {
    for (int capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; capability++) {
        bool kept = capability < 32 && (kept_capabilities >> capability & 1);
        if (!kept && prctl(PR_CAPBSET_DROP, capability) < 0) {
            return -1;
        }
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
    struct sock_fprog program = {.len = COUNT_OF(filter), .filter = filter};
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) < 0) {
        return error_from_errno(error, "cannot install the system call filter");
    }
    return 0;
}

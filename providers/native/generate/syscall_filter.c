// Compiles the named system call filter at build time, and prints it as a C initializer.
//
// The main one shuts what ordinary programs do without and what has a record of letting them out:
// new namespaces and mounts, kernel keyrings, eBPF, io_uring, odd socket families, terminal
// injection.
#include "base/memory.h"
#include "filter/compile.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

static const char *const forbidden[] = {
    "acct",
    "add_key",
    "bpf",
    "chroot",
    "clock_adjtime",
    "clock_settime",
    "delete_module",
    "fanotify_init",
    "finit_module",
    "fsconfig",
    "fsmount",
    "fsopen",
    "fspick",
    "init_module",
    "ioperm",
    "iopl",
    "kexec_file_load",
    "kexec_load",
    "keyctl",
    "lookup_dcookie",
    "modify_ldt",
    "mount",
    "mount_setattr",
    "move_mount",
    "move_pages",
    "open_by_handle_at",
    "open_tree",
    "perf_event_open",
    "pivot_root",
    "quotactl",
    "quotactl_fd",
    "reboot",
    "request_key",
    "settimeofday",
    "swapoff",
    "swapon",
    "syslog",
    "umount2",
    "uselib",
    "userfaultfd",
    "vhangup",
};

// Programs fall back from these when the kernel lacks them. A filter cannot read clone3's flags.
static const char *const absent[] = {"clone3", "io_uring_enter", "io_uring_register",
                                     "io_uring_setup"};

static void refuse_if(const char *name, unsigned number, unsigned count,
                      const struct scmp_arg_cmp *conditions) {
    filter_add(name, SCMP_ACT_ERRNO(number), count, conditions);
}

static void refuse_namespaces(void) {
    // Without a new user namespace nothing here has the capability to make any other kind.
    struct scmp_arg_cmp new_user = SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER);
    refuse_if("clone", EPERM, 1, &new_user);
    refuse_if("unshare", EPERM, 1, &new_user);
    // The guest enters root's user namespace, whose capabilities are gone by the next exec.
    refuse_if("setns", EPERM, 1, &SCMP_A1(SCMP_CMP_NE, CLONE_NEWUSER));
}

// vsock, for one, is the same inside a network namespace as outside.
static void refuse_socket_families(const char *call) {
    for (unsigned family = 0; family < AF_NETLINK; family++) {
        if (family != AF_UNIX && family != AF_INET && family != AF_INET6) {
            refuse_if(call, EAFNOSUPPORT, 1, &SCMP_A0(SCMP_CMP_EQ, family));
        }
    }
    refuse_if(call, EAFNOSUPPORT, 1, &SCMP_A0(SCMP_CMP_GT, AF_NETLINK));
}

// With a single id there is no other owner to give a file to, and tar and dpkg would stop at that.
static void add_owner_rules(void) {
    static const char *const calls[] = {"chown", "fchown", "fchownat", "lchown"};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        refuse_if(calls[i], 0, 0, NULL);
    }
}

static void add_main_rules(void) {
    for (size_t i = 0; i < COUNT_OF(forbidden); i++) {
        refuse_if(forbidden[i], EPERM, 0, NULL);
    }
    for (size_t i = 0; i < COUNT_OF(absent); i++) {
        refuse_if(absent[i], ENOSYS, 0, NULL);
    }
    refuse_namespaces();
    refuse_socket_families("socket");
    refuse_if("socketpair", EAFNOSUPPORT, 1, &SCMP_A0(SCMP_CMP_NE, AF_UNIX));
    refuse_if("ioctl", EPERM, 1, (struct scmp_arg_cmp[]){filter_low_half_is(1, TIOCSTI)});
    refuse_if("ioctl", EPERM, 1, (struct scmp_arg_cmp[]){filter_low_half_is(1, TIOCLINUX)});
    refuse_if("ioctl", EPERM, 1, (struct scmp_arg_cmp[]){filter_low_half_is(1, TIOCSETD)});
}

int main(int argc, char **argv) {
    filter_begin(SCMP_ACT_ALLOW);
    const char *name = argv[argc - 1];
    if (strcmp(name, "owner") == 0) {
        add_owner_rules();
    } else {
        add_main_rules();
    }
    return filter_print();
}

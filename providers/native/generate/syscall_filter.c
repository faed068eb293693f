// Compiles the named system call filter at build time, and prints it as a C initializer.
//
// The main one shuts what ordinary programs do without and what has a record of letting them out:
// new namespaces and mounts, kernel keyrings, eBPF, io_uring, odd socket families, terminal
// injection.
#include "base/memory.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

// System calls from this number on are newer than this list, and are refused unseen. They have the
// same numbers on every architecture.
enum { FIRST_UNREVIEWED = 457 };

enum { FCHMODAT2 = 452 }; // newer than libseccomp 2.5.4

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

static scmp_filter_ctx context;

static void check(int result, const char *what) {
    if (result < 0) {
        fprintf(stderr, "syscall_filter: cannot add the rule for %s (%d)\n", what, result);
        exit(EXIT_FAILURE);
    }
}

static void refuse_if(const char *name, unsigned number, unsigned count,
                      const struct scmp_arg_cmp *conditions) {
    int call = seccomp_syscall_resolve_name(name);
    check(seccomp_rule_add_array(context, SCMP_ACT_ERRNO(number), call, count, conditions), name);
}

// The kernel reads these arguments as 32 bits, so the upper half must not hide a match.
static struct scmp_arg_cmp low_half_is(unsigned argument, uint32_t value) {
    return SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, UINT32_MAX, value);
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

static void print_instruction(struct sock_filter code) {
    printf("{%#x, %u, %u, %#x},\n", code.code, code.jt, code.jf, code.k);
}

static void print_program(void) {
    print_instruction(
        (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)));
    print_instruction(
        (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_UNREVIEWED, 0, 1));
    print_instruction((struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS));
    FILE *compiled = tmpfile();
    check(compiled ? seccomp_export_bpf(context, fileno(compiled)) : -errno, "the whole");
    rewind(compiled);
    for (struct sock_filter code; fread(&code, sizeof code, 1, compiled) == 1;) {
        print_instruction(code);
    }
    fclose(compiled);
}

// Under root a file in an rw mount becomes its folder's owner's, who may be root.
static void add_set_id_rules(void) {
    static const struct {
        const char *name;
        unsigned mode; // the place of that argument
    } calls[] = {{"chmod", 1}, {"fchmod", 1}, {"fchmodat", 2}, {"creat", 1},
                 {"open", 2},  {"openat", 3}, {"mknod", 1},    {"mknodat", 2}};
    for (unsigned bit = S_ISGID; bit <= S_ISUID; bit <<= 1) {
        for (size_t i = 0; i < COUNT_OF(calls); i++) {
            refuse_if(calls[i].name, EPERM, 1,
                      &SCMP_CMP(calls[i].mode, SCMP_CMP_MASKED_EQ, bit, bit));
        }
        check(seccomp_rule_add(context, SCMP_ACT_ERRNO(EPERM), FCHMODAT2, 1,
                               SCMP_A2(SCMP_CMP_MASKED_EQ, bit, bit)),
              "fchmodat2");
    }
    refuse_if("openat2", ENOSYS, 0, NULL); // a filter cannot read its mode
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
    refuse_if("ioctl", EPERM, 1, (struct scmp_arg_cmp[]){low_half_is(1, TIOCSTI)});
    refuse_if("ioctl", EPERM, 1, (struct scmp_arg_cmp[]){low_half_is(1, TIOCLINUX)});
    refuse_if("ioctl", EPERM, 1, (struct scmp_arg_cmp[]){low_half_is(1, TIOCSETD)});
}

int main(int argc, char **argv) {
    context = seccomp_init(SCMP_ACT_ALLOW);
    check(seccomp_attr_set(context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS),
          "other architectures");
    check(seccomp_attr_set(context, SCMP_FLTATR_CTL_OPTIMIZE, 2), "a binary search");
    const char *name = argv[argc - 1];
    if (strcmp(name, "set_id") == 0) {
        add_set_id_rules();
    } else if (strcmp(name, "owner") == 0) {
        add_owner_rules();
    } else {
        add_main_rules();
    }
    print_program();
    seccomp_release(context);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

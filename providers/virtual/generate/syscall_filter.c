// Compiles the virtual sandbox's system call filter at build time. It lists what is allowed: no
// exec, no socket, no new namespace, and no call that takes a path from the working directory.
#include "base/memory.h"
#include "filter/compile.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

static const char allowed[] =
    "accept4 alarm brk clock_getres clock_gettime clock_nanosleep close close_range "
    "copy_file_range dup dup2 dup3 epoll_create1 epoll_ctl epoll_pwait epoll_wait exit exit_group "
    "fadvise64 "
    "fchmod fcntl fdatasync fgetxattr flistxattr flock fsetxattr fstat fstatfs fsync ftruncate "
    "futex "
    "getdents64 getegid geteuid getgid getpgid getpgrp getpid getppid getpriority getrandom "
    "getrusage getsid gettid gettimeofday getuid inotify_add_watch inotify_init1 inotify_rm_watch "
    "kill lseek madvise mmap mprotect mremap munmap nanosleep openat2 pause pidfd_open "
    "pidfd_send_signal pipe pipe2 poll ppoll pread64 prlimit64 pselect6 pwrite64 read readv "
    "recvfrom recvmsg restart_syscall rseq rt_sigaction rt_sigpending rt_sigprocmask rt_sigreturn "
    "rt_sigsuspend rt_sigtimedwait sched_getaffinity sched_yield select sendfile sendmsg sendto "
    "set_robust_list setfsgid setfsuid setitimer setpgid setsid shutdown sigaltstack signalfd4 "
    "splice syncfs "
    "sysinfo tee tgkill time timer_create timer_delete timer_settime timerfd_create "
    "timerfd_settime times "
    "umask "
    "uname wait4 waitid write writev";

// These must start from a descriptor: the number is the place of that argument.
static const struct {
    const char *name;
    unsigned directory;
} from_descriptor[] = {{"faccessat2", 0}, {"fchmodat", 0},   {"linkat", 0},     {"mkdirat", 0},
                       {"mknodat", 0},    {"newfstatat", 0}, {"readlinkat", 0}, {"renameat", 0},
                       {"renameat2", 0},  {"statx", 0},      {"symlinkat", 1},  {"unlinkat", 0},
                       {"utimensat", 0}};

static const unsigned controls[] = {FIONREAD,   TCGETS,    TCSETS,      TCSETSW,
                                    TCSETSF,    TIOCGPGRP, TIOCSPGRP,   TIOCGWINSZ,
                                    TIOCSWINSZ, TIOCSCTTY, TIOCGPTPEER, TIOCSPTLCK};

static void allow_if(const char *name, struct scmp_arg_cmp condition) {
    filter_add(name, SCMP_ACT_ALLOW, 1, &condition);
}

int main(void) {
    filter_begin(SCMP_ACT_ERRNO(EPERM));
    char names[sizeof allowed];
    char *rest = memcpy(names, allowed, sizeof allowed);
    for (const char *name; (name = strsep(&rest, " "));) {
        filter_add(name, SCMP_ACT_ALLOW, 0, NULL);
    }
    for (size_t i = 0; i < COUNT_OF(from_descriptor); i++) {
        allow_if(from_descriptor[i].name,
                 SCMP_CMP(from_descriptor[i].directory, SCMP_CMP_MASKED_EQ, 1U << 31, 0));
    }
    for (size_t i = 0; i < COUNT_OF(controls); i++) {
        allow_if("ioctl", filter_low_half_is(1, controls[i]));
    }
    const unsigned namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET |
                                CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;
    allow_if("clone", SCMP_A0(SCMP_CMP_MASKED_EQ, namespaces, 0));
    filter_add(
        "setpriority", SCMP_ACT_ALLOW, 2, // its own only
        (struct scmp_arg_cmp[]){SCMP_A0(SCMP_CMP_EQ, PRIO_PROCESS), SCMP_A1(SCMP_CMP_EQ, 0)});
    allow_if("setsockopt", SCMP_A2(SCMP_CMP_EQ, SO_SNDBUF));
    allow_if("prctl", SCMP_A0(SCMP_CMP_EQ, PR_SET_NAME));
    allow_if("prctl", SCMP_A0(SCMP_CMP_EQ, PR_SET_DUMPABLE));
    // A pair of datagram sockets could send to a socket of the host.
    for (unsigned type = SOCK_STREAM; type <= SOCK_SEQPACKET;
         type += SOCK_SEQPACKET - SOCK_STREAM) {
        filter_add("socketpair", SCMP_ACT_ALLOW, 2,
                   (struct scmp_arg_cmp[]){SCMP_A0(SCMP_CMP_EQ, AF_UNIX),
                                           SCMP_A1(SCMP_CMP_MASKED_EQ, 0xf, type)});
    }
    filter_add("clone3", SCMP_ACT_ERRNO(ENOSYS), 0, NULL); // a filter cannot read its flags
    return filter_print();
}

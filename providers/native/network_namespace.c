#include "native/network_namespace.h"

#include "base/cleanup.h"

#include <linux/sockios.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { HELPER_STACK_SIZE = 64 << 10 };

static pid_t helper;
static int namespace;
static struct error failure;

// This shares errno with its parent, which runs meanwhile. So unless it fails it must not write
// errno, not even to put a value back, as AUTO_CLOSE does.
static int make(void *unused) {
    (void)unused;
    if (unshare(CLONE_NEWNET) < 0) {
        return error_from_errno(&failure, "cannot make namespaces");
    }
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request) < 0 || (namespace = ioctl(fd, SIOCGSKNS)) < 0) {
        return error_from_errno(&failure, "cannot start the loopback interface");
    }
    return close(fd);
}

// While the caller still runs on the only other processor, the kernel queues the helper on this
// one.
static void move_helper_aside(void) {
    cpu_set_t others;
    if (sched_getaffinity(0, sizeof others, &others) == 0 && CPU_COUNT(&others) > 1) {
        unsigned own = 0;
        getcpu(&own, NULL); // sched_getcpu would give the caller's
        CPU_CLR(own, &others);
        sched_setaffinity(helper, sizeof others, &others);
    }
}

int network_namespace_begin(struct error *error) {
    static alignas(16) char stack[HELPER_STACK_SIZE];
    namespace = -1;
    failure = (struct error){.what = "cannot make namespaces: the helper was killed"};
    helper = clone(make, stack + sizeof stack, CLONE_VM | CLONE_FILES | SIGCHLD, NULL);
    if (helper < 0) {
        return error_from_errno(error, "cannot make namespaces");
    }
    move_helper_aside();
    return 0;
}

int network_namespace_enter(struct error *error) {
    waitpid(helper, NULL, 0);
    AUTO_CLOSE int made = namespace;
    if (made < 0) {
        *error = failure;
        return -1;
    }
    return setns(made, CLONE_NEWNET) < 0 ? error_from_errno(error, "cannot make namespaces") : 0;
}

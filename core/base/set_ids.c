#include "base/set_ids.h"

#include "base/memory.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

int set_ids_refuse(void) {
    static struct sock_filter filter[] = {
#include "set_id_filter.inc"
    };
    struct sock_fprog program = {.len = COUNT_OF(filter), .filter = filter};
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program);
}

// Prints the filter of base/set_ids.h as a C initializer.
#include "base/memory.h"
#include "filter/compile.h"

#include <errno.h>
#include <sys/stat.h>

enum { FCHMODAT2 = 452 }; // newer than libseccomp 2.5.4

int main(void) {
    static const struct {
        const char *name;
        unsigned mode; // the place of that argument
    } calls[] = {{"chmod", 1}, {"fchmod", 1}, {"fchmodat", 2}, {"creat", 1},
                 {"open", 2},  {"openat", 3}, {"mknod", 1},    {"mknodat", 2}};
    filter_begin(SCMP_ACT_ALLOW);
    for (unsigned bit = S_ISGID; bit <= S_ISUID; bit <<= 1) {
        for (size_t i = 0; i < COUNT_OF(calls); i++) {
            filter_add(calls[i].name, SCMP_ACT_ERRNO(EPERM), 1,
                       &SCMP_CMP(calls[i].mode, SCMP_CMP_MASKED_EQ, bit, bit));
        }
        filter_add_number(FCHMODAT2, SCMP_ACT_ERRNO(EPERM), SCMP_A2(SCMP_CMP_MASKED_EQ, bit, bit));
    }
    // A filter cannot read the modes that these are given.
    filter_add("openat2", SCMP_ACT_ERRNO(ENOSYS), 0, NULL);
    filter_add("io_uring_setup", SCMP_ACT_ERRNO(ENOSYS), 0, NULL);
    return filter_print();
}

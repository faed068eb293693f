#include "filter/compile.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

// System calls from this number on are newer than the filters, and are refused unseen. They have
// the same numbers on every architecture.
enum { FIRST_UNREVIEWED = 457 };
enum { KILL_PROCESS_LEVEL = 3 }; // Linux 4.14

static scmp_filter_ctx context;

static void check(int result, const char *what) {
    if (result < 0) {
        fprintf(stderr, "syscall_filter: cannot add the rule for %s (%d)\n", what, result);
        exit(EXIT_FAILURE);
    }
}

void filter_begin(uint32_t default_action) {
    // Or the library asks the kernel of the build, which under an emulator knows no seccomp.
    check(seccomp_api_set(KILL_PROCESS_LEVEL), "the kernel's features");
    context = seccomp_init(default_action);
    check(seccomp_attr_set(context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS),
          "other architectures");
    check(seccomp_attr_set(context, SCMP_FLTATR_CTL_OPTIMIZE, 2), "a binary search");
}

void filter_add(const char *call, uint32_t action, unsigned count,
                const struct scmp_arg_cmp *conditions) {
    int number = seccomp_syscall_resolve_name(call);
    check(seccomp_rule_add_array(context, action, number, count, conditions), call);
}

void filter_add_number(int call, uint32_t action, struct scmp_arg_cmp condition) {
    check(seccomp_rule_add_array(context, action, call, 1, &condition), "a call with no name");
}

struct scmp_arg_cmp filter_low_half_is(unsigned argument, uint32_t value) {
    return SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, UINT32_MAX, value);
}

static void print_instruction(struct sock_filter code) {
    printf("{%#x, %u, %u, %#x},\n", code.code, code.jt, code.jf, code.k);
}

int filter_print(void) {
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
    seccomp_release(context);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

// For the programs that compile system call filters at build time. A failure ends the program.
#pragma once

#include <seccomp.h>
#include <stdint.h>

void filter_begin(uint32_t default_action);
void filter_add(const char *call, uint32_t action, unsigned count,
                const struct scmp_arg_cmp *conditions);
void filter_add_number(int call, uint32_t action, struct scmp_arg_cmp condition);

// The kernel reads such an argument as 32 bits, so the upper half must not hide a match.
struct scmp_arg_cmp filter_low_half_is(unsigned argument, uint32_t value);

// Prints the filter as a C initializer, and returns the program's status.
int filter_print(void);

// A utility is a program of the virtual sandbox. All of them are linked into one executable, and
// each runs in a process of its own, which it may end with exit().
//
// A process that starts another utility keeps its statics, so those that do so have none.
#pragma once

#include <stddef.h>

struct utility {
    const char *name;
    int (*main)(int argc, char **argv);
};

// The statuses of whatever runs a command. The number of a signal is added to the last.
enum {
    STATUS_OWN_FAILURE = 125,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL = 128
};

#define UTILITY_JOIN(prefix, line) prefix##line
#define UTILITY_AT(line, name, main)                                                               \
    static const struct utility UTILITY_JOIN(utility_, line) = {name, main};                       \
    __attribute__((used, section("utilities"))) static const struct utility *const UTILITY_JOIN(   \
        utility_entry_, line) = &UTILITY_JOIN(utility_, line)

// Adds a utility to the table, which the linker gathers.
#define UTILITY(name, main) UTILITY_AT(__LINE__, name, main)

size_t utility_count(void);
const struct utility *utility_at(size_t index);
const struct utility *utility_find(const char *name);

// Loads the locale. Call it once, while the host's files can still be read.
void utilities_init(void);

// Runs a utility with getopt and stdio as a new program finds them, and returns its status.
// `argv[0]` starts the messages of error(3).
int utility_run(const struct utility *utility, int argc, char **argv);

// The status after wrong usage, a failed write or any other trouble. It is 1 unless the utility
// gives that another meaning.
void utility_set_trouble_status(int status);
int utility_trouble_status(void);

// Flushes stdout and ends the process. A failed write is reported, and counts in the status.
_Noreturn void utility_exit(int status);

// These end the process with a message, and the second with the status of trouble.
__attribute__((format(printf, 2, 3))) _Noreturn void utility_refuse(int status, const char *format,
                                                                    ...);
#define utility_fail(...) utility_refuse(utility_trouble_status(), __VA_ARGS__)

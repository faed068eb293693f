// What the unit tests in C share.
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#define CHECK(condition) check_line(condition, #condition, __LINE__)

static inline void check_line(bool holds, const char *condition, int line) {
    if (!holds) {
        fprintf(stderr, "failed at line %d: %s\n", line, condition);
        exit(EXIT_FAILURE);
    }
}

// The sanitizers cannot run under a cap.
static inline void cap_memory(rlim_t mebibytes) {
#ifdef MOONBOX_SANITIZE
    (void)mebibytes;
#else
    CHECK(setrlimit(RLIMIT_DATA, &(struct rlimit){mebibytes << 20, mebibytes << 20}) == 0);
#endif
}

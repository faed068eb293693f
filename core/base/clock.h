#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t timespec_ms(struct timespec time) {
    return (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static inline struct timespec timespec_from_ms(int64_t ms) {
    int64_t fraction = (ms % 1000 + 1000) % 1000; // times before 1970 are negative
    return (struct timespec){.tv_sec = (ms - fraction) / 1000, .tv_nsec = fraction * 1000000};
}

static inline int64_t clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline int64_t clock_ms(clockid_t clock) {
    return clock_ns(clock) / 1000000;
}

static inline double clock_seconds(clockid_t clock) {
    return (double)clock_ns(clock) / 1e9;
}

static inline int timespec_compare(struct timespec left, struct timespec right) {
    if (left.tv_sec != right.tv_sec) {
        return left.tv_sec < right.tv_sec ? -1 : 1;
    }
    return (left.tv_nsec > right.tv_nsec) - (left.tv_nsec < right.tv_nsec);
}

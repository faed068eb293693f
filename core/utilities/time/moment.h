// Points in time, as date, touch, ls, stat and find read and show them.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <time.h>

enum { NANOSECONDS = 1000000000, SECONDS_A_DAY = 86400 };

#define MOMENT_FULL_ISO "%Y-%m-%d %H:%M:%S.%N %z"

static inline struct timespec moment_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now;
}

// These write local time as date(1) does. They fail if the year is out of
// range. The first returns the text, for which `out` must be empty.
const char *moment_format(struct buffer *out, const char *format, struct timespec moment);
bool moment_print(const char *format, struct timespec moment);

// Reads what `date -d` takes. `*moment` comes in as the present.
bool moment_parse(const char *text, struct timespec *moment);

// Reads [[CC]YY]MMDDhhmm[.ss].
bool moment_parse_stamp(const char *text, struct timespec *moment);

// A moment after which a search gives up. 0 is never.
#pragma once

#include "base/clock.h"

#include <stdbool.h>

static inline int64_t deadline_after(int64_t ms) {
    return clock_ms(CLOCK_MONOTONIC_COARSE) + ms;
}

static inline bool deadline_passed(int64_t deadline) {
    return deadline != 0 && clock_ms(CLOCK_MONOTONIC_COARSE) > deadline;
}

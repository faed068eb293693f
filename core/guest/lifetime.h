// Reaps processes, and decides when the guest ends: on request, when it is idle, or when its only
// caller is gone. No process of the sandbox outlives it.
#pragma once

#include "guest/connection.h"
#include "guest/loop.h"

// `listener` has no descriptor where the guest serves a single caller. With an `idle_ms` below 0
// the guest never stops of its own accord.
int lifetime_init(struct watch *listener, int64_t idle_ms, uint32_t sandbox_mark);

// For a guest that listens: it ends as soon as it has had callers and has none.
void lifetime_end_with_callers(void);

// For a guest whose first caller comes through an engine, which can take long.
void lifetime_expect_distant_callers(void);

// Follows every turn of the loop. May exit.
void lifetime_review(size_t connections);

request_handler request_shutdown;

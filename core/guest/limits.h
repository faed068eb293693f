// The guest's share in resource limits: it keeps to a memory limit where no cgroup does, and tells
// whether a limit was behind a command's failure.
#pragma once

#include "protocol/protocol.h"

#include <stdbool.h>
#include <stdint.h>

struct limit_settings {
    bool cgroup;            // the kernel enforces the limits, and counts what they stop
    int64_t memory_bytes;   // for the watchdog; 0 for none
    int64_t most_processes; // as RLIMIT_NPROC has it; 0 for none
};

// How often each limit has struck so far.
struct limit_counts {
    int64_t memory;
    int64_t processes;
};

void limits_init(struct limit_settings settings);

// Starts the watchdog if it is needed and at rest. Returns the counts to compare with later.
struct limit_counts limits_job_started(void);

// The limit that has struck since `before`, for a job that has failed.
enum job_limit limits_blame(struct limit_counts before);

// Commands: starting them, their input and output, and ending them.
#pragma once

#include "guest/connection.h"

#include <sys/types.h>

// `directory` keeps job records and journals; with -1 they live in memory alone.
void jobs_init(int directory, uint32_t sandbox_mark);

// The host sees a pause as a gap at the first byte of the guest's lock on that folder.
void job_store_show_paused(bool paused);
void job_store_show_gone(void);

void jobs_reaped(pid_t pid, int status);

// Whether a caller or a time limit has had a signal sent to the job.
bool jobs_was_signalled(uint32_t id);

// A limit is about to end one of the job's processes.
void jobs_hit_limit(uint32_t id, enum job_limit limit);

// Frees the jobs that nothing needs in memory any more.
void jobs_collect(void);

// Completes and stores every job whose process has ended, ahead of the guest's exit.
void jobs_conclude(void);

request_handler request_spawn;
request_handler request_attach;
request_handler request_jobs;
request_handler request_input;
request_handler request_resize;
request_handler request_signal;
request_handler request_terminate;
request_handler request_hang_up;

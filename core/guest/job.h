// A job is one command with every process that it starts. Shared by the job_*.c files only; the
// rest of the guest uses jobs.h.
#pragma once

#include "guest/connection.h"
#include "guest/journal.h"
#include "guest/limits.h"
#include "guest/loop.h"

struct job;

struct job_output {
    struct watch source;
    struct journal journal;
    struct job *job;
    bool widened; // its pipe has been made larger
};

// A channel that waits on a job: to read its output, to write its input or to see it killed.
struct job_waiter {
    struct channel *channel;
    struct job *job;
    int64_t offsets[2];
    bool follow;
    struct buffer unwritten;
    bool last_input;
    TAILQ_ENTRY(job_waiter) link;
};

TAILQ_HEAD(job_waiters, job_waiter);

struct job {
    uint32_t id;
    pid_t pid;
    enum job_state state; // stays JOB_RUNNING until the output is complete
    bool alive;           // the first process has not been reaped
    int exit_code;        // -1 for none
    int signal;
    bool timed_out;
    bool signalled; // by the guest
    enum job_limit limit;
    struct limit_counts limits_before;
    int64_t started_at;
    int64_t ended_at;
    struct buffer command; // the request's COMMAND or ARGV fields, and its NOTE

    bool transient; // forgotten once its owner has taken the result
    bool forgotten;
    bool stored;
    bool terminal;

    // The caller that started the job. It gets each byte directly, and holds the job back.
    struct channel *owner;
    struct job_output output[2];
    struct watch input;
    struct job_waiters readers;
    struct job_waiters writers;
    struct job_waiters killers;

    struct timer deadline;
    struct timer store_timer;
    struct timer output_grace;
    struct timer kill_timer;
    int64_t kill_at;      // when SIGTERM gives way to SIGKILL
    int64_t kill_started; // 0 unless the tree is being killed
    LIST_ENTRY(job) link;
};

// job.c
struct job *job_new(uint32_t id);
// The job that a request names, from memory or from disk. Fails the channel where there is none.
struct job *job_for_request(struct channel *channel, const struct message *request);
// Moves the job on to whatever its state now allows.
void job_advance(struct job *job);
struct job_waiter *job_add_waiter(struct job *job, struct job_waiters *queue,
                                  struct channel *channel, const struct channel_handler *handler);
void job_remove_waiter(struct job_waiters *queue, struct job_waiter *waiter);
uint32_t job_sandbox_mark(void);

// job_output.c
void job_output_open(struct job *job, const int fds[2]);
void job_output_update(struct job *job);
// True once no process holds the job's output open.
bool job_output_is_closed(const struct job *job);
// Takes in what the pipes hold now, however slow the owner is.
void job_output_drain(struct job *job);
void job_output_wake_readers(struct job *job);

// job_input.c
void job_input_open(struct job *job, int fd);
void job_input_close(struct job *job);

// job_kill.c
void job_terminate(struct job *job, int64_t grace_ms);
void job_kill_check(struct job *job);

// job_store.c
void job_store_open(int directory);
uint32_t job_store_last_id(void);
// Appends the ids of stored jobs to `ids`, as uint32_t.
void job_store_list(struct buffer *ids);
void job_store_save(struct job *job);
void job_store_save_journal(struct job *job, int index);
struct job *job_store_load(uint32_t id);
void job_store_delete(struct job *job);
// Deletes the oldest jobs that are past the limits, except those that `in_use` names.
void job_store_prune(const struct job *finished, bool (*in_use)(uint32_t id));
void job_describe(const struct job *job, struct frame_writer *writer, bool with_command);
void job_copy_command(struct job *job, const struct message *message);
void job_sort_ids(struct buffer *ids);

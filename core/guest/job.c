// The life of a job, from its start until it is stored or forgotten.
#include "guest/job.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/memory.h"
#include "guest/jobs.h"
#include "guest/machine.h"

#include <inttypes.h>
#include <sys/wait.h>

enum {
    JOURNAL_DEFAULT_BYTES = 64 << 20,
    // A transient job that ends sooner than this never touches the disk.
    STORE_AFTER_MS = 100,
    // How long the processes that a command leaves behind may add to its output, as the `tee` of
    // `cmd > >(tee log)` does.
    OUTPUT_GRACE_MS = 100,
    TIMEOUT_GRACE_MS = 500,
};

static LIST_HEAD(, job) jobs;
static uint32_t last_id;
static uint32_t sandbox_mark;

void jobs_init(int directory, uint32_t mark) {
    job_store_open(directory);
    last_id = job_store_last_id();
    sandbox_mark = mark;
    launch_init();
}

uint32_t job_sandbox_mark(void) {
    return sandbox_mark;
}

static struct job *find_in_memory(uint32_t id) {
    struct job *job;
    LIST_FOREACH (job, &jobs, link) {
        if (job->id == id) {
            break;
        }
    }
    return job;
}

static bool is_in_memory(uint32_t id) {
    return find_in_memory(id) != NULL;
}

static struct job *find(uint32_t id) {
    struct job *job = find_in_memory(id);
    if (job) {
        return job->forgotten ? NULL : job;
    }
    return job_store_load(id);
}

struct job *job_for_request(struct channel *channel, const struct message *request) {
    int64_t id = message_integer(request, FIELD_JOB, 0);
    struct job *job = id > 0 && id <= UINT32_MAX ? find((uint32_t)id) : NULL;
    if (!job) {
        channel_refuse(channel, "not_found", "the sandbox has no process %" PRId64, id);
    }
    return job;
}

static void finish(struct job *job) {
    timer_stop(&job->output_grace);
    job_output_drain(job);
    job->state = JOB_EXITED;
    job_input_close(job);
    if (job->owner) {
        struct frame_writer done = channel_begin(job->owner, FRAME_DONE);
        job_describe(job, &done, false);
        channel_send(job->owner, &done);
    }
    if (job->stored || !job->transient) {
        job_store_save(job);
        job_store_prune(job, is_in_memory);
    }
    job_output_update(job);
    job_output_wake_readers(job);
}

void job_advance(struct job *job) {
    if (job->state != JOB_RUNNING || job->alive || job->kill_started) {
        return;
    }
    if (job_output_is_closed(job)) {
        finish(job);
    } else if (!timer_is_set(&job->output_grace)) {
        timer_start(&job->output_grace, OUTPUT_GRACE_MS);
    }
}

static void on_output_grace(struct timer *timer) {
    finish(CONTAINER_OF(timer, struct job, output_grace));
}

static void on_store_timer(struct timer *timer) {
    job_store_save(CONTAINER_OF(timer, struct job, store_timer));
}

static void on_deadline(struct timer *timer) {
    struct job *job = CONTAINER_OF(timer, struct job, deadline);
    job->timed_out = true;
    job_terminate(job, TIMEOUT_GRACE_MS);
}

struct job *job_new(uint32_t id) {
    struct job *job = memory_zeroed(sizeof *job);
    job->id = id;
    job->exit_code = -1;
    job->input.fd = -1;
    for (int i = 0; i < 2; i++) {
        job->output[i] = (struct job_output){.source.fd = -1, .journal.fd = -1, .job = job};
    }
    TAILQ_INIT(&job->readers);
    TAILQ_INIT(&job->writers);
    TAILQ_INIT(&job->killers);
    job->deadline.fire = on_deadline;
    job->store_timer.fire = on_store_timer;
    job->output_grace.fire = on_output_grace;
    LIST_INSERT_HEAD(&jobs, job, link);
    return job;
}

static void destroy(struct job *job) {
    timer_stop(&job->store_timer);
    journal_close(&job->output[0].journal);
    journal_close(&job->output[1].journal);
    buffer_free(&job->command);
    LIST_REMOVE(job, link);
    free(job);
}

static bool is_needed(const struct job *job) {
    bool has_waiters = job->owner || !TAILQ_EMPTY(&job->readers) || job->kill_started;
    bool has_output = job->output[0].source.fd >= 0 || job->output[1].source.fd >= 0;
    bool only_in_memory = !job->stored || buffer_size(&job->output[0].journal.memory) > 0 ||
                          buffer_size(&job->output[1].journal.memory) > 0;
    return job->state == JOB_RUNNING || has_waiters || has_output ||
           (only_in_memory && !job->forgotten);
}

void jobs_collect(void) {
    struct job *job = LIST_FIRST(&jobs);
    for (struct job *next; job; job = next) {
        next = LIST_NEXT(job, link);
        if (!is_needed(job)) {
            destroy(job);
        }
    }
}

void jobs_conclude(void) {
    struct job *job;
    LIST_FOREACH (job, &jobs, link) {
        if (job->state == JOB_RUNNING && !job->alive) {
            finish(job);
        }
    }
}

void jobs_hit_limit(uint32_t id, enum job_limit limit) {
    struct job *job = find_in_memory(id);
    if (job && job->alive) {
        job->limit = limit;
    }
}

bool jobs_was_signalled(uint32_t id) {
    const struct job *job = find_in_memory(id);
    return !job || job->signalled;
}

static enum job_limit limit_behind(const struct job *job) {
    if (job->exit_code == 0 || job->kill_started) {
        return LIMIT_NONE;
    }
    return job->limit != LIMIT_NONE ? job->limit : limits_blame(job->limits_before);
}

void jobs_reaped(pid_t pid, int status) {
    struct job *job;
    LIST_FOREACH (job, &jobs, link) {
        if (job->alive && job->pid == pid) {
            job->alive = false;
            job->ended_at = clock_ms(CLOCK_REALTIME);
            job->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
            job->exit_code = WIFEXITED(status) && !job->timed_out ? WEXITSTATUS(status) : -1;
            job->limit = limit_behind(job);
            timer_stop(&job->deadline);
            job_kill_check(job);
            job_advance(job);
            return;
        }
    }
}

struct job_waiter *job_add_waiter(struct job *job, struct job_waiters *queue,
                                  struct channel *channel, const struct channel_handler *handler) {
    struct job_waiter *waiter = memory_zeroed(sizeof *waiter);
    waiter->channel = channel;
    waiter->job = job;
    channel->handler = handler;
    channel->state = waiter;
    TAILQ_INSERT_TAIL(queue, waiter, link);
    return waiter;
}

void job_remove_waiter(struct job_waiters *queue, struct job_waiter *waiter) {
    TAILQ_REMOVE(queue, waiter, link);
    buffer_free(&waiter->unwritten);
    free(waiter);
}

static void resume_owner(struct channel *channel) {
    job_output_update(channel->state);
}

static void release_owner(struct channel *channel) {
    struct job *job = channel->state;
    job->owner = NULL;
    if (job->transient && job->state != JOB_RUNNING && channel->closed_by_caller) {
        job->forgotten = true;
        timer_stop(&job->store_timer);
        job_store_delete(job);
    } else if (job->transient) {
        // Nobody else knows of the job, so its input would never end.
        job->transient = false;
        job_input_close(job);
        job_store_save(job);
    }
    job_output_update(job);
}

void request_spawn(struct channel *channel, const struct message *request) {
    static const struct channel_handler owner = {.resume = resume_owner, .release = release_owner};
    struct launched launched;
    struct launch_failure failure;
    struct limit_counts limits_before = limits_job_started();
    if (launch(request, sandbox_mark, last_id + 1, &launched, &failure) < 0) {
        channel_fail_as(channel, failure.code, &failure.error);
        return;
    }
    struct job *job = job_new(++last_id);
    job->pid = launched.pid;
    job->alive = true;
    job->limits_before = limits_before;
    job->terminal = launched.terminal;
    job->transient = message_flag(request, FIELD_TRANSIENT);
    job->started_at = clock_ms(CLOCK_REALTIME);
    job->owner = channel;
    channel->handler = &owner;
    channel->state = job;
    job_copy_command(job, request);

    int64_t capacity = message_integer(request, FIELD_JOURNAL_BYTES, 0);
    for (int i = 0; i < 2; i++) {
        journal_init(&job->output[i].journal, capacity > 0 ? capacity : JOURNAL_DEFAULT_BYTES);
    }
    job_input_open(job, launched.input);
    job_output_open(job, launched.output);
    int64_t timeout_ms = message_integer(request, FIELD_TIMEOUT_MS, 0);
    if (timeout_ms > 0) {
        timer_start(&job->deadline, timeout_ms);
    }
    if (job->transient) {
        timer_start(&job->store_timer, STORE_AFTER_MS);
    } else {
        job_store_save(job);
    }
    struct frame_writer started = channel_begin(channel, FRAME_ITEM);
    job_describe(job, &started, false);
    channel_send(channel, &started);
    if (job->input.fd < 0) {
        machine_linger();
    }
}

static void resume_listing(struct channel *channel) {
    struct buffer *ids = channel->state;
    while (buffer_size(ids) > 0 && channel_room(channel) > 0) {
        uint32_t id = *(uint32_t *)buffer_data(ids);
        buffer_consume(ids, sizeof id);
        bool was_in_memory = is_in_memory(id);
        struct job *job = find(id);
        if (job) {
            struct frame_writer item = channel_begin(channel, FRAME_ITEM);
            job_describe(job, &item, true);
            channel_send(channel, &item);
            if (!was_in_memory) {
                destroy(job);
            }
        }
    }
    if (buffer_size(ids) == 0) {
        channel_finish(channel);
    }
}

static void release_listing(struct channel *channel) {
    buffer_free(channel->state);
    free(channel->state);
}

void request_jobs(struct channel *channel, const struct message *request) {
    static const struct channel_handler listing = {.resume = resume_listing,
                                                   .release = release_listing};
    struct job *job;
    if (message_text(request, FIELD_JOB)) {
        if ((job = job_for_request(channel, request))) {
            struct frame_writer done = channel_begin(channel, FRAME_DONE);
            job_describe(job, &done, true);
            channel_finish_with(channel, &done);
        }
        return;
    }
    struct buffer *ids = memory_zeroed(sizeof *ids);
    job_store_list(ids);
    LIST_FOREACH (job, &jobs, link) {
        if (!job->stored) {
            buffer_append(ids, &job->id, sizeof job->id);
        }
    }
    job_sort_ids(ids);
    channel->handler = &listing;
    channel->state = ids;
    resume_listing(channel);
}

// Signals a job, and ends its whole tree: SIGTERM, a period of grace, then SIGKILL.
#include "base/clock.h"
#include "base/memory.h"
#include "base/process_tree.h"
#include "guest/job.h"
#include "guest/jobs.h"

#include <inttypes.h>
#include <signal.h>

// Processes whose parent lives end unannounced, so the tree is looked at again and again.
enum { QUICKEST_CHECK_MS = 2, SLOWEST_CHECK_MS = 200, GIVE_UP_AFTER_MS = 10000 };

static int signal_tree(const struct job *job, int signal) {
    struct process_tree tree = {job_sandbox_mark(), job->id, job->alive ? job->pid : 0};
    return process_tree_signal(&tree, signal);
}

static void end_killing(struct job *job, int survivors) {
    job->kill_started = 0;
    timer_stop(&job->kill_timer);
    job_advance(job);
    while (!TAILQ_EMPTY(&job->killers)) {
        struct channel *channel = TAILQ_FIRST(&job->killers)->channel;
        if (survivors > 0) {
            channel_refuse(channel, "timeout", "%d processes of %" PRIu32 " outlast SIGKILL",
                           survivors, job->id);
        } else {
            channel_finish(channel);
        }
    }
}

void job_kill_check(struct job *job) {
    if (!job->kill_started) {
        return;
    }
    int64_t now = clock_ms(CLOCK_MONOTONIC);
    // Counting reads all of /proc, and can wait until the job's own process has ended.
    int left = now >= job->kill_at ? signal_tree(job, SIGKILL)
               : job->alive        ? 1
                                   : signal_tree(job, 0);
    if (left == 0 && job->alive) {
        left = 1; // dead, and about to be reaped
    }
    if (left == 0 || now - job->kill_at > GIVE_UP_AFTER_MS) {
        end_killing(job, left);
        return;
    }
    int64_t since = now - (now >= job->kill_at ? job->kill_at : job->kill_started);
    int64_t delay = since < SLOWEST_CHECK_MS ? since + QUICKEST_CHECK_MS : SLOWEST_CHECK_MS;
    bool grace_ends_first = now < job->kill_at && job->kill_at - now < delay;
    timer_start(&job->kill_timer, grace_ends_first ? job->kill_at - now : delay);
}

static void on_kill_timer(struct timer *timer) {
    job_kill_check(CONTAINER_OF(timer, struct job, kill_timer));
}

void job_terminate(struct job *job, int64_t grace_ms) {
    int64_t now = clock_ms(CLOCK_MONOTONIC);
    job->signalled = true;
    if (!job->kill_started || now + grace_ms < job->kill_at) {
        job->kill_at = now + grace_ms;
    }
    if (!job->kill_started && grace_ms > 0) {
        signal_tree(job, SIGTERM);
    }
    job->kill_started = now;
    job->kill_timer.fire = on_kill_timer;
    timer_stop(&job->output_grace);
    job_kill_check(job);
}

static void release_killer(struct channel *channel) {
    struct job_waiter *killer = channel->state;
    job_remove_waiter(&killer->job->killers, killer);
}

void request_terminate(struct channel *channel, const struct message *request) {
    static const struct channel_handler handler = {.release = release_killer};
    struct job *job = job_for_request(channel, request);
    if (job) {
        job_add_waiter(job, &job->killers, channel, &handler);
        job_terminate(job, (uint32_t)message_integer(request, FIELD_GRACE_MS, 0));
    }
}

void request_signal(struct channel *channel, const struct message *request) {
    struct job *job = job_for_request(channel, request);
    if (!job) {
        return;
    }
    int signal = (int)message_integer(request, FIELD_SIGNAL, 0);
    job->signalled = true;
    if (!message_flag(request, FIELD_GROUP)) {
        signal_tree(job, signal);
    } else if (job->alive && kill(-job->pid, signal) < 0) { // once reaped, its id may be anybody's
        kill(job->pid, signal);                             // it has yet to make its group
    }
    channel_finish(channel);
}

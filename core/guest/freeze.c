#include "guest/freeze.h"

#include "base/process_freeze.h"
#include "guest/job.h"
#include "guest/jobs.h"

#include <unistd.h>

static struct {
    struct buffer frozen;
    bool paused;
    int holders; // open FREEZE channels, all of one connection
    bool ending;
} freeze;

static void thaw_if_free(void) {
    if (freeze.ending || (!freeze.paused && freeze.holders == 0)) {
        process_thaw(&freeze.frozen);
        timers_hold(false);
    }
}

static void set_paused(bool paused) {
    if (freeze.paused != paused) {
        freeze.paused = paused;
        job_store_show_paused(paused);
        thaw_if_free();
    }
}

// Fails the channel where it returns false.
static bool stop_processes(struct channel *channel) {
    if (freeze.ending) {
        channel_refuse(channel, "not_running", "the sandbox is stopping");
        return false;
    }
    struct error error;
    struct process_tree everything = {job_sandbox_mark(), 0, getpid()};
    if (process_freeze(&everything, &freeze.frozen, &error) < 0) {
        thaw_if_free();
        channel_fail_as(channel, "timeout", &error);
        return false;
    }
    return true;
}

void freeze_note_request(enum frame_type type) {
    if (type != FRAME_PAUSE && type != FRAME_FREEZE && type != FRAME_USAGE && type != FRAME_JOBS) {
        set_paused(false);
    }
}

void freeze_review(bool (*has_processes)(void)) {
    if (!freeze.ending && (freeze.paused || freeze.holders > 0)) {
        timers_hold(has_processes());
    }
}

void freeze_end(void) {
    freeze.ending = true;
    thaw_if_free();
}

void request_pause(struct channel *channel, const struct message *request) {
    (void)request;
    if (stop_processes(channel)) {
        set_paused(true);
        channel_finish(channel);
    }
}

void request_resume(struct channel *channel, const struct message *request) {
    (void)request;
    channel_finish(channel);
}

static void release_holder(struct channel *channel) {
    (void)channel;
    if (--freeze.holders == 0) {
        connections_serve_only(NULL);
        thaw_if_free();
    }
}

// The answer to END tells the caller that the processes have stood still all along.
static void on_holder_frame(struct channel *channel, const char *bytes, size_t size) {
    (void)bytes, (void)size;
    if (freeze.ending) {
        channel_refuse(channel, "not_running", "the sandbox was stopped meanwhile");
    } else {
        channel_finish(channel);
    }
}

void request_freeze(struct channel *channel, const struct message *request) {
    (void)request;
    static const struct channel_handler handler = {.receive = on_holder_frame,
                                                   .release = release_holder};
    if (stop_processes(channel)) {
        freeze.holders++;
        channel->handler = &handler;
        connections_serve_only(channel->connection); // others could have the guest change files
        struct frame_writer item = channel_begin(channel, FRAME_ITEM);
        channel_send(channel, &item);
    }
}

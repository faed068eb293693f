// Carries a job's output to its owner and its journals, and from the journals to other readers.
#include "base/memory.h"
#include "guest/job.h"
#include "guest/jobs.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { DEFAULT_PIPE_SIZE = 64 << 10, WIDE_PIPE_SIZE = 1 << 20, TERMINAL_BUFFER_SIZE = 128 << 10 };

static int index_of(const struct job_output *output) {
    return (int)(output - output->job->output);
}

// Processes that outlast the command go on writing, but no longer to its owner.
static struct channel *listening_owner(const struct job *job) {
    return job->state == JOB_RUNNING ? job->owner : NULL;
}

void job_output_update(struct job *job) {
    struct channel *owner = listening_owner(job);
    bool held_back = owner && channel_room(owner) == 0;
    for (int i = 0; i < 2; i++) {
        watch_set(&job->output[i].source, held_back ? 0 : EPOLLIN);
    }
}

static void record(struct job_output *output, const char *bytes, size_t size) {
    struct job *job = output->job;
    struct journal *journal = &output->journal;
    if (job->forgotten) {
        return;
    }
    bool outgrown = journal->span.end + (int64_t)size > JOURNAL_MOST_IN_MEMORY;
    if (journal->fd < 0 && journal->span.kept_end == journal->span.end) {
        if (outgrown && !job->stored) {
            job_store_save(job);
        }
        job_store_save_journal(job, index_of(output));
    }
    journal_append(journal, bytes, size);
}

// Reads up to `limit` bytes once, and returns how many came.
static size_t take(struct job_output *output, size_t limit) {
    static char unowned[DEFAULT_PIPE_SIZE];
    struct channel *owner = listening_owner(output->job);
    if (!owner && limit > sizeof unowned) {
        limit = sizeof unowned;
    }
    char *bytes = owner ? channel_reserve(owner, limit) : unowned;
    ssize_t count = read(output->source.fd, bytes, limit);
    if (count <= 0) {
        if (count == 0 || errno != EAGAIN) { // a terminal's end is EIO
            watch_close(&output->source);
        }
        return 0;
    }
    record(output, bytes, (size_t)count);
    if (owner) {
        channel_commit(owner, STREAM_STDOUT + index_of(output), (size_t)count);
    }
    if (count >= DEFAULT_PIPE_SIZE / 2 && !output->widened) {
        output->widened = true;
        fcntl(output->source.fd, F_SETPIPE_SZ, WIDE_PIPE_SIZE);
    }
    return (size_t)count;
}

static void on_source(struct watch *watch) {
    struct job_output *output = CONTAINER_OF(watch, struct job_output, source);
    struct job *job = output->job;
    struct channel *owner = listening_owner(job);
    size_t room = owner ? channel_room(owner) : FRAME_DATA_STEP;
    if (room == 0) {
        job_output_update(job);
        return;
    }
    // Most commands print little, and should not cost a large buffer.
    take(output, output->widened || room < DEFAULT_PIPE_SIZE ? room : DEFAULT_PIPE_SIZE);
    job_output_wake_readers(job);
    if (watch->fd < 0) {
        job_advance(job);
    }
}

void job_output_open(struct job *job, const int fds[2]) {
    for (int i = 0; i < 2; i++) {
        job->output[i].source = (struct watch){.fd = fds[i], .ready = on_source};
    }
    job_output_update(job);
}

bool job_output_is_closed(const struct job *job) {
    for (int i = 0; i < 2; i++) {
        struct pollfd probe = {.fd = job->output[i].source.fd};
        if (probe.fd >= 0 && poll(&probe, 1, 0) <= 0) {
            return false;
        }
    }
    return true;
}

void job_output_drain(struct job *job) {
    for (int i = 0; i < 2; i++) {
        struct job_output *output = &job->output[i];
        // A bound, because a process left behind may write for ever.
        int left = TERMINAL_BUFFER_SIZE;
        if (output->source.fd < 0 ||
            (!job->terminal && ioctl(output->source.fd, FIONREAD, &left) < 0)) {
            continue;
        }
        for (size_t count = 1; left > 0 && count > 0; left -= (int)count) {
            count = take(output, left < FRAME_DATA_STEP ? (size_t)left : FRAME_DATA_STEP);
        }
    }
}

static void send_gap(struct job_waiter *reader, int index, int64_t size) {
    struct frame_writer gap = channel_begin(reader->channel, FRAME_GAP);
    frame_put_integer(&gap, FIELD_STREAM, STREAM_STDOUT + index);
    frame_put_integer(&gap, FIELD_SIZE, size);
    channel_send(reader->channel, &gap);
    reader->offsets[index] += size;
}

static int64_t unread(const struct job_waiter *reader, int index) {
    return reader->job->output[index].journal.span.end - reader->offsets[index];
}

static void send_step(struct job_waiter *reader, int index, size_t room) {
    const struct journal *journal = &reader->job->output[index].journal;
    int64_t gap = journal_gap(journal, reader->offsets[index]);
    if (gap > 0) {
        send_gap(reader, index, gap);
        return;
    }
    size_t size = unread(reader, index) < (int64_t)room ? (size_t)unread(reader, index) : room;
    size =
        journal_read(journal, reader->offsets[index], channel_reserve(reader->channel, size), size);
    if (size == 0) {
        send_gap(reader, index, unread(reader, index));
        return;
    }
    channel_commit(reader->channel, STREAM_STDOUT + index, size);
    reader->offsets[index] += (int64_t)size;
}

static void resume_reader(struct channel *channel) {
    struct job_waiter *reader = channel->state;
    while (unread(reader, 0) > 0 || unread(reader, 1) > 0) {
        size_t room = channel_room(channel);
        if (room == 0) {
            return;
        }
        for (int i = 0; i < 2; i++) {
            if (unread(reader, i) > 0) {
                send_step(reader, i, room);
            }
        }
    }
    if (!reader->follow || reader->job->state != JOB_RUNNING) {
        struct frame_writer done = channel_begin(channel, FRAME_DONE);
        job_describe(reader->job, &done, false);
        channel_finish_with(channel, &done);
    }
}

static void release_reader(struct channel *channel) {
    struct job_waiter *reader = channel->state;
    job_remove_waiter(&reader->job->readers, reader);
}

void job_output_wake_readers(struct job *job) {
    struct job_waiter *reader = TAILQ_FIRST(&job->readers);
    for (struct job_waiter *next; reader; reader = next) {
        next = TAILQ_NEXT(reader, link);
        resume_reader(reader->channel);
    }
}

void request_attach(struct channel *channel, const struct message *request) {
    static const struct channel_handler handler = {.resume = resume_reader,
                                                   .release = release_reader};
    static const enum field offset_fields[] = {FIELD_STDOUT_OFFSET, FIELD_STDERR_OFFSET};
    struct job *job = job_for_request(channel, request);
    if (!job) {
        return;
    }
    struct job_waiter *reader = job_add_waiter(job, &job->readers, channel, &handler);
    reader->follow = message_flag(request, FIELD_FOLLOW);
    for (int i = 0; i < 2; i++) {
        int64_t now = message_flag(request, FIELD_FROM_NOW) ? job->output[i].journal.span.end : -1;
        int64_t offset = message_integer(request, offset_fields[i], now);
        reader->offsets[i] = offset < 0 ? INT64_MAX : offset; // no offset, no output
    }
    resume_reader(channel);
}

void request_hang_up(struct channel *channel, const struct message *request) {
    struct job *job = job_for_request(channel, request);
    if (job) {
        watch_close(
            &job->output[message_integer(request, FIELD_STREAM, 0) == STREAM_STDERR].source);
        if (job->terminal) {
            job_input_close(job); // the other descriptor of its master
        }
        job_advance(job);
        channel_finish(channel);
    }
}

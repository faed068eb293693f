// Writes to a job's input. Each INPUT request ends once its bytes are in the pipe, which is what
// holds a fast writer back.
#include "base/memory.h"
#include "guest/job.h"
#include "guest/jobs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum { WIDE_PIPE_SIZE = 1 << 20 };

static void refuse_closed(struct channel *channel, const struct job *job) {
    channel_refuse(channel, "not_running", "the input of process %" PRIu32 " is closed", job->id);
}

void job_input_close(struct job *job) {
    watch_close(&job->input);
    while (!TAILQ_EMPTY(&job->writers)) {
        refuse_closed(TAILQ_FIRST(&job->writers)->channel, job);
    }
}

static void on_writable(struct watch *watch) {
    struct job *job = CONTAINER_OF(watch, struct job, input);
    for (struct job_waiter *writer; (writer = TAILQ_FIRST(&job->writers));) {
        struct buffer *bytes = &writer->unwritten;
        ssize_t count = write(watch->fd, buffer_data(bytes), buffer_size(bytes));
        if (count < 0 && errno != EAGAIN) {
            job_input_close(job);
            return;
        }
        buffer_consume(bytes, count < 0 ? 0 : (size_t)count);
        if (buffer_size(bytes) > 0) {
            break;
        }
        bool last = writer->last_input;
        channel_finish(writer->channel);
        if (last) {
            job_input_close(job);
        }
    }
    watch_set(watch, TAILQ_EMPTY(&job->writers) ? 0 : EPOLLOUT);
}

void job_input_open(struct job *job, int fd) {
    job->input = (struct watch){.fd = fd, .ready = on_writable};
}

static void release_writer(struct channel *channel) {
    struct job_waiter *writer = channel->state;
    job_remove_waiter(&writer->job->writers, writer);
}

// A terminal cannot be closed on one side; its end of input is a key. After half a line the
// first press only hands that over.
static void press_end_of_file(const struct job *job, struct job_waiter *writer) {
    struct termios settings;
    if (tcgetattr(job->input.fd, &settings) == 0) {
        const cc_t presses[] = {settings.c_cc[VEOF], settings.c_cc[VEOF]};
        buffer_append(&writer->unwritten, presses, sizeof presses);
    }
    writer->last_input = false;
}

void request_input(struct channel *channel, const struct message *request) {
    static const struct channel_handler handler = {.release = release_writer};
    struct job *job = job_for_request(channel, request);
    if (!job) {
        return;
    }
    if (job->input.fd < 0) {
        refuse_closed(channel, job);
        return;
    }
    struct field_value bytes = request->fields[FIELD_BYTES];
    struct job_waiter *writer = job_add_waiter(job, &job->writers, channel, &handler);
    buffer_append(&writer->unwritten, bytes.bytes, bytes.size);
    writer->last_input = message_flag(request, FIELD_LAST);
    if (job->terminal && writer->last_input) {
        press_end_of_file(job, writer);
    } else if (!job->terminal && bytes.size >= FRAME_DATA_STEP / 4) {
        fcntl(job->input.fd, F_SETPIPE_SZ, WIDE_PIPE_SIZE);
    }
    on_writable(&job->input);
}

void request_resize(struct channel *channel, const struct message *request) {
    struct job *job = job_for_request(channel, request);
    if (!job) {
        return;
    }
    struct winsize size = {
        .ws_col = (unsigned short)message_integer(request, FIELD_COLUMNS, 0),
        .ws_row = (unsigned short)message_integer(request, FIELD_ROWS, 0),
    };
    if (job->state != JOB_RUNNING) {
        channel_refuse(channel, "not_running", "process %" PRIu32 " has ended", job->id);
    } else if (!job->terminal || ioctl(job->output[0].source.fd, TIOCSWINSZ, &size) < 0) {
        channel_refuse(channel, "invalid_options", "process %" PRIu32 " has no terminal", job->id);
    } else {
        channel_finish(channel);
    }
}

#include "guest/worker.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"
#include "guest/loop.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>

enum { READ_STEP = 64 << 10, LARGEST_OUTPUT = FRAME_MOST_PAYLOAD / 2 };

struct worker {
    struct watch result;
    struct channel *channel;
    struct buffer received; // an outcome, then the output
    pid_t pid;
    bool is_query;
};

struct outcome {
    int result;
    struct error error;
    size_t output_size;
};

static void answer(struct worker *worker, struct outcome *outcome) {
    outcome->error.what[sizeof outcome->error.what - 1] = '\0';
    if (outcome->result >= 0) {
        struct frame_writer done = channel_begin(worker->channel, FRAME_DONE);
        if (worker->is_query) {
            frame_put_bytes(&done, FIELD_BYTES, buffer_data(&worker->received) + sizeof *outcome,
                            outcome->output_size);
        }
        channel_finish_with(worker->channel, &done);
    } else if (worker->is_query && outcome->error.number == 0) {
        channel_fail_as(worker->channel, "invalid_options", &outcome->error);
    } else {
        channel_fail(worker->channel, &outcome->error);
    }
}

static void on_result(struct watch *watch) {
    struct worker *worker = CONTAINER_OF(watch, struct worker, result);
    struct buffer *received = &worker->received;
    ssize_t count = read(watch->fd, buffer_reserve(received, READ_STEP), READ_STEP);
    if (count <= 0 || buffer_size(received) > LARGEST_OUTPUT) {
        channel_refuse(worker->channel, "io_failed", "the operation's process was killed");
        return;
    }
    buffer_commit(received, (size_t)count);
    struct outcome outcome;
    if (buffer_size(received) >= sizeof outcome) {
        memcpy(&outcome, buffer_data(received), sizeof outcome);
        if (buffer_size(received) - sizeof outcome == outcome.output_size) {
            answer(worker, &outcome);
        }
    }
}

static void release(struct channel *channel) {
    struct worker *worker = channel->state;
    // While the pipe has a writer the process is not reaped, so the id is still its own.
    if (worker->is_query && poll(&(struct pollfd){.fd = worker->result.fd}, 1, 0) == 0) {
        kill(worker->pid, SIGKILL);
    }
    watch_close(&worker->result);
    buffer_free(&worker->received);
    free(worker);
}

static _Noreturn void work(int result_fd, const struct account *account,
                           const struct message *request, worker_function *function) {
    struct outcome outcome = {0};
    if (account_become(account) < 0) {
        outcome.result =
            error_from_errno(&outcome.error, "cannot become the user %s", account->name);
    }
    // Copies of the guest's pipes would keep jobs from seeing the end of their input.
    dup2(result_fd, STDOUT_FILENO);
    closefrom(STDERR_FILENO + 1);
    struct buffer output = {0};
    if (outcome.result == 0) {
        outcome.result = function(account, request, &output, &outcome.error);
    }
    outcome.output_size = buffer_size(&output);
    _exit(file_write_all(STDOUT_FILENO, &outcome, sizeof outcome) < 0 ||
          file_write_all(STDOUT_FILENO, buffer_data(&output), outcome.output_size) < 0);
}

static void start(struct channel *channel, const struct account *account,
                  const struct message *request, worker_function *function, bool is_query) {
    static const struct channel_handler handler = {.release = release};
    int ends[2] = {-1, -1};
    pid_t pid = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (pid == 0) {
        work(ends[1], account, request, function);
    }
    fd_close(&ends[1]);
    if (pid < 0) {
        struct error error;
        error_from_errno(&error, "cannot start a process");
        fd_close(&ends[0]);
        channel_fail_as(channel, "unavailable", &error);
        return;
    }
    struct worker *worker = memory_zeroed(sizeof *worker);
    *worker = (struct worker){
        .result = {.fd = ends[0], .ready = on_result},
        .channel = channel,
        .pid = pid,
        .is_query = is_query,
    };
    channel->handler = &handler;
    channel->state = worker;
    watch_set(&worker->result, EPOLLIN);
}

void worker_start(struct channel *channel, const struct account *account,
                  const struct message *request, worker_function *function) {
    start(channel, account, request, function, false);
}

void worker_start_query(struct channel *channel, const struct account *account,
                        const struct message *request, worker_function *function) {
    start(channel, account, request, function, true);
}

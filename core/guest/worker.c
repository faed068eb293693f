#include "guest/worker.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "guest/loop.h"

#include <fcntl.h>

struct worker {
    struct watch result;
    struct channel *channel;
};

struct outcome {
    int result;
    struct error error;
};

static void on_result(struct watch *watch) {
    struct worker *worker = CONTAINER_OF(watch, struct worker, result);
    struct outcome outcome;
    if (read(watch->fd, &outcome, sizeof outcome) != sizeof outcome) {
        outcome.result = error_set(&outcome.error, 0, "the operation's process was killed");
    }
    outcome.error.what[sizeof outcome.error.what - 1] = '\0';
    channel_conclude(worker->channel, outcome.result, &outcome.error);
}

static void release(struct channel *channel) {
    struct worker *worker = channel->state;
    watch_close(&worker->result);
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
    if (outcome.result == 0) {
        outcome.result = function(request, &outcome.error);
    }
    _exit(write(STDOUT_FILENO, &outcome, sizeof outcome) < 0);
}

void worker_start(struct channel *channel, const struct account *account,
                  const struct message *request, worker_function *function) {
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
    *worker = (struct worker){.result = {.fd = ends[0], .ready = on_result}, .channel = channel};
    channel->handler = &handler;
    channel->state = worker;
    watch_set(&worker->result, EPOLLIN);
}

#include "utilities/command.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"
#include "utilities/quote.h"
#include "utilities/utility.h"

#include <error.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

void command_become(char **argv) {
    execvp(argv[0], argv);
    int cause = errno;
    error(0, cause, "failed to run command %s", quote_value(argv[0]));
    utility_exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

void command_become_shell(const char *command, int fd, int target, char **environment) {
    if (fd < 0 || (fd == target ? fcntl(fd, F_SETFD, 0) : dup2(fd, target)) >= 0) {
        execve("/bin/sh", (char *[]){"sh", "-c", (char *)command, NULL}, environment);
    }
    error(0, errno, "/bin/sh");
    _exit(STATUS_NOT_FOUND);
}

void words_add(struct words *words, const char *word) {
    buffer_append(&words->text, word, strlen(word) + 1);
    words->count++;
}

void words_add_filled(struct words *words, const char *word, const char *mark, const char *value) {
    for (const char *found; *mark && (found = strstr(word, mark)); word = found + strlen(mark)) {
        buffer_append(&words->text, word, (size_t)(found - word));
        buffer_append_text(&words->text, value);
    }
    words_add(words, word);
}

void words_clear(struct words *words) {
    buffer_free(&words->text);
    words->count = 0;
}

char **words_list(const struct words *words) {
    char **list = memory_zeroed((words->count + 1) * sizeof *list);
    char *word = buffer_data(&words->text);
    for (size_t i = 0; i < words->count; i++, word += strlen(word) + 1) {
        list[i] = word;
    }
    return list;
}

static bool redirect_input(const char *path) {
    int fd = open(path, O_RDONLY);
    return fd == STDIN_FILENO || (fd >= 0 && dup2(fd, STDIN_FILENO) >= 0 && close(fd) == 0);
}

static _Noreturn void run_child(char **argv, struct command_setting setting, int failure_pipe) {
    if ((!setting.folder || chdir(setting.folder) == 0) &&
        (!setting.input || redirect_input(setting.input))) {
        execvp(argv[0], argv);
    }
    int cause = errno;
    file_write_all(failure_pipe, &cause, sizeof cause);
    _exit(STATUS_CANNOT_RUN);
}

pid_t command_start(const struct words *words, struct command_setting setting, bool may_wait) {
    AUTO_FREE char **argv = words_list(words);
    int failures[2] = {-1, -1};
    fflush_unlocked(stdout);
    pid_t child = pipe2(failures, O_CLOEXEC) < 0 ? -1 : fork();
    if (child == 0) {
        run_child(argv, setting, failures[1]);
    }
    int cause = errno;
    fd_close(&failures[1]);
    if (child > 0 && read(failures[0], &cause, sizeof cause) == sizeof cause) {
        waitpid(child, NULL, 0);
        child = -1;
    }
    fd_close(&failures[0]);
    if (child < 0 && !(may_wait && cause == EAGAIN)) {
        error(0, cause, "%s", quote_if_needed(argv[0]));
    }
    errno = cause;
    return child;
}

#include "virtual/programs.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/utility.h"
#include "vfs/resolve.h"
#include "virtual/descriptors.h"
#include "virtual/processes.h"
#include "virtual/program_files.h"
#include "virtual/runner.h"

#include <error.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

enum { LONGEST_FIRST_LINE = 256, MOST_INTERPRETERS = 4 };

#define DEFAULT_PATH "/bin:/usr/bin"

static jmp_buf stack_bottom;
static struct {
    const struct utility *utility;
    char **argv;
    char **env;
} next;

static int count_of(char *const *items) {
    int count = 0;
    while (items && items[count]) {
        count++;
    }
    return count;
}

// The items of `head` and then of `tail`, in one block.
static char **copy_lists(char *const *head, char *const *tail) {
    char *const *const lists[] = {head, tail};
    size_t count = 0;
    size_t text_size = 0;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (char *const *item = lists[i]; item && *item; item++, count++) {
            text_size += strlen(*item) + 1;
        }
    }
    char **copy = memory_zeroed((count + 1) * sizeof *copy + text_size);
    char **slot = copy;
    char *text = (char *)(copy + count + 1);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (char *const *item = lists[i]; item && *item; item++) {
            *slot++ = text;
            text = stpcpy(text, *item) + 1;
        }
    }
    return copy;
}

static void close_on_exec(void) {
    AUTO_BUFFER struct buffer numbers = {0};
    descriptors_list(&numbers);
    const int *fds = (const int *)buffer_data(&numbers);
    for (size_t i = 0; i < buffer_size(&numbers) / sizeof *fds; i++) {
        if (fcntl(fds[i], F_GETFD) & FD_CLOEXEC) {
            close(fds[i]);
        }
    }
}

static _Noreturn void run_next(void) {
    processes_reset_handlers();
    close_on_exec();
    prctl(PR_SET_NAME, next.utility->name);
    environ = next.env;
    utility_exit(utility_run(next.utility, count_of(next.argv), next.argv));
}

static int check_executable(const char *path) {
    struct stat status;
    if (stat(path, &status) < 0) {
        return -1;
    }
    return S_ISREG(status.st_mode) ? access(path, X_OK) : fail_with(EACCES);
}

// Splits a "#!" line as Linux does: into the interpreter and at most one argument.
static int read_interpreter(const char *path, char line[LONGEST_FIRST_LINE], char *words[2]) {
    AUTO_CLOSE int fd = check_executable(path) < 0 ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, line, LONGEST_FIRST_LINE - 1);
    if (size < 0) {
        return -1;
    }
    line[size] = '\0';
    char *end = line + strcspn(line, "\n");
    while (end > line && strchr(" \t", end[-1])) {
        end--;
    }
    *end = '\0';
    if (strncmp(line, "#!", 2) != 0) {
        return fail_with(ENOEXEC);
    }
    words[0] = line + 2 + strspn(line + 2, " \t");
    char *gap = words[0] + strcspn(words[0], " \t");
    words[1] = *gap ? gap + strspn(gap, " \t") : NULL;
    *gap = '\0';
    return *words[0] ? 0 : fail_with(ENOEXEC);
}

static int execute(const char *path, char *const *argv, char *const *env, int interpreters) {
    const struct utility *utility = program_files_utility(path);
    if (utility) {
        runner_spoil();
        next.utility = utility;
        next.argv = copy_lists(argv, argv[0] ? NULL : (char *[]){"", NULL});
        next.env = copy_lists(env, NULL);
        longjmp(stack_bottom, 1);
    }
    char line[LONGEST_FIRST_LINE];
    char *words[4] = {0};
    if (interpreters == MOST_INTERPRETERS) {
        return fail_with(ELOOP);
    }
    if (read_interpreter(path, line, words) < 0) {
        return -1;
    }
    words[words[1] ? 2 : 1] = (char *)path;
    AUTO_FREE char **with_script = copy_lists(words, argv[0] ? argv + 1 : NULL);
    return execute(words[0], with_script, env, interpreters + 1);
}

int __wrap_execve(const char *path, char *const argv[], char *const env[]) {
    return execute(path, argv, env, 0);
}

int __wrap_execv(const char *path, char *const argv[]) {
    return execute(path, argv, environ, 0);
}

static int search(const char *program, char *const *env, char found[PATH_MAX]) {
    if (strchr(program, '/') || !*program) {
        snprintf(found, PATH_MAX, "%s", program);
        return check_executable(program);
    }
    while (env && *env && strncmp(*env, "PATH=", strlen("PATH=")) != 0) {
        env++;
    }
    int cause = ENOENT;
    for (const char *rest = env && *env ? strchr(*env, '=') + 1 : DEFAULT_PATH;; rest++) {
        int size = (int)strcspn(rest, ":");
        if (snprintf(found, PATH_MAX, "%.*s%s%s", size, rest, size ? "/" : "", program) <
            PATH_MAX) {
            if (check_executable(found) == 0) {
                return 0;
            }
            cause = errno == EACCES ? EACCES : cause;
        }
        if (!*(rest += size)) {
            return fail_with(cause);
        }
    }
}

int program_check(const char *program, char **env) {
    char found[PATH_MAX];
    return search(program, env, found);
}

int __wrap_execvp(const char *program, char *const argv[]) {
    char found[PATH_MAX];
    if (search(program, environ, found) == 0 && execute(found, argv, environ, 0) < 0 &&
        errno == ENOEXEC) {
        AUTO_FREE char **in_shell = copy_lists((char *[]){"/bin/sh", found, NULL}, argv + 1);
        execute(in_shell[0], in_shell, environ, 0);
    }
    return -1;
}

void program_run(const char *program, char **argv, char **env) {
    if (setjmp(stack_bottom)) {
        run_next();
    }
    environ = env;
    execvp(program, argv);
    program_invocation_name = "moonbox";
    error(0, errno, "cannot run %s", program);
    _exit(STATUS_CANNOT_RUN);
}

int program_run_shell(char **argv, char **env) {
    if (setjmp(stack_bottom)) {
        run_next();
    }
    environ = env;
    return utility_run(utility_find("bash"), count_of(argv), argv);
}

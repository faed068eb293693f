#include "guest/launch.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/process_tree.h"
#include "guest/call_door.h"
#include "guest/machine.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

// All that the child needs, made ready beforehand because it may not allocate.
struct child {
    struct command command;
    struct buffer argv; // both hold pointers, with NULL last
    struct buffer env;
    struct buffer pieces; // the text of a long command
    struct buffer environment_file;
    char account_variables[3][PATH_MAX / 8];
};

enum { LARGEST_ENVIRONMENT_FILE = 64 << 10 };

static struct rlimit inherited_descriptor_limit;
static const char *environment_file;

void launch_use_environment_file(const char *path) {
    environment_file = path;
}

void launch_init(void) {
    getrlimit(RLIMIT_NOFILE, &inherited_descriptor_limit);
    rlim_t most = inherited_descriptor_limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
}

static char **items(const struct buffer *list) {
    return (char **)buffer_data(list);
}

static void push(struct buffer *list, const char *item) {
    buffer_append(list, (const void *)&item, sizeof item);
}

// Linux takes 128 KiB in one argument. A longer command goes in pieces, which the shell joins.
static void push_command(struct child *child, const char *command) {
    enum { PIECE = 120 << 10 };
    size_t size = strlen(command);
    if (size <= PIECE) {
        push(&child->argv, command);
        return;
    }
    size_t count = (size + PIECE - 1) / PIECE;
    for (size_t done = 0; done < size; done += PIECE) {
        buffer_append(&child->pieces, command + done, strnlen(command + done, PIECE));
        buffer_append(&child->pieces, "", 1);
    }
    char word[32] = "eval \"set --;";
    for (size_t number = 1; number <= count + 1; number++) {
        buffer_append_text(&child->pieces, word);
        snprintf(word, sizeof word, "${%zu}", number);
    }
    buffer_append(&child->pieces, "\"", 2);
    push(&child->argv, buffer_data(&child->pieces) + size + count);
    push(&child->argv, items(&child->argv)[0]);
    for (size_t i = 0; i < count; i++) {
        push(&child->argv, buffer_data(&child->pieces) + i * (PIECE + 1));
    }
}

static void prepare_arguments(struct child *child, const struct message *request) {
    const char *command = message_text(request, FIELD_COMMAND);
    if (command) {
        child->command.program = machine_shell();
        push(&child->argv, strrchr(child->command.program, '/') + 1);
        push(&child->argv, "-c");
        push(&child->argv, "--");
        push_command(child, command);
        push(&child->argv, NULL);
        return;
    }
    size_t cursor = 0;
    const char *item;
    do {
        item = message_next_item(request, FIELD_ARGV, &cursor);
        push(&child->argv, item);
    } while (item);
    child->command.program = items(&child->argv)[0];
}

static void add_unless_set(struct buffer *env, const char *variable) {
    size_t name_size = strcspn(variable, "=") + 1;
    for (size_t i = 0; i < buffer_size(env) / sizeof(char *); i++) {
        if (strncmp(items(env)[i], variable, name_size) == 0) {
            return;
        }
    }
    push(env, variable);
}

static void add_from_environment_file(struct child *child) {
    struct buffer *text = &child->environment_file;
    struct stat status; // opening a pipe would stop the guest
    if (environment_file && stat(environment_file, &status) == 0 && S_ISREG(status.st_mode) &&
        file_read_at(AT_FDCWD, environment_file, LARGEST_ENVIRONMENT_FILE, text) == 0) {
        buffer_append(text, "\0", 2);
        for (const char *variable = buffer_data(text); *variable;
             variable += strlen(variable) + 1) {
            add_unless_set(&child->env, variable);
        }
    }
}

// The request's variables beat the guest's own, which beat those of the account.
static void prepare_environment(struct child *child, const struct message *request) {
    size_t cursor = 0;
    for (const char *item; (item = message_next_item(request, FIELD_ENV, &cursor));) {
        push(&child->env, item);
    }
    if (!message_flag(request, FIELD_EXACT_ENV)) {
        add_from_environment_file(child);
        for (char **variable = environ; *variable; variable++) {
            add_unless_set(&child->env, *variable);
        }
        const struct account *account = &child->command.account;
        const char *const pairs[][2] = {
            {"HOME", account->home}, {"USER", account->name}, {"LOGNAME", account->name}};
        for (size_t i = 0; account->name[0] && i < COUNT_OF(pairs); i++) {
            char *variable = child->account_variables[i];
            snprintf(variable, sizeof child->account_variables[i], "%s=%s", pairs[i][0],
                     pairs[i][1]);
            add_unless_set(&child->env, variable);
        }
        call_door_amend_environment(&child->env);
    }
    push(&child->env, NULL);
}

static int open_terminal(struct child *child, const struct message *request,
                         struct launched *launched) {
    struct winsize size = {
        .ws_col = (unsigned short)message_integer(request, FIELD_COLUMNS, 0),
        .ws_row = (unsigned short)message_integer(request, FIELD_ROWS, 0),
    };
    int master = launched->output[0] =
        open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (master < 0 || unlockpt(master) < 0 || ioctl(master, TIOCSWINSZ, &size) < 0) {
        return -1;
    }
    launched->input = fcntl(master, F_DUPFD_CLOEXEC, 0);
    for (int i = 0; i < 3; i++) {
        child->command.stdio[i] = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
        if (child->command.stdio[i] < 0) {
            return -1;
        }
    }
    return launched->input;
}

static int open_pipe(int *guest_end, int *child_end, bool to_child) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0) {
        return -1;
    }
    *guest_end = ends[to_child];
    *child_end = ends[!to_child];
    return fcntl(*guest_end, F_SETFL, O_NONBLOCK);
}

static int open_pipes(struct child *child, const struct message *request,
                      struct launched *launched) {
    if (message_flag(request, FIELD_STDIN)) {
        if (open_pipe(&launched->input, &child->command.stdio[0], true) < 0) {
            return -1;
        }
    } else if ((child->command.stdio[0] = open("/dev/null", O_RDONLY | O_CLOEXEC)) < 0) {
        return -1;
    }
    if (open_pipe(&launched->output[0], &child->command.stdio[1], false) < 0) {
        return -1;
    }
    if (message_flag(request, FIELD_MERGE_OUTPUT)) {
        child->command.stdio[2] = fcntl(child->command.stdio[1], F_DUPFD_CLOEXEC, 0);
        return child->command.stdio[2];
    }
    return open_pipe(&launched->output[1], &child->command.stdio[2], false);
}

int launch_fail(struct launch_failure *failure, const char *code, const char *what,
                const char *subject) {
    failure->code = code;
    return error_from_errno(&failure->error, "%s%s", what, subject);
}

int launch_enter(const struct command *command, struct launch_failure *failure) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    setsid();
    for (int i = 0; i < 3; i++) {
        dup2(command->stdio[i], i);
    }
    if (command->terminal && ioctl(STDIN_FILENO, TIOCSCTTY, 0) < 0) {
        return launch_fail(failure, "io_failed", "cannot take the terminal", "");
    }
    if (process_tree_join(command->sandbox_mark, command->job) < 0) {
        return launch_fail(failure, "unavailable",
                           "cannot track processes while `ulimit -Hx` is limited", "");
    }
    setrlimit(RLIMIT_NOFILE, &command->descriptor_limit);
    if (account_become(&command->account) < 0) {
        return launch_fail(failure, "io_failed", "cannot become the user ", command->account.name);
    }
    return 0;
}

int launch_enter_directory(const struct command *command, struct launch_failure *failure) {
    if (command->directory && chdir(command->directory) < 0) {
        return launch_fail(failure, errno == ENOENT ? "not_found" : "io_failed",
                           "cannot enter the working directory ", command->directory);
    }
    return 0;
}

static void run(struct child *child, const struct message *request, struct launched *launched,
                struct launch_failure *failure) {
    prepare_arguments(child, request);
    if (!child->command.program) {
        error_set(&failure->error, 0, "no command was given");
        failure->code = "invalid_options";
        return;
    }
    if (account_find(message_text(request, FIELD_USER), &child->command.account, &failure->error) <
        0) {
        failure->code = "invalid_options";
        return;
    }
    prepare_environment(child, request);
    // The user must own these, or reopening /dev/stdout would be refused.
    account_borrow(&child->command.account);
    if ((child->command.terminal ? open_terminal : open_pipes)(child, request, launched) < 0) {
        launch_fail(failure, "io_failed", "cannot make the command's input and output", "");
    }
    account_return(&child->command.account);
    if (!failure->code) {
        child->command.argv = items(&child->argv);
        child->command.env = items(&child->env);
        launched->pid = machine_start(&child->command, failure);
    }
}

int launch(const struct message *request, uint32_t sandbox_mark, uint32_t job,
           struct launched *launched, struct launch_failure *failure) {
    struct child child = {0};
    child.command = (struct command){
        .directory = message_text(request, FIELD_DIRECTORY),
        .stdio = {-1, -1, -1},
        .terminal = message_flag(request, FIELD_COLUMNS),
        .is_brief_script =
            message_text(request, FIELD_COMMAND) && message_flag(request, FIELD_TRANSIENT),
        .sandbox_mark = sandbox_mark,
        .job = job,
        .descriptor_limit = inherited_descriptor_limit,
    };
    *launched =
        (struct launched){.input = -1, .output = {-1, -1}, .terminal = child.command.terminal};
    failure->code = NULL;
    run(&child, request, launched, failure);
    buffer_free(&child.argv);
    buffer_free(&child.env);
    buffer_free(&child.pieces);
    buffer_free(&child.environment_file);
    for (int i = 0; i < 3; i++) {
        fd_close(&child.command.stdio[i]);
    }
    if (!failure->code) {
        return 0;
    }
    fd_close(&launched->input);
    fd_close(&launched->output[0]);
    fd_close(&launched->output[1]);
    return -1;
}

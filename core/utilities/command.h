// Runs other commands, for env, timeout, xargs, find, awk and sed.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <sys/types.h>

// The most bytes of arguments that xargs and find give one command.
enum { COMMAND_USUAL_SIZE = 128 << 10 };

// Becomes the command, or ends the process with 126 or 127.
_Noreturn void command_become(char **argv);

// Words that are gathered for a command. Zeroed means empty.
struct words {
    struct buffer text; // each with its NUL
    size_t count;
};

void words_add(struct words *words, const char *word);

// Adds `word` with `value` in place of each `mark`.
void words_add_filled(struct words *words, const char *word, const char *mark, const char *value);

void words_clear(struct words *words);

// An argv that points into `words`, for the caller to free.
char **words_list(const struct words *words);

struct command_setting {
    const char *folder; // or NULL
    const char *input;  // a path for stdin, or NULL
};

// Flushes stdout and starts a child. If the command cannot be run it reports that and returns -1
// with errno set. With `may_wait`, EAGAIN is left for the caller to retry.
pid_t command_start(const struct words *words, struct command_setting setting, bool may_wait);

// Turns a forked process into `sh -c command`, with `fd`, unless negative, as descriptor `target`.
_Noreturn void command_become_shell(const char *command, int fd, int target, char **environment);

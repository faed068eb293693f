// The state of one shell, and how it reports errors and leaves what it is doing.
#pragma once

#include "shell/options.h"
#include "shell/support/str.h"
#include "utilities/utility.h"

#include <signal.h>
#include <sys/types.h>

#define SHELL_VERSION "5.2.15(1)-release"

// docs/virtual-shell.md states these.
enum {
    LIMIT_SYNTAX_DEPTH = 200,
    LIMIT_CALL_DEPTH = 5000,
    LIMIT_ARITHMETIC_DEPTH = 1024,
    LIMIT_NAMEREF_CHAIN = 8,
    LIMIT_BRACE_WORDS = 10 * 1000 * 1000,
    LIMIT_BRACE_BYTES = 256 * 1024 * 1024,
    LIMIT_STACK_BYTES = 5 * 1024 * 1024,
};

enum { STATUS_USAGE = 2 };

// Nothing jumps. While `unwind` is set, every function returns early with a harmless result and
// leaves `status` alone, until the construct that it is meant for clears it.
enum unwind {
    UNWIND_NONE,
    UNWIND_BREAK,
    UNWIND_CONTINUE,
    UNWIND_RETURN,
    UNWIND_COMMAND, // gives up the command that was read last, and goes on with the next
    UNWIND_INPUT,   // gives up every command that is running, in `eval` and `source` too
    UNWIND_EXIT,
};

// The positional parameters. A function's are borrowed from its call, and have no block.
struct arguments {
    const char **items;
    size_t count;
    void *block;
};

// A running function or sourced file.
struct frame {
    struct frame *caller;
    const char *name;
    const char *source;
    int call_line;
    struct arguments listed; // in BASH_ARGV; with no `items`, the frame is left out
};

enum { TRAP_EXIT = 0, TRAP_DEBUG = NSIG, TRAP_ERR, TRAP_RETURN, TRAP_COUNT };

// What the process does on a signal. One that was ignored from the start is locked.
enum disposition {
    DISPOSITION_UNKNOWN,
    DISPOSITION_DEFAULT,
    DISPOSITION_CAUGHT,
    DISPOSITION_IGNORED,
    DISPOSITION_LOCKED
};

struct traps {
    unsigned char dispositions[NSIG];
    bool catching;
    int children_ended; // each is owed a run of the CHLD trap
    char *actions[TRAP_COUNT];
    bool inherited[TRAP_COUNT]; // a subshell lists these but does not run them
    bool running[TRAP_COUNT];
    int depth;
    int status_before; // what a bare `exit` in a trap gives
};

// IFS, as a table.
struct separators {
    bool current;
    bool multibyte;
    char first[5];
    unsigned char classes[256];
    struct str text;
};

// What `read` has taken from a file beyond the lines that it used.
struct read_ahead {
    int fd;
    enum { READING_UNKNOWN, READING_FILE, READING_PIPE, READING_STREAM } kind;
    size_t block; // the size of the next read
    struct str bytes;
    size_t at;
    struct str preview; // a copy of what is still in a pipe
    size_t preview_at;
};

struct shell {
    bool options[OPTION_COUNT];
    bool interactive;
    bool utf8;
    char input_letter; // 'c' or 's' in $-
    const char *name;  // $0

    const char *command_text; // of -c
    const char *stack_base;
    struct pool scratch; // released after each command
    struct pool permanent;

    int status;
    enum unwind unwind;
    int unwind_loops;
    int loop_depth;
    int call_depth;
    int condition_depth; // above 0, a failure triggers neither errexit nor the ERR trap
    int subshell_depth;
    int trace_depth;
    int arithmetic_depth;
    int line;
    int substitution_status;  // of the last command substitution in this command, or -1
    const char *builtin_name; // for messages
    bool syntax_failed; // this and the next end a script in POSIX mode, after a special builtin
    bool builtin_misused;
    bool input_is_piped;
    struct frame *frame;
    struct arguments arguments;
    struct arguments first_arguments; // of the shell itself
    const struct node *command;       // BASH_COMMAND; a reference keeps its tree
    struct str last_argument;
    struct str pipe_statuses; // a byte each

    char **environment; // what it was started with; read when a variable is first needed
    bool variables_loaded;
    struct symbol **symbols;
    size_t symbol_count;
    size_t symbol_capacity;
    struct scope *scope;
    struct separators separators;
    struct str directory;       // the logical working directory
    struct str directory_stack; // NUL-terminated paths, newest first
    struct str history;         // NUL-terminated entries, oldest first
    bool random_seeded;
    uint32_t random_seed;
    int last_random;
    int64_t seconds_origin;

    pid_t pid; // $$; 0 until needed
    pid_t parent_pid;
    pid_t last_background;
    struct child *children;
    size_t child_count;
    size_t child_capacity;
    struct traps traps;
    struct saved_fd *saved_fds;
    struct str substitution_fds; // ints: the open ends of process substitutions
    struct str output;           // of the running builtin
    bool output_captured;        // by a command substitution that did not fork
    int output_error;
    struct read_ahead read_ahead;
    struct regex_cache *regex_cache;
};

void shell_open(struct shell *sh, const char *name, char **environment);
void shell_close(struct shell *sh);
pid_t shell_pid(struct shell *sh);
void shell_set_arguments(struct shell *sh, const char *const *items, size_t count);

// Prints "bash: line 1: BUILTIN: message". Returns 1, the usual status after one.
__attribute__((format(printf, 2, 3))) int shell_error(struct shell *sh, const char *format, ...);
// The same with errno's text after `subject`.
int shell_system_error(struct shell *sh, const char *subject);
int shell_invalid_name(struct shell *sh, const char *name);
// The file that messages name.
const char *shell_source_name(const struct shell *sh);

// Returns `status`.
int shell_unwind(struct shell *sh, enum unwind kind, int status);
// After a failed expansion or assignment: gives up the current command.
void shell_abandon(struct shell *sh);
// The same, except that errexit does not end the script.
void shell_abandon_arithmetic(struct shell *sh);
// After an error that ends a script, such as an unbound variable.
void shell_fatal(struct shell *sh);

bool shell_report_full_stack(struct shell *sh);

static inline bool shell_stack_is_low(const struct shell *sh) {
    return sh->stack_base - (const char *)__builtin_frame_address(0) > LIMIT_STACK_BYTES;
}

// For every recursion. When false, it has reported the error and the shell is unwinding.
static inline bool shell_has_stack(struct shell *sh) {
    return !shell_stack_is_low(sh) || shell_report_full_stack(sh);
}

// Writes what a builtin has added to `output`. A failure is kept in `output_error`.
void shell_flush(struct shell *sh);
__attribute__((format(printf, 2, 3))) void shell_print(struct shell *sh, const char *format, ...);

static inline struct str scratch_str(struct shell *sh) {
    return (struct str){.pool = &sh->scratch};
}

static inline struct strings scratch_strings(struct shell *sh) {
    return (struct strings){.pool = &sh->scratch};
}

const char *scratch_integer(struct shell *sh, int64_t number);
__attribute__((format(printf, 2, 3))) char *scratch_format(struct shell *sh, const char *format,
                                                           ...);

// Runs commands. Functions that return an int give an exit status, unless they say otherwise.
#pragma once

#include "shell/syntax/parser.h"
#include "shell/variables/variables.h"

// Wherever `is_last` is true, the process has nothing to do afterwards, so it need not fork.

// run.c
int run_commands(struct shell *sh, struct parser *parser, bool is_last);
// `label` names the text in syntax errors.
int run_text(struct shell *sh, const char *text, const char *label, bool is_last);
// Appends to `text`. False with errno set.
bool run_read_file(const char *path, struct str *text);
int run_sourced(struct shell *sh, const char *path, const struct str *text, bool has_arguments);
// Runs the EXIT trap, and returns the shell's final status.
int run_exit(struct shell *sh, int status);

// execute.c, loops.c and conditions.c
int execute(struct shell *sh, struct node *node, bool is_last);
// Its failure triggers neither errexit nor the ERR trap.
int execute_as_condition(struct shell *sh, struct node *node);
// Sets LINENO and BASH_COMMAND.
void execute_note(struct shell *sh, const struct node *node);
// Also runs the DEBUG trap. False if the command is not to run.
bool execute_announce(struct shell *sh, const struct node *node);
bool execute_arithmetic(struct shell *sh, struct expression *expression, int64_t *result);
int execute_while(struct shell *sh, struct node *node);
int execute_for(struct shell *sh, struct node *node);
int execute_arithmetic_for(struct shell *sh, struct node *node);
int execute_select(struct shell *sh, struct node *node);
int execute_case(struct shell *sh, struct node *node);
int execute_condition(struct shell *sh, const struct condition *condition);

// regex.c
// Also sets BASH_REMATCH.
int test_regex(struct shell *sh, const char *text, const char *expression);
void regex_cache_free(struct shell *sh);

// tests.c: the operators of `test` and [[ ]]
bool test_unary(struct shell *sh, char letter, const char *operand);
// For all but the comparisons of integers.
bool test_binary(const char *left, const char *operation, const char *right);
bool test_compares_integers(const char *operation);
bool test_integers(int64_t left, const char *operation, int64_t right);

// An argument NAME=(...) of `declare` or its like, with the list already expanded.
struct list_argument {
    const struct list_argument *next;
    const char *argument;
    const struct list_item *items;
    bool assigned; // before the later arguments were expanded
};

// A command with its words expanded. A builtin takes options and operands off the front of `args`.
struct call {
    const char *name;
    const char **args; // a NULL follows the last
    size_t count;
    const struct list_argument *lists;
    struct flags *flags;  // while a builtin runs
    bool keeps_redirects; // set by `exec`
};

static inline const struct list_argument *call_find_list(const struct call *call,
                                                         const char *argument) {
    const struct list_argument *list = call->lists;
    while (list && list->argument != argument) {
        list = list->next;
    }
    return list;
}

// simple.c
int execute_simple(struct shell *sh, struct node *node, bool is_last);
// A builtin or a program, never a function. `path` replaces PATH if it is not NULL.
int execute_call(struct shell *sh, struct call *call, const char *path);

// functions.c
int execute_definition(struct shell *sh, const struct node *node);
int function_call(struct shell *sh, const struct symbol *symbol, const struct call *call);

// programs.c
bool program_is_runnable(const char *path);
// Adds the files of this name that the folders of `path` hold.
struct strings program_candidates(struct shell *sh, const char *name, const char *path);
// NULL if there is none. With no `path` it goes by PATH, and remembers the result if asked.
const char *program_find(struct shell *sh, const char *name, const char *path, bool remember);
// Returns only if it failed.
int program_replace_shell(struct shell *sh, const char *file, const char **argv,
                          char **environment);
int execute_program(struct shell *sh, const struct call *call, const char *path,
                    const struct node *node, bool is_last);

// redirect.c. With `temporary`, descriptors are saved until redirects_undo or redirects_keep is
// given what `sh->saved_fds` was before.
bool redirects_apply(struct shell *sh, struct redirect *redirects, bool temporary);
// For a simple command, whose own assignments its redirections do not see. `node` may be NULL.
bool redirects_apply_for_call(struct shell *sh, const struct node *node, bool temporary);
// False if a file that is stored when it is closed could not be.
bool redirects_undo(struct shell *sh, const struct saved_fd *before);
void redirects_keep(struct shell *sh, const struct saved_fd *before);
// Whether scripts may use it: it is open, and not the shell's own.
bool redirect_fd_is_open(const struct shell *sh, int fd);
void redirect_move_fd(int from, int to);
bool redirect_has_replaced(const struct shell *sh, int fd);
// Makes `fd` standard input for a time, and closes it.
bool redirect_input_from(struct shell *sh, int fd);

// subshells.c
// Returns as fork does. A failure has been reported, and the shell is unwinding.
pid_t subshell_fork(struct shell *sh);
_Noreturn void subshell_exit(struct shell *sh, int status);
int execute_subshell(struct shell *sh, struct node *node, bool is_last);
int execute_pipeline(struct shell *sh, struct node *node);
int execute_background(struct shell *sh, struct node *node);
int execute_coprocess(struct shell *sh, struct node *node);
bool subshell_pipe(struct shell *sh, int ends[2]);
// Moves a descriptor to a high number, out of the way of scripts' own.
int subshell_raise_fd(int fd);

// substitution.c
struct str substitute_command(struct shell *sh, const char *text);
const char *substitute_process(struct shell *sh, const char *text, bool is_input);
// Closes the descriptors that were opened since `sh->substitution_fds` had this size.
void substitutions_close(struct shell *sh, size_t size);

// children.c
struct child {
    pid_t pid;
    pid_t leader; // in the background: the last process of its pipeline
    int job;      // a leader's number, or 0 if `jobs` does not list it
    bool in_background;
    bool done;
    bool outdated; // under -c, it ended before a foreground command did, so its number is free
    bool foreign;  // the parent's job, which a subshell only lists
    int wait_status;
    char *command;
};

void child_add(struct shell *sh, pid_t pid);
struct child *child_find(struct shell *sh, pid_t pid);
void child_remove(struct shell *sh, struct child *child);
int child_status(const struct child *child);
// With no `command`, `jobs` does not list it.
void children_make_job(struct shell *sh, const pid_t *pids, size_t count,
                       const struct node *command);
// Waits for a child in the foreground and forgets it.
int child_wait(struct shell *sh, pid_t pid);
// Notes the end of one child. False if a signal came first or there is none.
bool children_wait_any(struct shell *sh);
void children_poll(struct shell *sh);
void children_forget(struct shell *sh);
size_t jobs_count(const struct shell *sh);

// traps.c
// The trap's number, or -1.
int trap_of_name(struct shell *sh, const char *name);
// As "SIGINT" or "EXIT"; NULL if the number has no name.
const char *trap_name(struct shell *sh, int trap);
// Whether it is a signal that was ignored when the shell started, which stays so.
bool trap_is_locked(struct shell *sh, int trap);
// A NULL action restores the default.
void trap_set(struct shell *sh, int trap, const char *action);
// Takes a trap away for the time of a call. It comes back unless the call has set another.
char *trap_suspend(struct shell *sh, int trap);
void trap_resume(struct shell *sh, int trap, char *action);
// Returns the status of its action, and keeps $?.
int trap_run(struct shell *sh, int trap);
void traps_run_pending(struct shell *sh);
// A signal that has arrived and is yet to be handled, or 0.
int traps_pending_signal(const struct shell *sh);
// Ends the process if an untrapped signal was caught only to run the EXIT trap first.
void traps_obey_fatal_signals(struct shell *sh);
void traps_enter_subshell(struct shell *sh);
void traps_ignore_interrupts(struct shell *sh);
void traps_become_interactive(struct shell *sh);
bool traps_allow_exec(const struct shell *sh);
void traps_free(struct shell *sh);

static inline bool trap_is_armed(const struct shell *sh, int trap) {
    return sh->traps.actions[trap] && !sh->traps.inherited[trap] && !sh->traps.running[trap];
}

// trace.c
void trace_line(struct shell *sh, const char *text);
void trace_call(struct shell *sh, const struct call *call);
void trace_assignment(struct shell *sh, const struct assignment *assignment, const char *value);

// timing.c
int execute_timed(struct shell *sh, struct node *node);

// reading.c: reading that takes no byte beyond those it uses, as other commands may need them.
enum { READING_END = -1, READING_FAILED = -2, READING_TIMED_OUT = -3 };

struct reading {
    int fd;
    int delimiter;   // reading ends at this byte, or -1 if it goes on to the end of the input
    size_t wanted;   // reading may end after this many bytes
    double deadline; // on the monotonic clock, or 0
};

int reading_refill(struct shell *sh, const struct reading *input);
// Appends up to and including the delimiter. Returns 0, or why it stopped short.
int reading_line(struct shell *sh, const struct reading *input, struct str *line);
// Puts the file's offset where the shell has read to. Due before anything else can use the file.
void reading_give_back(struct shell *sh);

static inline int reading_byte(struct shell *sh, const struct reading *input) {
    struct read_ahead *ahead = &sh->read_ahead;
    int stop =
        ahead->fd == input->fd && ahead->at < ahead->bytes.size ? 0 : reading_refill(sh, input);
    return stop ? stop : (unsigned char)ahead->bytes.data[ahead->at++];
}

// directories.c
const char *directory_current(struct shell *sh);
// The working directory, then those that `pushd` saved.
struct strings directory_stack(struct shell *sh);
// With ~ for the home folder.
const char *directory_abbreviate(struct shell *sh, const char *path);
// Also sets PWD and OLDPWD. False with errno set.
bool directory_change(struct shell *sh, const char *path, bool physical);

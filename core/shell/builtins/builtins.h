// The commands that run in the shell itself. They write to `sh->output`.
#pragma once

#include "shell/execution/execution.h"

enum builtin_flag {
    BUILTIN_SPECIAL = 1,     // in POSIX's sense
    BUILTIN_DECLARES = 2,    // its arguments may be assignments
    BUILTIN_ONLY_WRITES = 4, // so $(...) needs no subshell for it
};

struct builtin {
    const char *name;
    int (*run)(struct shell *sh, struct call *call);
    unsigned flags;
    // Its options, as for getopt; a leading + allows +x as well as -x. NULL if it reads them
    // itself.
    const char *letters;
    const char *usage;
};

// NULL past the last.
const struct builtin *builtin_at(size_t index);
// Disabled or not.
const struct builtin *builtin_find(const char *name);
// NULL if there is none or it is disabled.
const struct builtin *builtin_named(struct shell *sh, const char *name);
// Reads its options and calls it, but leaves its output waiting.
int builtin_call(struct shell *sh, const struct builtin *builtin, struct call *call);
int builtin_run(struct shell *sh, const struct builtin *builtin, struct call *call);

static inline const struct builtin *builtin_of(struct symbol *symbol) {
    if (!symbol->builtin_known) {
        symbol->builtin = builtin_find(symbol->name);
        symbol->builtin_known = true;
    }
    return symbol->builtin_disabled ? NULL : symbol->builtin;
}

// The options of a call, by letter. Each is NULL, the option's value, or "-" or "+".
struct flags {
    const char *values['z' - 'A' + 1];
};

static inline const char *flag(const struct call *call, char letter) {
    return call->flags->values[letter - 'A'];
}

// Takes the options off the call. False after an error, which it reports; the status is then
// STATUS_USAGE.
bool call_options(struct shell *sh, struct call *call, const char *letters);
// Takes the next operand. NULL if there is none.
const char *call_shift(struct call *call);
// Prints the builtin's usage, and returns STATUS_USAGE.
int call_usage(struct shell *sh, const struct call *call);

// The last process of the job that %1, %+ or the like names. NULL after an error, which it reports.
struct child *builtin_find_job(struct shell *sh, const char *text);
void builtin_show_alias(struct shell *sh, const struct symbol *symbol, bool with_prefix);

typedef int builtin_function(struct shell *sh, struct call *call);

builtin_function builtin_alias, builtin_unalias, builtin_enable, builtin_help, builtin_history,
    builtin_compgen;
builtin_function builtin_break, builtin_builtin, builtin_caller, builtin_eval, builtin_exec,
    builtin_exit, builtin_false, builtin_return, builtin_source, builtin_true;
builtin_function builtin_cd, builtin_dirs, builtin_popd, builtin_pushd, builtin_pwd;
builtin_function builtin_command, builtin_hash, builtin_type;
builtin_function builtin_declare, builtin_export, builtin_getopts, builtin_let, builtin_unset;
builtin_function builtin_disown, builtin_job_control, builtin_jobs, builtin_kill, builtin_trap,
    builtin_wait;
builtin_function builtin_echo, builtin_mapfile, builtin_printf, builtin_read, builtin_test;
builtin_function builtin_set, builtin_shift, builtin_shopt, builtin_times, builtin_ulimit,
    builtin_umask;

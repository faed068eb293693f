// The table of builtins, and what they share.
#include "base/file.h"
#include "base/memory.h"
#include "shell/builtins/builtins.h"

#include <stdlib.h>
#include <unistd.h>

// In the order of their names.
static const struct builtin BUILTINS[] = {
    {".", builtin_source, BUILTIN_SPECIAL, "filename [arguments]"},
    {":", builtin_true, BUILTIN_SPECIAL, ""},
    {"[", builtin_test, 0, "arg... ]"},
    {"alias", builtin_alias, BUILTIN_DECLARES, "[-p] [name[=value] ... ]"},
    {"bg", builtin_job_control, 0, "[job_spec ...]"},
    {"break", builtin_break, BUILTIN_SPECIAL, "[n]"},
    {"builtin", builtin_builtin, 0, "[shell-builtin [arg ...]]"},
    {"caller", builtin_caller, 0, "[expr]"},
    {"cd", builtin_cd, 0, "[-L|-P] [dir]"},
    {"command", builtin_command, 0, "[-pVv] command [arg ...]"},
    {"compgen", builtin_compgen, 0,
     "[-abcdefkv] [-A action] [-G globpat] [-W wordlist] [-X filterpat] [-P prefix] [-S suffix] "
     "[word]"},
    {"continue", builtin_break, BUILTIN_SPECIAL, "[n]"},
    {"declare", builtin_declare, BUILTIN_DECLARES, "[-aAcfFgilnprtux] [name[=value] ...]"},
    {"dirs", builtin_dirs, 0, "[-clpv] [+N] [-N]"},
    {"disown", builtin_disown, 0, "[-h] [-ar] [jobspec ... | pid ...]"},
    {"echo", builtin_echo, BUILTIN_ONLY_WRITES, "[-neE] [arg ...]"},
    {"enable", builtin_enable, 0, "[-a] [-nps] [name ...]"},
    {"eval", builtin_eval, BUILTIN_SPECIAL, "[arg ...]"},
    {"exec", builtin_exec, BUILTIN_SPECIAL,
     "[-cl] [-a name] [command [argument ...]] [redirection ...]"},
    {"exit", builtin_exit, BUILTIN_SPECIAL, "[n]"},
    {"export", builtin_export, BUILTIN_SPECIAL | BUILTIN_DECLARES,
     "[-fn] [name[=value] ...] or export -p"},
    {"false", builtin_false, 0, ""},
    {"fg", builtin_job_control, 0, "[job_spec]"},
    {"getopts", builtin_getopts, 0, "optstring name [arg ...]"},
    {"hash", builtin_hash, 0, "[-lr] [-p pathname] [-dt] [name ...]"},
    {"help", builtin_help, 0, "[-dms] [pattern ...]"},
    {"history", builtin_history, 0, "[-c] [-d offset] [n] or history -s arg [arg...]"},
    {"jobs", builtin_jobs, 0, "[-lnprs] [jobspec ...]"},
    {"kill", builtin_kill, 0,
     "[-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l [sigspec]"},
    {"let", builtin_let, 0, "arg [arg ...]"},
    {"local", builtin_declare, BUILTIN_DECLARES, "[option] name[=value] ..."},
    {"logout", builtin_exit, 0, "[n]"},
    {"mapfile", builtin_mapfile, 0,
     "[-d delim] [-n count] [-O origin] [-s count] [-t] [-u fd] [-C callback] [-c quantum] "
     "[array]"},
    {"popd", builtin_popd, 0, "[-n] [+N | -N]"},
    {"printf", builtin_printf, BUILTIN_ONLY_WRITES, "[-v var] format [arguments]"},
    {"pushd", builtin_pushd, 0, "[-n] [+N | -N | dir]"},
    {"pwd", builtin_pwd, BUILTIN_ONLY_WRITES, "[-LP]"},
    {"read", builtin_read, 0,
     "[-ers] [-a array] [-d delim] [-i text] [-n nchars] [-N nchars] [-p prompt] [-t timeout] [-u "
     "fd] [name ...]"},
    {"readarray", builtin_mapfile, 0,
     "[-d delim] [-n count] [-O origin] [-s count] [-t] [-u fd] [-C callback] [-c quantum] "
     "[array]"},
    {"readonly", builtin_export, BUILTIN_SPECIAL | BUILTIN_DECLARES,
     "[-aAf] [name[=value] ...] or readonly -p"},
    {"return", builtin_return, BUILTIN_SPECIAL, "[n]"},
    {"set", builtin_set, BUILTIN_SPECIAL,
     "[-abefhkmnptuvxBCEHPT] [-o option-name] [--] [-] [arg ...]"},
    {"shift", builtin_shift, BUILTIN_SPECIAL, "[n]"},
    {"shopt", builtin_shopt, 0, "[-pqsu] [-o] [optname ...]"},
    {"source", builtin_source, BUILTIN_SPECIAL, "filename [arguments]"},
    {"test", builtin_test, 0, "[expr]"},
    {"times", builtin_times, BUILTIN_SPECIAL, ""},
    {"trap", builtin_trap, BUILTIN_SPECIAL, "[-lp] [[arg] signal_spec ...]"},
    {"true", builtin_true, 0, ""},
    {"type", builtin_type, 0, "[-afptP] name [name ...]"},
    {"typeset", builtin_declare, BUILTIN_DECLARES, "[-aAcfFgilnprtux] name[=value] ..."},
    {"ulimit", builtin_ulimit, 0, "[-SHacdefilmnpqrstuvxR] [limit]"},
    {"umask", builtin_umask, 0, "[-p] [-S] [mode]"},
    {"unalias", builtin_unalias, 0, "[-a] name [name ...]"},
    {"unset", builtin_unset, BUILTIN_SPECIAL, "[-f] [-v] [-n] [name ...]"},
    {"wait", builtin_wait, 0, "[-fn] [-p var] [id ...]"},
};

const struct builtin *builtin_at(size_t index) {
    return index < COUNT_OF(BUILTINS) ? &BUILTINS[index] : NULL;
}

static int compare_names(const void *name, const void *builtin) {
    return strcmp(name, ((const struct builtin *)builtin)->name);
}

const struct builtin *builtin_find(const char *name) {
    return bsearch(name, BUILTINS, COUNT_OF(BUILTINS), sizeof *BUILTINS, compare_names);
}

const struct builtin *builtin_named(struct shell *sh, const char *name) {
    return builtin_of(symbol_intern(sh, name, strlen(name)));
}

int builtin_run(struct shell *sh, const struct builtin *builtin, struct call *call) {
    if (!shell_has_stack(sh)) {
        return 1;
    }
    sh->builtin_name = builtin->name;
    int status = builtin->run(sh, call);
    if (sh->output.size > 0) {
        shell_flush(sh);
    }
    if (sh->output_error) {
        int cause = sh->output_error;
        sh->output_error = 0;
        traps_obey_fatal_signals(sh);
        status = shell_error(sh, "write error: %s", strerror(cause));
    }
    sh->builtin_name = NULL;
    return status;
}

const char *call_shift(struct call *call) {
    if (call->count == 0) {
        return NULL;
    }
    call->count--;
    return *call->args++;
}

void call_descend(struct call *call) {
    call->name = call_shift(call);
}

int call_usage(struct shell *sh, const struct call *call) {
    const char *text = scratch_format(sh, "%s: usage: %s %s\n", call->name, call->name,
                                      builtin_find(call->name)->usage);
    file_write_all(STDERR_FILENO, text, strlen(text));
    sh->builtin_misused = true;
    return STATUS_USAGE;
}

int call_invalid_name(struct shell *sh, const char *name) {
    return shell_error(sh, "`%s': not a valid identifier", name);
}

bool call_options(struct shell *sh, struct call *call, const char *letters, struct flags *flags) {
    *flags = (struct flags){0};
    while (call->count > 0 && (**call->args == '-' || (**call->args == '+' && *letters == '+')) &&
           (*call->args)[1]) {
        const char *word = call_shift(call);
        if (same_text(word, "--")) {
            break;
        }
        if (same_text(word, "--help")) {
            shell_print(sh, "%s: %s %s\n", call->name, call->name, builtin_find(call->name)->usage);
            return false;
        }
        for (const char *at = word + 1; *at; at++) {
            const char *known = is_letter(*at) ? strchr(letters, *at) : NULL;
            const char *value = !known            ? NULL
                                : known[1] != ':' ? (*word == '-' ? "-" : "+")
                                : at[1]           ? at + 1
                                                  : call_shift(call);
            if (!value) {
                shell_error(sh, "%c%c: %s", *word, *at,
                            known ? "option requires an argument" : "invalid option");
                call_usage(sh, call);
                return false;
            }
            flags->values[*at - 'A'] = value;
            if (known[1] == ':') {
                break;
            }
        }
    }
    return true;
}

int builtin_enable(struct shell *sh, struct call *call) {
    struct flags flags;
    if (!call_options(sh, call, "anps", &flags)) {
        return STATUS_USAGE;
    }
    bool disables = flag(&flags, 'n');
    for (const struct builtin *builtin = BUILTINS;
         call->count == 0 && builtin < BUILTINS + COUNT_OF(BUILTINS); builtin++) {
        bool is_disabled = !builtin_named(sh, builtin->name);
        if ((flag(&flags, 'a') || is_disabled == disables) &&
            (!flag(&flags, 's') || builtin->flags & BUILTIN_SPECIAL)) {
            shell_print(sh, "enable %s%s\n", is_disabled ? "-n " : "", builtin->name);
        }
    }
    int status = 0;
    for (const char *name; (name = call_shift(call));) {
        if (builtin_find(name)) {
            symbol_intern(sh, name, strlen(name))->builtin_disabled = disables;
        } else {
            status = shell_error(sh, "%s: not a shell builtin", name);
        }
    }
    return status;
}

static size_t show_help(struct shell *sh, const char *topic, bool exact) {
    size_t shown = 0;
    for (const struct builtin *builtin = BUILTINS; builtin < BUILTINS + COUNT_OF(BUILTINS);
         builtin++) {
        if (strncmp(builtin->name, topic, strlen(topic) + exact) == 0) {
            shell_print(sh, "%s: %s%s%s\n", builtin->name, builtin->name,
                        *builtin->usage ? " " : "", builtin->usage);
            shown++;
        }
    }
    return shown;
}

int builtin_help(struct shell *sh, struct call *call) {
    struct flags flags;
    if (!call_options(sh, call, "dms", &flags)) {
        return STATUS_USAGE;
    }
    size_t shown = call->count == 0 ? show_help(sh, "", false) : 0;
    for (size_t i = 0; i < call->count; i++) {
        shown += show_help(sh, call->args[i], builtin_find(call->args[i]));
    }
    return shown ? 0 : shell_error(sh, "no help topics match `%s'", call->args[call->count - 1]);
}

// The table of builtins, and how one is run.
#include "base/memory.h"
#include "shell/builtins/builtins.h"

#include <stdlib.h>
#include <unistd.h>

// In the order of their names.
static const struct builtin BUILTINS[] = {
    {".", builtin_source, BUILTIN_SPECIAL, "", "filename [arguments]"},
    {":", builtin_true, BUILTIN_SPECIAL, NULL, ""},
    {"[", builtin_test, 0, NULL, "arg... ]"},
    {"alias", builtin_alias, BUILTIN_DECLARES, "p", "[-p] [name[=value] ... ]"},
    {"bg", builtin_job_control, 0, NULL, "[job_spec ...]"},
    {"break", builtin_break, BUILTIN_SPECIAL, NULL, "[n]"},
    {"builtin", builtin_builtin, 0, "", "[shell-builtin [arg ...]]"},
    {"caller", builtin_caller, 0, NULL, "[expr]"},
    {"cd", builtin_cd, 0, "LPe", "[-L|-P] [dir]"},
    {"command", builtin_command, 0, "pvV", "[-pVv] command [arg ...]"},
    {"compgen", builtin_compgen, 0, "abcdefkvA:G:W:X:P:S:",
     "[-abcdefkv] [-A action] [-G globpat] [-W wordlist] [-X filterpat] [-P prefix] [-S suffix] "
     "[word]"},
    {"continue", builtin_break, BUILTIN_SPECIAL, NULL, "[n]"},
    {"declare", builtin_declare, BUILTIN_DECLARES, "+fFgp" ATTRIBUTE_LETTERS,
     "[-aAcfFgilnprtux] [name[=value] ...]"},
    {"dirs", builtin_dirs, 0, NULL, "[-clpv] [+N] [-N]"},
    {"disown", builtin_disown, 0, "ahr", "[-h] [-ar] [jobspec ... | pid ...]"},
    {"echo", builtin_echo, BUILTIN_ONLY_WRITES, NULL, "[-neE] [arg ...]"},
    {"enable", builtin_enable, 0, "anps", "[-a] [-nps] [name ...]"},
    {"eval", builtin_eval, BUILTIN_SPECIAL, "", "[arg ...]"},
    {"exec", builtin_exec, BUILTIN_SPECIAL,
     "cla:", "[-cl] [-a name] [command [argument ...]] [redirection ...]"},
    {"exit", builtin_exit, BUILTIN_SPECIAL, NULL, "[n]"},
    {"export", builtin_export, BUILTIN_SPECIAL | BUILTIN_DECLARES, "aAfnp",
     "[-fn] [name[=value] ...] or export -p"},
    {"false", builtin_false, 0, NULL, ""},
    {"fg", builtin_job_control, 0, NULL, "[job_spec]"},
    {"getopts", builtin_getopts, 0, "", "optstring name [arg ...]"},
    {"hash", builtin_hash, 0, "dlrtp:", "[-lr] [-p pathname] [-dt] [name ...]"},
    {"help", builtin_help, 0, "dms", "[-dms] [pattern ...]"},
    {"history", builtin_history, 0, "csd:", "[-c] [-d offset] [n] or history -s arg [arg...]"},
    {"jobs", builtin_jobs, 0, "lnprs", "[-lnprs] [jobspec ...]"},
    {"kill", builtin_kill, 0, NULL,
     "[-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l [sigspec]"},
    {"let", builtin_let, 0, NULL, "arg [arg ...]"},
    {"local", builtin_declare, BUILTIN_DECLARES, "+fFgp" ATTRIBUTE_LETTERS,
     "[option] name[=value] ..."},
    {"logout", builtin_exit, 0, NULL, "[n]"},
    {"mapfile", builtin_mapfile, 0, "td:n:O:s:u:C:c:",
     "[-d delim] [-n count] [-O origin] [-s count] [-t] [-u fd] [-C callback] [-c quantum] "
     "[array]"},
    {"popd", builtin_popd, 0, NULL, "[-n] [+N | -N]"},
    {"printf", builtin_printf, BUILTIN_ONLY_WRITES, "v:", "[-v var] format [arguments]"},
    {"pushd", builtin_pushd, 0, NULL, "[-n] [+N | -N | dir]"},
    {"pwd", builtin_pwd, BUILTIN_ONLY_WRITES, "LP", "[-LP]"},
    {"read", builtin_read, 0, "ersa:d:i:n:N:p:t:u:",
     "[-ers] [-a array] [-d delim] [-i text] [-n nchars] [-N nchars] [-p prompt] [-t timeout] [-u "
     "fd] [name ...]"},
    {"readarray", builtin_mapfile, 0, "td:n:O:s:u:C:c:",
     "[-d delim] [-n count] [-O origin] [-s count] [-t] [-u fd] [-C callback] [-c quantum] "
     "[array]"},
    {"readonly", builtin_export, BUILTIN_SPECIAL | BUILTIN_DECLARES, "aAfnp",
     "[-aAf] [name[=value] ...] or readonly -p"},
    {"return", builtin_return, BUILTIN_SPECIAL, NULL, "[n]"},
    {"set", builtin_set, BUILTIN_SPECIAL, NULL,
     "[-abefhkmnptuvxBCEHPT] [-o option-name] [--] [-] [arg ...]"},
    {"shift", builtin_shift, BUILTIN_SPECIAL, NULL, "[n]"},
    {"shopt", builtin_shopt, 0, "opqsu", "[-pqsu] [-o] [optname ...]"},
    {"source", builtin_source, BUILTIN_SPECIAL, "", "filename [arguments]"},
    {"test", builtin_test, 0, NULL, "[expr]"},
    {"times", builtin_times, BUILTIN_SPECIAL, "", ""},
    {"trap", builtin_trap, BUILTIN_SPECIAL, "lp", "[-lp] [[arg] signal_spec ...]"},
    {"true", builtin_true, 0, NULL, ""},
    {"type", builtin_type, 0, "afptP", "[-afptP] name [name ...]"},
    {"typeset", builtin_declare, BUILTIN_DECLARES, "+fFgp" ATTRIBUTE_LETTERS,
     "[-aAcfFgilnprtux] name[=value] ..."},
    {"ulimit", builtin_ulimit, 0, "SHacdefilmnpqrstuvxR", "[-SHacdefilmnpqrstuvxR] [limit]"},
    {"umask", builtin_umask, 0, "pS", "[-p] [-S] [mode]"},
    {"unalias", builtin_unalias, 0, "a", "[-a] name [name ...]"},
    {"unset", builtin_unset, BUILTIN_SPECIAL, "fnv", "[-f] [-v] [-n] [name ...]"},
    {"wait", builtin_wait, 0, "fnp:", "[-fn] [-p var] [id ...]"},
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

int builtin_call(struct shell *sh, const struct builtin *builtin, struct call *call) {
    struct flags flags;
    call->flags = &flags;
    bool is_valid = !builtin->letters || call_options(sh, call, builtin->letters);
    int status = is_valid ? builtin->run(sh, call) : STATUS_USAGE;
    call->flags = NULL;
    return status;
}

int builtin_run(struct shell *sh, const struct builtin *builtin, struct call *call) {
    if (!shell_has_stack(sh)) {
        return 1;
    }
    sh->builtin_name = builtin->name;
    int status = builtin_call(sh, builtin, call);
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

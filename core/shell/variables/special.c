// The variables that the shell sets, computes or acts on. None exists until a script first needs a
// variable, so that a command with none starts at once.
#include "base/memory.h"
#include "base/utf8.h"
#include "shell/execution/execution.h"

#include <inttypes.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

// X(constant, name, attributes). Those from PIPESTATUS on are arrays.
// clang-format off
#define COMPUTED_VARIABLES(X) \
    X(LINENO, "LINENO", 0) \
    X(RANDOM, "RANDOM", ATTRIBUTE_INTEGER) \
    X(SRANDOM, "SRANDOM", ATTRIBUTE_INTEGER) \
    X(SECONDS, "SECONDS", ATTRIBUTE_INTEGER) \
    X(EPOCHSECONDS, "EPOCHSECONDS", 0) \
    X(EPOCHREALTIME, "EPOCHREALTIME", 0) \
    X(BASHPID, "BASHPID", ATTRIBUTE_INTEGER) \
    X(PPID, "PPID", ATTRIBUTE_INTEGER | ATTRIBUTE_READONLY) \
    X(UID, "UID", ATTRIBUTE_INTEGER | ATTRIBUTE_READONLY) \
    X(EUID, "EUID", ATTRIBUTE_INTEGER | ATTRIBUTE_READONLY) \
    X(BASH_SUBSHELL, "BASH_SUBSHELL", 0) \
    X(BASH_COMMAND, "BASH_COMMAND", 0) \
    X(BASH_ARGV0, "BASH_ARGV0", 0) \
    X(LAST_ARGUMENT, "_", 0) \
    X(SHELLOPTS, "SHELLOPTS", ATTRIBUTE_READONLY) \
    X(BASHOPTS, "BASHOPTS", ATTRIBUTE_READONLY) \
    X(HOSTNAME, "HOSTNAME", 0) \
    X(HOSTTYPE, "HOSTTYPE", 0) \
    X(MACHTYPE, "MACHTYPE", 0) \
    X(PIPESTATUS, "PIPESTATUS", ATTRIBUTE_INDEXED) \
    X(FUNCNAME, "FUNCNAME", ATTRIBUTE_INDEXED) \
    X(BASH_SOURCE, "BASH_SOURCE", ATTRIBUTE_INDEXED) \
    X(BASH_LINENO, "BASH_LINENO", ATTRIBUTE_INDEXED) \
    X(BASH_ARGC, "BASH_ARGC", ATTRIBUTE_INDEXED) \
    X(BASH_ARGV, "BASH_ARGV", ATTRIBUTE_INDEXED) \
    X(BASH_VERSINFO, "BASH_VERSINFO", ATTRIBUTE_INDEXED | ATTRIBUTE_READONLY) \
    X(GROUPS, "GROUPS", ATTRIBUTE_INDEXED) \
    X(DIRSTACK, "DIRSTACK", ATTRIBUTE_INDEXED) \
    X(BASH_ALIASES, "BASH_ALIASES", ATTRIBUTE_ASSOCIATIVE) \
    X(BASH_CMDS, "BASH_CMDS", ATTRIBUTE_ASSOCIATIVE)
// clang-format on

enum computed {
#define X(constant, name, attributes) constant,
    COMPUTED_VARIABLES(X)
#undef X
};

static const struct computed_variable {
    const char *name;
    unsigned attributes;
} COMPUTED[] = {
#define X(constant, name, attributes) {name, attributes},
    COMPUTED_VARIABLES(X)
#undef X
};

static uint32_t random_bits(void) {
    uint32_t bits = 0;
    return getrandom(&bits, sizeof bits, 0) == sizeof bits ? bits : (uint32_t)time(NULL);
}

// Park and Miller's generator, folded to 15 bits as bash does, so that a seed gives the same run.
static int next_random(struct shell *sh) {
    enum { MULTIPLIER = 16807, ZERO_SEED = 123459876 };
    if (!sh->random_seeded) {
        sh->random_seed = random_bits();
    }
    sh->random_seeded = true;
    int number;
    do {
        sh->random_seed = (uint32_t)((uint64_t)(sh->random_seed ? sh->random_seed : ZERO_SEED) *
                                     MULTIPLIER % INT32_MAX);
        number = (int)((sh->random_seed >> 16 ^ sh->random_seed) & INT16_MAX);
    } while (number == sh->last_random);
    return sh->last_random = number;
}

static const char *system_name(struct shell *sh, enum computed which) {
    struct utsname system = {0};
    uname(&system);
    return scratch_format(sh, "%s%s", which == HOSTNAME ? system.nodename : system.machine,
                          which == MACHTYPE ? "-pc-linux-gnu" : "");
}

static const char *compute_text(struct shell *sh, enum computed which) {
    struct str text = scratch_str(sh);
    struct timespec now;
    switch (which) {
    case LINENO: return scratch_integer(sh, sh->line);
    case RANDOM: return scratch_integer(sh, next_random(sh));
    case SRANDOM: return scratch_integer(sh, random_bits());
    case SECONDS:
        return scratch_integer(sh, (int64_t)((uint64_t)time(NULL) - (uint64_t)sh->seconds_origin));
    case EPOCHSECONDS: return scratch_integer(sh, time(NULL));
    case EPOCHREALTIME:
        clock_gettime(CLOCK_REALTIME, &now);
        return scratch_format(sh, "%" PRId64 ".%06ld", (int64_t)now.tv_sec, now.tv_nsec / 1000);
    case BASHPID: return scratch_integer(sh, getpid());
    case PPID: shell_pid(sh); return scratch_integer(sh, sh->parent_pid);
    case UID: return scratch_integer(sh, getuid());
    case EUID: return scratch_integer(sh, geteuid());
    case BASH_SUBSHELL: return scratch_integer(sh, sh->subshell_depth);
    case BASH_COMMAND:
        if (sh->command) {
            syntax_print_header(&text, sh->command);
        }
        break;
    case BASH_ARGV0: return sh->name;
    case LAST_ARGUMENT: return sh->last_argument.data ? sh->last_argument.data : sh->name;
    case SHELLOPTS:
    case BASHOPTS: shell_option_names(sh, which == BASHOPTS, &text); break;
    default: return system_name(sh, which);
    }
    return str_text(&text);
}

static void push(struct array *array, const char *text) {
    array_push(array, text, strlen(text));
}

static void list_frames(struct shell *sh, enum computed which, struct array *array) {
    if (which == FUNCNAME && !scope_of_function(sh)) {
        return;
    }
    for (const struct frame *frame = sh->frame; frame; frame = frame->caller) {
        push(array, which == FUNCNAME      ? frame->name
                    : which == BASH_SOURCE ? frame->source
                                           : scratch_integer(sh, frame->call_line));
    }
}

static void list_arguments(struct shell *sh, enum computed which, const struct arguments *arguments,
                           struct array *array) {
    if (which == BASH_ARGC && arguments->items) {
        push(array, scratch_integer(sh, (int64_t)arguments->count));
    }
    for (size_t i = arguments->count; which == BASH_ARGV && i-- > 0;) {
        push(array, arguments->items[i]);
    }
}

static void compute_array(struct shell *sh, enum computed which, struct array *array) {
    if (which == PIPESTATUS) {
        for (size_t i = 0; i < sh->pipe_statuses.size; i++) {
            push(array, scratch_integer(sh, (unsigned char)sh->pipe_statuses.data[i]));
        }
    } else if (which == BASH_VERSINFO) {
        const char *parts[] = {"5", "2", "15", "1", "release", system_name(sh, MACHTYPE)};
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            push(array, parts[i]);
        }
    } else if (which == BASH_ARGC || which == BASH_ARGV) {
        for (const struct frame *frame = sh->frame; frame; frame = frame->caller) {
            list_arguments(sh, which, &frame->listed, array);
        }
        if (sh->options[OPTION_EXTDEBUG] || !scope_of_function(sh)) {
            list_arguments(sh, which, &sh->first_arguments, array);
        }
    } else if (which == GROUPS) {
        push(array, scratch_integer(sh, getgid()));
    } else if (which == DIRSTACK) {
        struct strings stack = directory_stack(sh);
        for (size_t i = 0; i < stack.count; i++) {
            push(array, stack.items[i]);
        }
    } else if (array->associative) {
        for (struct symbol **symbol = symbols_sorted(sh); *symbol; symbol++) {
            const char *text = which == BASH_ALIASES ? (*symbol)->alias : (*symbol)->path;
            if (text) {
                str_add_text(array_insert(array, 0, (*symbol)->name), text);
            }
        }
    } else {
        list_frames(sh, which, array);
    }
}

void variable_compute(struct shell *sh, struct variable *variable) {
    enum computed which = (enum computed)(variable->computed - COMPUTED);
    if (which >= PIPESTATUS) {
        array_free(variable->array);
        variable->array = array_new(which >= BASH_ALIASES);
        compute_array(sh, which, variable->array);
        variable->has_value = which != FUNCNAME || variable->array->count > 0;
    } else {
        const char *text = compute_text(sh, which);
        str_set(&variable->value, text, strlen(text));
    }
}

void variable_accept(struct shell *sh, struct variable *variable) {
    int64_t number = 0;
    const char *text = str_text(&variable->value);
    integer_from_text(text, &number);
    switch (variable->computed - COMPUTED) {
    case RANDOM:
        sh->random_seed = (uint32_t)number;
        sh->random_seeded = true;
        sh->last_random = 0;
        break;
    case SECONDS: sh->seconds_origin = (int64_t)((uint64_t)time(NULL) - (uint64_t)number); break;
    case BASH_ARGV0: sh->name = symbol_intern(sh, text, strlen(text))->name; break;
    case HOSTNAME:
    case HOSTTYPE:
    case MACHTYPE: variable->computed = NULL; break;
    default: break;
    }
}

static void separators_changed(struct shell *sh, struct symbol *symbol) {
    (void)symbol;
    sh->separators.current = false;
}

static void path_changed(struct shell *sh, struct symbol *symbol) {
    (void)symbol;
    symbols_forget_paths(sh);
}

static void ignored_globs_changed(struct shell *sh, struct symbol *symbol) {
    if (!symbol->variable || !symbol->variable->has_value || symbol->variable->value.size > 0) {
        sh->options[OPTION_DOTGLOB] = symbol->variable && symbol->variable->has_value;
    }
}

static void posix_changed(struct shell *sh, struct symbol *symbol) {
    shell_option_set(sh, OPTION_POSIX, symbol->variable && symbol->variable->has_value);
}

static void locale_changed(struct shell *sh, struct symbol *symbol) {
    (void)symbol;
    static const char *const NAMES[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    const char *locale = NULL;
    for (size_t i = 0; i < COUNT_OF(NAMES) && !(locale && *locale); i++) {
        locale = variable_get(sh, NAMES[i]);
    }
    sh->utf8 = !locale || !*locale || utf8_is_in_locale(locale);
    sh->separators.current = false;
}

static struct variable *provide(struct shell *sh, const char *name, const char *text,
                                bool replace) {
    struct variable *variable = variable_in_scope(variable_named(sh, name), NULL);
    if (text && (replace || !variable->has_value)) {
        str_set(&variable->value, text, strlen(text));
        variable->has_value = true;
    }
    return variable;
}

static void provide_defaults(struct shell *sh) {
    provide(sh, "IFS", " \t\n", true);
    provide(sh, "OPTIND", "1", true)->attributes |= ATTRIBUTE_INTEGER;
    provide(sh, "OPTERR", "1", true);
    provide(sh, "BASH", "/usr/bin/bash", true);
    provide(sh, "BASH_VERSION", SHELL_VERSION, true);
    provide(sh, "OSTYPE", "linux-gnu", false);
    provide(sh, "PATH", "/usr/local/bin:/usr/local/sbin:/usr/bin:/usr/sbin:/bin:/sbin:.", false);
    provide(sh, "SHELL", "/bin/bash", false);
    provide(sh, "TERM", "dumb", false);
    provide(sh, "PS4", "+ ", false);
    provide(sh, "PWD", directory_current(sh), true)->attributes |= ATTRIBUTE_EXPORT;
    struct variable *previous = provide(sh, "OLDPWD", NULL, false);
    previous->attributes |= ATTRIBUTE_EXPORT;
    previous->has_value = previous->has_value && test_unary(sh, 'd', str_text(&previous->value));
    if (sh->options[OPTION_POSIX]) {
        provide(sh, "POSIXLY_CORRECT", "y", false);
    }
    if (sh->command_text) {
        provide(sh, "BASH_EXECUTION_STRING", sh->command_text, true);
    }
    int64_t level = 0;
    integer_from_text(str_text(&provide(sh, "SHLVL", "0", false)->value), &level);
    provide(sh, "SHLVL",
            scratch_integer(sh, level < 0     ? 0
                                : level < 999 ? level + 1
                                              : 1),
            true)
        ->attributes |= ATTRIBUTE_EXPORT;
}

void variables_load(struct shell *sh) {
    static const struct {
        const char *name;
        void (*changed)(struct shell *sh, struct symbol *symbol);
    } WATCHED[] = {
        {"IFS", separators_changed},
        {"PATH", path_changed},
        {"GLOBIGNORE", ignored_globs_changed},
        {"POSIXLY_CORRECT", posix_changed},
        {"LC_ALL", locale_changed},
        {"LC_CTYPE", locale_changed},
        {"LANG", locale_changed},
    };
    if (sh->variables_loaded) {
        return;
    }
    sh->variables_loaded = true;
    environment_import_variables(sh);
    provide_defaults(sh);
    for (const struct computed_variable *computed = COMPUTED;
         computed < COMPUTED + COUNT_OF(COMPUTED); computed++) {
        struct variable *variable = provide(sh, computed->name, NULL, false);
        bool is_default = computed - COMPUTED >= HOSTNAME && computed - COMPUTED <= MACHTYPE;
        variable->computed = is_default && variable->has_value ? NULL : computed;
        variable->attributes =
            computed - COMPUTED == LAST_ARGUMENT ? 0 : variable->attributes | computed->attributes;
        variable->has_value = true;
        if (computed - COMPUTED >= PIPESTATUS) {
            variable->array = array_new(computed - COMPUTED >= BASH_ALIASES);
        }
    }
    for (size_t i = 0; i < COUNT_OF(WATCHED); i++) {
        variable_named(sh, WATCHED[i].name)->changed = WATCHED[i].changed;
    }
}

// enable and help, the builtins about builtins.
#include "shell/builtins/builtins.h"

int builtin_enable(struct shell *sh, struct call *call) {
    bool disables = flag(call, 'n');
    for (size_t i = 0; call->count == 0 && builtin_at(i); i++) {
        const struct builtin *builtin = builtin_at(i);
        bool is_disabled = !builtin_named(sh, builtin->name);
        if ((flag(call, 'a') || is_disabled == disables) &&
            (!flag(call, 's') || builtin->flags & BUILTIN_SPECIAL)) {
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
    for (size_t i = 0; builtin_at(i); i++) {
        const struct builtin *builtin = builtin_at(i);
        if (strncmp(builtin->name, topic, strlen(topic) + exact) == 0) {
            shell_print(sh, "%s: %s%s%s\n", builtin->name, builtin->name,
                        *builtin->usage ? " " : "", builtin->usage);
            shown++;
        }
    }
    return shown;
}

int builtin_help(struct shell *sh, struct call *call) {
    size_t shown = call->count == 0 ? show_help(sh, "", false) : 0;
    for (size_t i = 0; i < call->count; i++) {
        shown += show_help(sh, call->args[i], builtin_find(call->args[i]));
    }
    return shown ? 0 : shell_error(sh, "no help topics match `%s'", call->args[call->count - 1]);
}

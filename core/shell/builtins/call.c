// The options and operands of a builtin.
#include "base/file.h"
#include "shell/builtins/builtins.h"

#include <unistd.h>

const char *call_shift(struct call *call) {
    if (call->count == 0) {
        return NULL;
    }
    call->count--;
    return *call->args++;
}

int call_usage(struct shell *sh, const struct call *call) {
    const char *text = scratch_format(sh, "%s: usage: %s %s\n", call->name, call->name,
                                      builtin_find(call->name)->usage);
    file_write_all(STDERR_FILENO, text, strlen(text));
    sh->builtin_misused = true;
    return STATUS_USAGE;
}

bool call_options(struct shell *sh, struct call *call, const char *letters) {
    *call->flags = (struct flags){0};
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
            call->flags->values[*at - 'A'] = value;
            if (known[1] == ':') {
                break;
            }
        }
    }
    return true;
}

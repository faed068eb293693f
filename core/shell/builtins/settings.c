// set and shopt.
#include "shell/builtins/builtins.h"
#include "shell/builtins/listing.h"

static void show_option(struct shell *sh, int option, bool as_command) {
    bool on = sh->options[option];
    if (!as_command) {
        shell_print(sh, "%-15s\t%s\n", shell_option_name(option), on ? "on" : "off");
    } else if (option < FIRST_SHOPT) {
        shell_print(sh, "set %co %s\n", on ? '-' : '+', shell_option_name(option));
    } else {
        shell_print(sh, "shopt -%c %s\n", on ? 's' : 'u', shell_option_name(option));
    }
}

static int set_letter(struct shell *sh, struct call *call, char sign, char letter) {
    int option = shell_option_of_letter(letter);
    if (letter == 'o' && (call->count == 0 || !**call->args || is_one_of(**call->args, "-+"))) {
        for (option = 0; option < FIRST_SHOPT; option++) {
            show_option(sh, option, sign == '+');
        }
        return 0;
    }
    if (letter == 'o') {
        const char *name = call_shift(call);
        option = shell_option_named(name, false);
        if (option < 0) {
            shell_error(sh, "%s: invalid option name", name);
            sh->builtin_misused = true;
            return STATUS_USAGE;
        }
    }
    if (option < 0) {
        shell_error(sh, "%c%c: invalid option", sign, letter);
        return call_usage(sh, call);
    }
    shell_option_set(sh, option, sign == '-');
    return 0;
}

int builtin_set(struct shell *sh, struct call *call) {
    if (call->count == 0) {
        listing_show_all(sh);
        return 0;
    }
    bool replaces_arguments = false;
    while (call->count > 0 && is_one_of(**call->args, "-+")) {
        const char *word = call_shift(call);
        replaces_arguments = same_text(word, "--");
        if (same_text(word, "-")) {
            sh->options[OPTION_XTRACE] = sh->options[OPTION_VERBOSE] = false;
            break;
        }
        if (replaces_arguments) {
            break;
        }
        for (const char *letter = word + 1; *letter; letter++) {
            int status = set_letter(sh, call, *word, *letter);
            if (status != 0) {
                return status;
            }
        }
    }
    if (replaces_arguments || call->count > 0) {
        shell_set_arguments(sh, call->args, call->count);
    }
    return 0;
}

int builtin_shopt(struct shell *sh, struct call *call) {
    bool on = flag(call, 's');
    bool chooses = on || flag(call, 'u');
    bool shopt = !flag(call, 'o');
    if (on && flag(call, 'u')) {
        return shell_error(sh, "cannot set and unset shell options simultaneously");
    }
    for (int option = shopt ? FIRST_SHOPT : 0;
         call->count == 0 && !flag(call, 'q') && option < (shopt ? OPTION_COUNT : FIRST_SHOPT);
         option++) {
        if (!chooses || sh->options[option] == on) {
            show_option(sh, option, flag(call, 'p'));
        }
    }
    int status = 0;
    for (const char *name; (name = call_shift(call));) {
        int option = shell_option_named(name, shopt);
        if (option < 0) {
            status |= shell_error(sh, "%s: invalid %soption name", name, shopt ? "shell " : "") &&
                      (shopt || !chooses);
        } else if (chooses) {
            shell_option_set(sh, option, on);
        } else {
            status |= !sh->options[option];
            if (!flag(call, 'q')) {
                show_option(sh, option, flag(call, 'p'));
            }
        }
    }
    return status;
}

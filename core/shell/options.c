#include "shell/options.h"

#include "shell/variables/variables.h"

static const struct {
    const char *name;
    char letter;
} OPTIONS[] = {
#define X(constant, name, letter, initial) {name, letter},
    SET_OPTIONS(X) SHOPT_OPTIONS(X)
#undef X
};

void shell_options_reset(struct shell *sh) {
    static const bool INITIAL[] = {
#define X(constant, name, letter, initial) initial,
        SET_OPTIONS(X) SHOPT_OPTIONS(X)
#undef X
    };
    memcpy(sh->options, INITIAL, sizeof INITIAL);
}

const char *shell_option_name(int option) {
    return OPTIONS[option].name;
}

int shell_option_named(const char *name, bool shopt) {
    for (int option = shopt ? FIRST_SHOPT : 0; option < (shopt ? OPTION_COUNT : FIRST_SHOPT);
         option++) {
        if (same_text(OPTIONS[option].name, name)) {
            return option;
        }
    }
    return -1;
}

int shell_option_of_letter(int letter) {
    for (int option = 0; option < FIRST_SHOPT; option++) {
        if (OPTIONS[option].letter == letter) {
            return option;
        }
    }
    return -1;
}

static void mirror_posix_mode(struct shell *sh) {
    struct symbol *symbol = variable_named(sh, "POSIXLY_CORRECT");
    bool is_set = symbol->variable && symbol->variable->has_value;
    if (sh->options[OPTION_POSIX] && !is_set) {
        variable_set(sh, symbol->name, "y");
    } else if (!sh->options[OPTION_POSIX] && is_set) {
        symbol->variable->has_value = false;
    }
}

void shell_option_set(struct shell *sh, int option, bool on) {
    if (option == OPTION_LOGIN_SHELL || option == OPTION_RESTRICTED_SHELL ||
        (option == OPTION_NOEXEC && sh->interactive)) {
        return;
    }
    if (option == OPTION_POSIX && on != sh->options[option]) {
        sh->options[OPTION_EXPAND_ALIASES] = on || sh->interactive;
        sh->options[OPTION_SHIFT_VERBOSE] = on;
        sh->options[OPTION_INHERIT_ERREXIT] |= on;
    } else if (on && (option == OPTION_VI || option == OPTION_EMACS)) {
        sh->options[OPTION_VI] = sh->options[OPTION_EMACS] = false;
    } else if (option == OPTION_EXTDEBUG) {
        sh->options[OPTION_FUNCTRACE] = sh->options[OPTION_ERRTRACE] = on;
    }
    bool changes_mode = option == OPTION_POSIX && on != sh->options[option];
    sh->options[option] = on;
    if (changes_mode && sh->variables_loaded) {
        mirror_posix_mode(sh);
    }
}

void shell_option_letters(const struct shell *sh, struct str *out) {
    for (const char *letter = "abefhikmnptuvxBCEHPT"; *letter; letter++) {
        if (*letter == 'i' ? sh->interactive : sh->options[shell_option_of_letter(*letter)]) {
            str_add_char(out, *letter);
        }
    }
    if (sh->input_letter) {
        str_add_char(out, sh->input_letter);
    }
}

void shell_option_names(const struct shell *sh, bool shopt, struct str *out) {
    for (int option = shopt ? FIRST_SHOPT : 0; option < (shopt ? OPTION_COUNT : FIRST_SHOPT);
         option++) {
        if (sh->options[option]) {
            str_format(out, "%s%s", out->size ? ":" : "", OPTIONS[option].name);
        }
    }
}

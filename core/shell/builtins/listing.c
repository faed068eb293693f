#include "shell/builtins/listing.h"

#include "shell/support/quoting.h"

void listing_show_function(struct shell *sh, const struct symbol *symbol, bool with_body,
                           bool with_attributes) {
    if (with_body) {
        syntax_print_function(&sh->output, symbol->name, symbol->function.body);
        shell_print(sh, "\n");
    }
    if (with_attributes && (!with_body || symbol->function.attributes)) {
        shell_print(sh, "declare -f");
        variable_add_letters(&sh->output, symbol->function.attributes);
        shell_print(sh, " %s\n", symbol->name);
    } else if (!with_body && sh->options[OPTION_EXTDEBUG]) {
        shell_print(sh, "%s %d %s\n", symbol->name, symbol->function.line, symbol->function.source);
    } else if (!with_body) {
        shell_print(sh, "%s\n", symbol->name);
    }
}

void listing_show_variable(struct shell *sh, const struct symbol *symbol) {
    variable_describe(sh, &sh->output, symbol->name, variable_current(sh, symbol));
    shell_print(sh, "\n");
}

int listing_show_variables(struct shell *sh, unsigned attributes, const struct scope *only,
                           const char *builtin) {
    unsigned kinds = attributes & ARRAY_ATTRIBUTES;
    unsigned others = attributes & ~kinds;
    for (struct symbol **symbol = symbols_sorted(sh); *symbol; symbol++) {
        const struct variable *variable = (*symbol)->variable;
        if (!variable || (only && variable->depth != only->depth) ||
            (kinds && !(variable->attributes & kinds)) ||
            (others && !(variable->attributes & others))) {
            continue;
        }
        if (builtin && sh->options[OPTION_POSIX] && !variable->array) {
            shell_print(sh, "%s %s%s", builtin, (*symbol)->name, variable->has_value ? "=" : "");
            if (variable->has_value) {
                str_add_quoted(&sh->output, str_text(&variable_current(sh, *symbol)->value),
                               QUOTING_DOUBLE, sh->utf8);
            }
            shell_print(sh, "\n");
        } else {
            listing_show_variable(sh, *symbol);
        }
    }
    return 0;
}

void listing_show_all(struct shell *sh) {
    struct symbol **symbols = symbols_sorted(sh);
    for (struct symbol **symbol = symbols; *symbol; symbol++) {
        const struct variable *variable = variable_current(sh, *symbol);
        if (!variable || !variable->has_value) {
            continue;
        }
        shell_print(sh, "%s=", (*symbol)->name);
        if (variable->array) {
            variable_add_elements(sh, &sh->output, variable->array, false);
        } else if (variable->value.size > 0) {
            str_add_quoted(&sh->output, variable->value.data, QUOTING_IF_NEEDED, sh->utf8);
        }
        shell_print(sh, "\n");
    }
    for (; *symbols && !sh->options[OPTION_POSIX]; symbols++) {
        if ((*symbols)->function.body) {
            listing_show_function(sh, *symbols, true, false);
        }
    }
}

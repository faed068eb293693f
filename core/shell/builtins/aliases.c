// alias and unalias.
#include "base/memory.h"
#include "shell/builtins/builtins.h"
#include "shell/support/quoting.h"

#include <stdlib.h>

void builtin_show_alias(struct shell *sh, const struct symbol *symbol, bool with_prefix) {
    shell_print(sh, "%s%s=",
                !with_prefix           ? ""
                : *symbol->name == '-' ? "alias -- "
                                       : "alias ",
                symbol->name);
    str_add_quoted(&sh->output, symbol->alias, QUOTING_SINGLE, sh->utf8);
    shell_print(sh, "\n");
}

int builtin_alias(struct shell *sh, struct call *call) {
    bool with_prefix = flag(call, 'p') || !sh->options[OPTION_POSIX];
    if (call->count == 0 || flag(call, 'p')) {
        for (struct symbol **symbol = symbols_sorted(sh); *symbol; symbol++) {
            if ((*symbol)->alias) {
                builtin_show_alias(sh, *symbol, with_prefix);
            }
        }
    }
    int status = 0;
    for (const char *word; (word = call_shift(call));) {
        size_t size = *word ? 1 + strcspn(word + 1, "=") : 0;
        struct symbol *symbol = symbol_intern(sh, word, size);
        if (!word[size] && symbol->alias) {
            builtin_show_alias(sh, symbol, with_prefix);
        } else if (!word[size]) {
            status = shell_error(sh, "%s: not found", word);
        } else if (strpbrk(symbol->name, " \t\n|&;()<>'\"`\\$/")) {
            status = shell_error(sh, "`%s': invalid alias name", symbol->name);
        } else {
            free(symbol->alias);
            symbol->alias = memory_copy_text(word + size + 1);
        }
    }
    return status;
}

static void remove_alias(struct symbol *symbol) {
    free(symbol->alias);
    symbol->alias = NULL;
}

int builtin_unalias(struct shell *sh, struct call *call) {
    if (flag(call, 'a')) {
        for (struct symbol **symbol = symbols_sorted(sh); *symbol; symbol++) {
            remove_alias(*symbol);
        }
        return 0;
    }
    int status = call->count == 0 ? call_usage(sh, call) : 0;
    for (const char *name; (name = call_shift(call));) {
        struct symbol *symbol = symbol_find(sh, name);
        if (symbol && symbol->alias) {
            remove_alias(symbol);
        } else {
            status = shell_error(sh, "%s: not found", name);
        }
    }
    return status;
}

// What a name stands for: type, command and hash.
#include "base/memory.h"
#include "shell/builtins/builtins.h"

#include <stdlib.h>

enum style { STYLE_SENTENCE, STYLE_KIND, STYLE_PATH, STYLE_REUSABLE };

struct query {
    enum style style;
    bool all;
    bool skips_functions;
    bool only_files;
    const char *path;
};

static bool show_internal(struct shell *sh, const struct query *query, const char *name,
                          const char *kind, const char *phrase) {
    if (query->style == STYLE_SENTENCE) {
        shell_print(sh, "%s is %s\n", name, phrase);
    } else if (query->style != STYLE_PATH) {
        shell_print(sh, "%s\n", query->style == STYLE_KIND ? kind : name);
    }
    return true;
}

static bool describe_internal(struct shell *sh, const struct query *query, struct symbol *symbol) {
    const char *name = symbol->name;
    bool found = symbol->alias && sh->options[OPTION_EXPAND_ALIASES];
    if (found && query->style == STYLE_REUSABLE) {
        builtin_show_alias(sh, symbol, true);
    } else if (found) {
        show_internal(sh, query, name, "alias",
                      scratch_format(sh, "aliased to `%s'", symbol->alias));
    }
    if ((!found || query->all) && syntax_is_keyword(name)) {
        found = show_internal(sh, query, name, "keyword", "a shell keyword");
    }
    if ((!found || query->all) && symbol->function.body && !query->skips_functions) {
        struct str phrase = scratch_str(sh);
        str_add_text(&phrase, "a function\n");
        if (query->style == STYLE_SENTENCE) {
            syntax_print_function(&phrase, name, symbol->function.body);
        }
        found = show_internal(sh, query, name, "function", phrase.data);
    }
    const struct builtin *builtin = builtin_of(symbol);
    if ((!found || query->all) && builtin) {
        found = show_internal(sh, query, name, "builtin",
                              sh->options[OPTION_POSIX] && builtin->flags & BUILTIN_SPECIAL
                                  ? "a special shell builtin"
                                  : "a shell builtin");
    }
    return found;
}

static bool describe(struct shell *sh, const struct query *query, const char *name) {
    struct symbol *symbol = symbol_intern(sh, name, strlen(name));
    bool found = !query->only_files && describe_internal(sh, query, symbol);
    if (found && !query->all) {
        return true;
    }
    bool has_slash = strchr(name, '/');
    struct strings files =
        query->all && !has_slash ? program_candidates(sh, name, query->path) : scratch_strings(sh);
    const char *first = files.count == 0 ? program_find(sh, name, query->path, false) : NULL;
    if (first) {
        strings_add(&files, first);
    }
    for (size_t i = 0; i < files.count; i++) {
        const char *file = files.items[i];
        if ((query->all || has_slash) && !program_is_runnable(file)) {
            continue;
        }
        found = true;
        if (query->style != STYLE_SENTENCE) {
            shell_print(sh, "%s\n", query->style == STYLE_KIND ? "file" : file);
        } else {
            shell_print(sh, symbol->path && !query->all ? "%s is hashed (%s)\n" : "%s is %s\n",
                        name, file);
        }
    }
    if (!found && query->style == STYLE_SENTENCE) {
        shell_error(sh, "%s: not found", name);
    }
    return found;
}

int builtin_type(struct shell *sh, struct call *call) {
    struct query query = {flag(call, 't')                      ? STYLE_KIND
                          : flag(call, 'p') || flag(call, 'P') ? STYLE_PATH
                                                               : STYLE_SENTENCE,
                          flag(call, 'a'), flag(call, 'f'), flag(call, 'P'), NULL};
    int status = 0;
    for (const char *name; (name = call_shift(call));) {
        status |= !describe(sh, &query, name);
    }
    return status;
}

int builtin_command(struct shell *sh, struct call *call) {
    struct query query = {.style = flag(call, 'V') ? STYLE_SENTENCE : STYLE_REUSABLE,
                          .path = flag(call, 'p') ? "/bin:/usr/bin" : NULL};
    if (call->count == 0) {
        return 0;
    }
    if (!flag(call, 'v') && !flag(call, 'V')) {
        call->name = call_shift(call);
        return execute_call(sh, call, query.path);
    }
    bool found = false;
    for (const char *name; (name = call_shift(call));) {
        found |= describe(sh, &query, name);
    }
    return !found;
}

static void list_hashed(struct shell *sh, bool as_commands) {
    size_t shown = 0;
    for (struct symbol **symbol = symbols_sorted(sh); *symbol; symbol++) {
        if (!(*symbol)->path) {
            continue;
        }
        if (as_commands) {
            shell_print(sh, "builtin hash -p %s %s\n", (*symbol)->path, (*symbol)->name);
        } else {
            shell_print(sh, "%s%4d\t%s\n", shown++ ? "" : "hits\tcommand\n", (*symbol)->path_uses,
                        (*symbol)->path);
        }
    }
    if (!shown && !as_commands && !sh->options[OPTION_POSIX]) {
        shell_print(sh, "hash: hash table empty\n");
    }
}

static bool hash_one(struct shell *sh, const struct call *call, struct symbol *symbol,
                     bool is_one_of_many) {
    if (flag(call, 't')) {
        if (symbol->path) {
            shell_print(sh, "%s%s%s\n", is_one_of_many ? symbol->name : "",
                        is_one_of_many ? "\t" : "", symbol->path);
        }
        return symbol->path;
    }
    bool had_path = symbol->path;
    free(symbol->path);
    symbol->path = flag(call, 'p') ? memory_copy_text(flag(call, 'p')) : NULL;
    if (flag(call, 'd')) {
        return had_path;
    }
    bool found = symbol->path || symbol->function.body || builtin_of(symbol) ||
                 program_find(sh, symbol->name, NULL, true);
    symbol->path_uses = 0;
    return found;
}

int builtin_hash(struct shell *sh, struct call *call) {
    if (!sh->options[OPTION_HASHALL]) {
        return shell_error(sh, "hashing disabled");
    }
    if (flag(call, 'r')) {
        symbols_forget_paths(sh);
    } else if (call->count == 0) {
        list_hashed(sh, flag(call, 'l'));
    }
    int status = 0;
    for (size_t i = 0; i < call->count; i++) {
        if (!hash_one(sh, call, symbol_intern(sh, call->args[i], strlen(call->args[i])),
                      call->count > 1)) {
            status = shell_error(sh, "%s: not found", call->args[i]);
        }
    }
    return status;
}

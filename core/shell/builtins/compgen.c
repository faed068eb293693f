// compgen, which scripts use to list names.
#include "base/directory.h"
#include "base/memory.h"
#include "shell/builtins/builtins.h"
#include "shell/expansion/expansion.h"

// In the order of their results. Those with a digit can be asked for only by name.
static const struct {
    char letter;
    const char *name;
} ACTIONS[] = {
    {'a', "alias"},   {'0', "arrayvar"}, {'b', "builtin"},   {'e', "export"}, {'1', "function"},
    {'k', "keyword"}, {'2', "setopt"},   {'3', "shopt"},     {'4', "signal"}, {'v', "variable"},
    {'c', "command"}, {'f', "file"},     {'d', "directory"},
};

static bool is_listed(const struct symbol *symbol, char action) {
    const struct variable *variable =
        symbol->variable && symbol->variable->has_value ? symbol->variable : NULL;
    switch (action) {
    case 'a': return symbol->alias;
    case '1': return symbol->function.body;
    case '0': return variable && variable->array;
    case 'e': return variable && variable->attributes & ATTRIBUTE_EXPORT;
    default: return variable;
    }
}

// Adds the entries of a folder that pass the test with this letter.
static void add_entries(struct shell *sh, const char *folder, char test, bool with_folder,
                        struct strings *names) {
    AUTO_BUFFER struct buffer entries = {0};
    directory_list(*folder ? folder : ".", &entries);
    for (struct directory_entry entry = {0}; directory_next(&entries, &entry);) {
        const char *path = scratch_format(sh, "%s%s", folder, entry.name);
        if (!test || test_unary(sh, test, path)) {
            strings_add(names, with_folder ? path : path + strlen(folder));
        }
    }
}

static void add_names(struct shell *sh, char action, const char *word, struct strings *names) {
    const char *slash = strrchr(word, '/');
    switch (action) {
    case 'b':
        for (size_t i = 0; builtin_at(i); i++) {
            strings_add(names, builtin_at(i)->name);
        }
        break;
    case 'k':
        for (size_t i = 0; syntax_keyword_at(i); i++) {
            strings_add(names, syntax_keyword_at(i));
        }
        break;
    case '2':
        for (int i = 0; i < FIRST_SHOPT; i++) {
            strings_add(names, shell_option_name(i));
        }
        break;
    case '3':
        for (int i = FIRST_SHOPT; i < OPTION_COUNT; i++) {
            strings_add(names, shell_option_name(i));
        }
        break;
    case '4':
        for (int i = 0; i < TRAP_COUNT; i++) {
            if (trap_name(sh, i)) {
                strings_add(names, trap_name(sh, i));
            }
        }
        break;
    case 'f':
    case 'd':
        add_entries(sh, pool_copy(&sh->scratch, word, slash ? slash + 1 - word : 0),
                    action == 'd' ? 'd' : '\0', true, names);
        break;
    case 'c': {
        for (const char *kind = "ak1b"; *kind; kind++) {
            add_names(sh, *kind, word, names);
        }
        struct strings folders = program_candidates(sh, "", NULL);
        for (size_t i = 0; i < folders.count; i++) {
            add_entries(sh, folders.items[i], 'x', false, names);
        }
        break;
    }
    default:
        for (struct symbol **symbol = symbols_sorted(sh); *symbol; symbol++) {
            if (is_listed(*symbol, action)) {
                strings_add(names, (*symbol)->name);
            }
        }
    }
}

static void add_words(struct shell *sh, const char *text, struct strings *names) {
    const struct separators *separators = separators_current(sh);
    bool noglob = sh->options[OPTION_NOGLOB];
    sh->options[OPTION_NOGLOB] = true;
    for (size_t size = strlen(text), start = 0, at = 0; at <= size && !sh->unwind;) {
        if (at == size || separators->classes[(unsigned char)text[at]]) {
            struct word word =
                word_of_text(&sh->scratch, pool_copy(&sh->scratch, text + start, at - start));
            if (word.size > 0) {
                expand_word(sh, &word, names);
            }
            start = ++at;
        } else {
            size_t extent =
                is_one_of(text[at], "\\'\"`$") ? syntax_extent(sh, text + at, size - at, false) : 0;
            at += extent ? extent : 1;
        }
    }
    sh->options[OPTION_NOGLOB] = noglob;
}

int builtin_compgen(struct shell *sh, struct call *call) {
    const char *word = call->count > 0 ? *call->args : "";
    const char *named = flag(call, 'A');
    struct strings names = scratch_strings(sh);
    for (size_t i = 0; i < COUNT_OF(ACTIONS); i++) {
        bool is_named = named && same_text(named, ACTIONS[i].name);
        named = is_named ? NULL : named;
        if (is_named || (is_letter(ACTIONS[i].letter) && flag(call, ACTIONS[i].letter))) {
            add_names(sh, ACTIONS[i].letter, word, &names);
        }
    }
    if (named) {
        shell_error(sh, "%s: invalid action name", named);
        return STATUS_USAGE;
    }
    if (flag(call, 'G')) {
        paths_expand(sh, flag(call, 'G'), &names);
    }
    if (flag(call, 'W')) {
        add_words(sh, flag(call, 'W'), &names);
    }
    const char *filter = flag(call, 'X') ? flag(call, 'X') : "";
    bool keeps_matches = *filter == '!' && !(filter[1] == '(' && sh->options[OPTION_EXTGLOB]);
    struct wildcard pattern =
        wildcard_compile(&sh->scratch, filter + keeps_matches, expand_pattern_flags(sh, true));
    int status = 1;
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (has_prefix(name, word) &&
            (!*filter || wildcard_matches(&pattern, name, strlen(name)) == keeps_matches)) {
            shell_print(sh, "%s%s%s\n", flag(call, 'P') ? flag(call, 'P') : "", name,
                        flag(call, 'S') ? flag(call, 'S') : "");
            status = 0;
        }
    }
    return status;
}

// Variables and functions as they pass between programs.
#include "shell/syntax/parser.h"
#include "shell/variables/variables.h"
#include "utilities/time/moment.h"
#include "utilities/time/zone.h"

#include <time.h>
#include <unistd.h>

#define FUNCTION_PREFIX "BASH_FUNC_"

static bool is_function_entry(const char *entry) {
    return *entry == 'B' && has_prefix(entry, FUNCTION_PREFIX);
}

const char *environment_initial(const struct shell *sh, const char *name) {
    size_t size = strlen(name);
    for (char **entry = sh->environment; *entry; entry++) {
        if (**entry == *name && strncmp(*entry, name, size) == 0 && (*entry)[size] == '=') {
            return *entry + size + 1;
        }
    }
    return NULL;
}

// The text must be one definition and nothing more, and none of it is run.
static void import_function(struct shell *sh, const char *name, size_t size, const char *body) {
    const char *text = scratch_format(sh, "%.*s %s", (int)size, name, body);
    struct syntax_tree *tree = syntax_tree_new();
    struct parser parser;
    struct node *node;
    struct symbol *symbol = symbol_intern(sh, name, size);
    parser_open(&parser, sh, text, strlen(text), 0);
    if (parser_next_command(&parser, tree, &node) && node && node->kind == NODE_FUNCTION &&
        same_text(node->name, symbol->name) && parser_is_finished(&parser) &&
        !strchr(symbol->name, '/')) {
        function_define(symbol, node, "environment");
        symbol->function.attributes = ATTRIBUTE_EXPORT;
    } else {
        shell_error(sh, "error importing function definition for `%s'", symbol->name);
    }
    parser_close(&parser);
    syntax_tree_release(tree);
}

void environment_import_functions(struct shell *sh) {
    for (char **entry = sh->environment; *entry; entry++) {
        const char *end = is_function_entry(*entry) ? strstr(*entry, "%%=() {") : NULL;
        if (end) {
            const char *name = *entry + strlen(FUNCTION_PREFIX);
            import_function(sh, name, end - name, strchr(end, '('));
        }
    }
}

void environment_import_variables(struct shell *sh) {
    for (char **entry = sh->environment; *entry; entry++) {
        size_t size = name_length(*entry);
        if (size > 0 && (*entry)[size] == '=') {
            struct variable *variable = variable_in_scope(symbol_intern(sh, *entry, size), NULL);
            str_set(&variable->value, *entry + size + 1, strlen(*entry + size + 1));
            variable->has_value = true;
            variable->attributes = ATTRIBUTE_EXPORT;
        }
    }
}

static void export_symbol(struct shell *sh, const struct symbol *symbol, struct strings *entries) {
    const struct variable *variable =
        symbol->variable && symbol->variable->attributes & ATTRIBUTE_EXPORT
            ? variable_current(sh, symbol)
            : symbol->variable;
    while (variable && !(variable->has_value && variable->attributes & ATTRIBUTE_EXPORT)) {
        variable = variable->hidden;
    }
    if (variable && !variable->array) {
        struct str entry = scratch_str(sh);
        str_add_text(&entry, symbol->name);
        str_add_char(&entry, '=');
        str_add_text(&entry, str_text(&variable->value));
        strings_add(entries, entry.data);
    }
    if (symbol->function.attributes & ATTRIBUTE_EXPORT) {
        struct str entry = scratch_str(sh);
        struct str body = scratch_str(sh);
        syntax_print_function(&body, "", symbol->function.body);
        str_format(&entry, FUNCTION_PREFIX "%s%%%%=() %s", symbol->name, strchr(body.data, '{'));
        strings_add(entries, entry.data);
    }
}

char **environment_for_command(struct shell *sh) {
    struct strings entries = scratch_strings(sh);
    variables_load(sh);
    for (size_t i = 0; i < sh->symbol_capacity; i++) {
        for (const struct symbol *symbol = sh->symbols[i]; symbol; symbol = symbol->next) {
            export_symbol(sh, symbol, &entries);
        }
    }
    // Entries that cannot be variables are handed on untouched.
    for (char **entry = sh->environment; *entry; entry++) {
        if ((*entry)[name_length(*entry)] != '=' && !is_function_entry(*entry)) {
            strings_add(&entries, *entry);
        }
    }
    return entries.items ? (char **)entries.items : POOL_NEW(&sh->scratch, char *);
}

void environment_lower_level(struct shell *sh) {
    const char *text = variable_get(sh, "SHLVL");
    int64_t level;
    if (text && integer_from_text(text, &level) && level > 0) {
        variable_set(sh, "SHLVL", scratch_integer(sh, level - 1));
    }
}

const char *shell_format_time(struct shell *sh, const char *format, time_t moment) {
    enum { TOO_LONG = 128 }; // as in bash, such a result comes out empty
    char **own = environ;
    environ = environment_for_command(sh);
    AUTO_BUFFER struct buffer out = {0};
    tzset();
    const char *text = zone_is_known() ? moment_format(&out, *format ? format : "%X",
                                                       (struct timespec){.tv_sec = moment})
                                       : NULL;
    environ = own;
    return text ? pool_copy_text(&sh->scratch, strlen(text) < TOO_LONG ? text : "") : NULL;
}

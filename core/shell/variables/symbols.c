// The table of names. A symbol lives as long as the shell.
#include "shell/variables/variables.h"

#include <stdlib.h>

static struct symbol *find(const struct shell *sh, const char *name, size_t size, uint32_t hash) {
    struct symbol *symbol = sh->symbols ? sh->symbols[hash & (sh->symbol_capacity - 1)] : NULL;
    while (symbol &&
           (symbol->hash != hash || strncmp(symbol->name, name, size) != 0 || symbol->name[size])) {
        symbol = symbol->next;
    }
    return symbol;
}

static void link_symbol(struct shell *sh, struct symbol *symbol) {
    struct symbol **bucket = &sh->symbols[symbol->hash & (sh->symbol_capacity - 1)];
    symbol->next = *bucket;
    *bucket = symbol;
}

static void grow_table(struct shell *sh) {
    struct symbol **old = sh->symbols;
    size_t old_capacity = sh->symbol_capacity;
    sh->symbol_capacity = old_capacity ? old_capacity * 8 : 16;
    sh->symbols = pool_zeroed(&sh->permanent, sh->symbol_capacity * sizeof(struct symbol *));
    for (size_t i = 0; i < old_capacity; i++) {
        for (struct symbol *symbol = old[i], *next; symbol; symbol = next) {
            next = symbol->next;
            link_symbol(sh, symbol);
        }
    }
}

struct symbol *symbol_intern(struct shell *sh, const char *name, size_t size) {
    uint32_t hash = shell_hash(name, size);
    struct symbol *symbol = find(sh, name, size, hash);
    if (symbol) {
        return symbol;
    }
    if (sh->symbol_count++ >= sh->symbol_capacity) {
        grow_table(sh);
    }
    symbol = pool_zeroed(&sh->permanent, sizeof *symbol + size + 1);
    symbol->hash = hash;
    memcpy(symbol->name, name, size);
    link_symbol(sh, symbol);
    return symbol;
}

struct symbol *symbol_find(const struct shell *sh, const char *name) {
    size_t size = strlen(name);
    return find(sh, name, size, shell_hash(name, size));
}

static int compare_symbols(const void *left, const void *right) {
    return strcmp((*(struct symbol *const *)left)->name, (*(struct symbol *const *)right)->name);
}

struct symbol **symbols_sorted(struct shell *sh) {
    variables_load(sh);
    struct symbol **sorted =
        pool_zeroed(&sh->scratch, (sh->symbol_count + 1) * sizeof(struct symbol *));
    size_t count = 0;
    for (size_t i = 0; i < sh->symbol_capacity; i++) {
        for (struct symbol *symbol = sh->symbols[i]; symbol; symbol = symbol->next) {
            sorted[count++] = symbol;
        }
    }
    qsort(sorted, count, sizeof(struct symbol *), compare_symbols);
    return sorted;
}

void symbols_forget_paths(struct shell *sh) {
    for (size_t i = 0; i < sh->symbol_capacity; i++) {
        for (struct symbol *symbol = sh->symbols[i]; symbol; symbol = symbol->next) {
            free(symbol->path);
            symbol->path = NULL;
        }
    }
}

void symbols_free(struct shell *sh) {
    for (size_t i = 0; i < sh->symbol_capacity; i++) {
        for (struct symbol *symbol = sh->symbols[i]; symbol; symbol = symbol->next) {
            while (symbol->variable) {
                variable_remove(symbol);
            }
            function_remove(symbol);
            free(symbol->alias);
            free(symbol->path);
        }
    }
}

void function_define(struct symbol *symbol, const struct node *definition, const char *source) {
    unsigned attributes = symbol->function.attributes;
    definition->tree->references++;
    function_remove(symbol);
    symbol->function = (struct function){definition->body, source, definition->line, attributes};
}

void function_remove(struct symbol *symbol) {
    if (symbol->function.body) {
        syntax_tree_release(symbol->function.body->tree);
    }
    symbol->function = (struct function){0};
}

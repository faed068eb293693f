// Names, and the variables and functions that they stand for. Compiled words point at their
// symbols, and a symbol at its innermost variable, so running code looks nothing up.
#pragma once

#include "shell/syntax/tree.h"
#include "shell/variables/array.h"

#include <time.h>

// In the order of ATTRIBUTE_LETTERS.
enum attribute {
    ATTRIBUTE_INDEXED = 1 << 0,
    ATTRIBUTE_ASSOCIATIVE = 1 << 1,
    ATTRIBUTE_INTEGER = 1 << 2,
    ATTRIBUTE_NAMEREF = 1 << 3,
    ATTRIBUTE_READONLY = 1 << 4,
    ATTRIBUTE_TRACE = 1 << 5,
    ATTRIBUTE_EXPORT = 1 << 6,
    ATTRIBUTE_CAPITAL = 1 << 7,
    ATTRIBUTE_LOWER = 1 << 8,
    ATTRIBUTE_UPPER = 1 << 9,
    CASE_ATTRIBUTES = ATTRIBUTE_CAPITAL | ATTRIBUTE_LOWER | ATTRIBUTE_UPPER,
    ARRAY_ATTRIBUTES = ATTRIBUTE_INDEXED | ATTRIBUTE_ASSOCIATIVE,
};

#define ATTRIBUTE_LETTERS "aAinrtxclu"

struct variable {
    struct variable *hidden; // the one of this name in an outer scope
    int depth;               // of its scope; 0 is global
    unsigned attributes;
    bool has_value;
    bool outlasts_scope;   // `export` or `readonly` kept this temporary variable
    size_t getopts_offset; // of OPTIND: how far into a word of options `getopts` has come
    const struct computed_variable *computed;
    struct str value;
    struct array *array;
};

struct function {
    const struct node *body; // holds a reference to its tree
    const char *source;
    int line;
    unsigned attributes;
};

struct symbol {
    struct symbol *next;
    uint32_t hash;
    struct variable *variable;
    void (*changed)(struct shell *sh, struct symbol *symbol); // for variables that steer the shell
    struct function function;
    const struct builtin *builtin;
    bool builtin_known;
    bool builtin_disabled;
    char *alias;
    char *path; // where the command was found
    int path_uses;
    char name[];
};

// A function's local variables, or the assignments before a command.
struct scope {
    struct scope *outer;
    int depth;
    bool is_function;
    struct str symbols;  // pointers to those that have a variable here
    bool *saved_options; // by `local -`
};

// symbols.c
struct symbol *symbol_intern(struct shell *sh, const char *name, size_t size);
struct symbol *symbol_find(const struct shell *sh, const char *name);
// In the order of their names, with a NULL after the last.
struct symbol **symbols_sorted(struct shell *sh);
void symbols_forget_paths(struct shell *sh);
void symbols_free(struct shell *sh);
void function_define(struct symbol *symbol, const struct node *definition, const char *source);
void function_remove(struct symbol *symbol);

// scopes.c
void scope_enter(struct shell *sh, struct scope *scope, bool is_function);
// With `keep`, its variables become those of the scope around it.
void scope_leave(struct shell *sh, bool keep);
// Takes the variables of a scope that has only just been filled out of sight, and brings them back.
struct variable **scope_hide(struct shell *sh);
void scope_show(struct shell *sh, struct variable **hidden);
struct scope *scope_of_function(const struct shell *sh);
// The symbol's variable in exactly this scope, made without a value if need be. NULL is global.
struct variable *variable_in_scope(struct symbol *symbol, struct scope *scope);
struct variable *variable_make_local(struct shell *sh, struct symbol *symbol, struct scope *scope);
// Whether an assignment before a command made it.
bool variable_is_temporary(const struct shell *sh, const struct variable *variable);
void variable_unset(struct shell *sh, struct symbol *symbol);
void variable_remove(struct symbol *symbol);

// special.c
void variables_load(struct shell *sh);
void variable_compute(struct shell *sh, struct variable *variable);
// Tells a computed variable that it was assigned.
void variable_accept(struct shell *sh, struct variable *variable);

// environment.c
void environment_import_functions(struct shell *sh);
void environment_import_variables(struct shell *sh);
// A value from the environment that the shell started with, which loads no variables.
const char *environment_initial(const struct shell *sh, const char *name);
char **environment_for_command(struct shell *sh);
// Lowers SHLVL, for a program that takes the shell's place.
void environment_lower_level(struct shell *sh);
// strftime in the exported time zone. NULL if that is unknown or the year is out of range.
const char *shell_format_time(struct shell *sh, const char *format, time_t moment);

// Where a value is kept, once namerefs have been followed and the subscript worked out.
struct place {
    struct symbol *symbol;
    bool is_element;
    bool out_of_range;
    char all; // '@' or '*' for every element
    int64_t index;
    const char *key; // "0" unless it is an element of an associative array
};

// places.c. Those that return false have reported why.
struct symbol *variable_symbol(struct shell *sh, const char *name, size_t size);
struct symbol *variable_named(struct shell *sh, const char *name);
bool place_resolve_slowly(struct shell *sh, const struct parameter_name *name, struct place *place);
// Whether `text` is NAME or NAME[SUBSCRIPT]. Reports nothing.
bool place_parse_name(struct shell *sh, const char *text, struct parameter_name *name);
bool place_of_text(struct shell *sh, const char *text, struct place *place);
// Outside ${...}, @ and * are keys like any other in an associative array.
void place_take_all_as_key(struct place *place);
// NULL if it is unset. It lasts until a variable changes.
const struct str *place_get(struct shell *sh, const struct place *place);
bool place_set(struct shell *sh, const struct place *place, const char *text, size_t size,
               bool append);
bool place_set_integer(struct shell *sh, const struct place *place, int64_t number);
// The variable to write to, made if need be. NULL if it is read-only.
struct variable *variable_for_writing(struct shell *sh, struct symbol *symbol);
// Stores a value as the variable's attributes ask, with no other check.
bool variable_store(struct shell *sh, struct variable *variable, const struct place *place,
                    const char *text, size_t size, bool append);
void variable_make_array(struct variable *variable, bool associative);
void variable_changed(struct shell *sh, struct symbol *symbol);
const char *variable_get(struct shell *sh, const char *name);
// `name` may have a subscript.
bool variable_set(struct shell *sh, const char *name, const char *text);
// The elements of the indexed array of this name, emptied unless `keep`. NULL after an error.
struct array *variable_fill_array(struct shell *sh, const char *name, bool keep);

static inline struct place place_of_symbol(struct symbol *symbol) {
    return (struct place){.symbol = symbol, .key = "0"};
}

static inline bool place_resolve(struct shell *sh, const struct parameter_name *name,
                                 struct place *place) {
    const struct variable *variable = name->symbol->variable;
    *place = place_of_symbol(name->symbol);
    return (!name->subscript && !(variable && variable->attributes & ATTRIBUTE_NAMEREF)) ||
           place_resolve_slowly(sh, name, place);
}

// The symbol's variable with a computed value brought up to date, or NULL.
static inline struct variable *variable_current(struct shell *sh, const struct symbol *symbol) {
    if (symbol->variable && symbol->variable->computed) {
        variable_compute(sh, symbol->variable);
    }
    return symbol->variable;
}

// The words of NAME=(...), expanded.
struct list_item {
    struct list_item *next;
    const char *key;
    bool append;
    const char *value;
};

// assign.c
struct list_item *list_expand(struct shell *sh, const struct array_item *items, bool associative);
bool list_assign(struct shell *sh, struct symbol *symbol, struct variable *variable,
                 const struct list_item *items, bool append);
bool assignment_run(struct shell *sh, struct assignment *assignment);
// For an assignment before a command.
void assignment_run_temporary(struct shell *sh, struct word *word);

// describe.c
void variable_add_letters(struct str *out, unsigned attributes);
// ([0]="a" [1]="b"), or with `as_pairs` 0 "a" 1 "b".
void variable_add_elements(struct shell *sh, struct str *out, const struct array *array,
                           bool as_pairs);
// As `declare -p` shows it, without the newline.
void variable_describe(struct shell *sh, struct str *out, const char *name,
                       const struct variable *variable);

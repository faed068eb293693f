// Word expansion. Results lie in the scratch pool. After an error the shell is unwinding, and they
// are incomplete.
#pragma once

#include "shell/expansion/wildcard.h"
#include "shell/variables/variables.h"

// What the result is for. The last four give quoted characters a backslash where they need one.
enum expansion_mode {
    EXPAND_FIELDS,
    EXPAND_STRING,
    EXPAND_ARITHMETIC,
    EXPAND_PATTERN,
    EXPAND_REGEX,
    EXPAND_REPLACEMENT
};

// Adds the word's fields: braces, expansions, splitting and file names.
void expand_word(struct shell *sh, struct word *word, struct strings *fields);
struct strings expand_words(struct shell *sh, struct word *first);
// One string, whose data is never NULL. It may be the word's own, and is not to be changed.
struct str expand_string(struct shell *sh, struct word *word, enum word_context context);
struct str expand_parts(struct shell *sh, const struct part *parts, enum expansion_mode mode);
// Expands text as if it stood in double quotes.
const char *expand_text(struct shell *sh, const char *text);
const char *expand_prompt(struct shell *sh, const char *prompt);
unsigned expand_pattern_flags(const struct shell *sh, bool follows_nocasematch);

// The words that the braces in a word's text stand for, still unexpanded.
struct strings brace_expand(struct shell *sh, const char *text);
// Adds the matching paths in order, and returns their number.
size_t paths_expand(struct shell *sh, const char *pattern, struct strings *paths);
// `text` starts with ~. NULL if it names no folder.
const char *tilde_expand(struct shell *sh, const char *text);

enum separator_class { NOT_SEPARATOR, SEPARATOR_SPACE, SEPARATOR_OTHER };

const struct separators *separators_current(struct shell *sh);
enum separator_class separator_multibyte(const struct separators *separators, const char *text,
                                         size_t size, size_t *length);

// The class of the first character of a text that is not empty, and its length.
static inline enum separator_class separator_at(const struct separators *separators,
                                                const char *text, size_t size, size_t *length) {
    *length = 1;
    return separators->multibyte && *text & 0x80
               ? separator_multibyte(separators, text, size, length)
               : separators->classes[(unsigned char)*text];
}

// The rest is shared by the files of this folder.

struct expansion {
    struct shell *shell;
    enum expansion_mode mode;
    struct str text; // the current field
    struct strings *fields;
    bool started;     // the field counts even if it is empty
    bool after_space; // IFS white space ended the last field
    bool has_wildcards;
    bool saw_empty_list;     // "$@" with nothing in it
    struct str quoted_spans; // struct wildcard_span: where `text` is quoted
    int open_brackets;       // in arithmetic
};

// Where text comes from, which decides whether it is split and whether it can be a pattern.
enum origin { FROM_SOURCE, FROM_EXPANSION, FROM_QUOTES };

// A parameter's value, which may point into a variable.
struct value {
    bool is_set;
    char list; // '@' or '*' if `items` holds it
    const char *text;
    size_t size;
    struct strings items;
};

void field_add(struct expansion *x, const char *text, size_t size, enum origin origin);
void field_add_value(struct expansion *x, const struct value *value, bool quoted);
void field_end(struct expansion *x);
// `literal` is the origin of the unquoted text among the parts.
void expand_into(struct expansion *x, const struct part *parts, enum origin literal);
void expand_parameter(struct expansion *x, const struct part *part, bool quoted);

// A parameter once ${!name} and the subscript have been worked out.
struct target {
    const char *name;
    struct place place; // without a symbol for $1, $@ and the like
};

struct value parameter_fetch(struct shell *sh, const struct target *target);
struct value parameter_edit(struct shell *sh, const struct parameter *parameter,
                            const struct target *target);
struct value parameter_slice(struct shell *sh, const struct parameter *parameter,
                             const struct target *target);
struct value parameter_transform(struct shell *sh, const struct part *part,
                                 const struct target *target);

static inline struct value value_of_text(const char *text) {
    return (struct value){
        .is_set = text != NULL, .text = text ? text : "", .size = text ? strlen(text) : 0};
}

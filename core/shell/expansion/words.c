// Expands words part by part.
#include "shell/arithmetic/arithmetic.h"
#include "shell/execution/execution.h"
#include "shell/expansion/expansion.h"

#include <pwd.h>
#include <unistd.h>

const char *tilde_expand(struct shell *sh, const char *text) {
    text++;
    if (same_text(text, "+") || same_text(text, "-")) {
        return variable_get(sh, *text == '+' ? "PWD" : "OLDPWD");
    }
    int64_t number;
    if (integer_from_text(text, &number)) {
        struct strings stack = directory_stack(sh);
        uint64_t index = *text == '-' ? stack.count - 1 + (uint64_t)number : (uint64_t)number;
        return index < stack.count ? stack.items[index] : NULL;
    }
    const char *home = *text ? NULL : variable_get(sh, "HOME");
    const struct passwd *user = home ? NULL : *text ? getpwnam(text) : getpwuid(getuid());
    return user ? user->pw_dir : home;
}

static void expand_arithmetic(struct expansion *x, const struct part *part, enum origin origin) {
    int64_t number;
    if (!arith_evaluate(x->shell, part->expression, &number)) {
        shell_abandon_arithmetic(x->shell);
        return;
    }
    char text[INTEGER_SIZE];
    field_add(x, text, integer_to_text(text, number), origin);
}

static void expand_part(struct expansion *x, const struct part *part, enum origin literal) {
    struct shell *sh = x->shell;
    enum origin origin = literal == FROM_QUOTES ? FROM_QUOTES : FROM_EXPANSION;
    const char *text;
    switch (part->kind) {
    case PART_TEXT: field_add(x, part->text, part->size, literal); break;
    case PART_QUOTED_TEXT:
        field_add(x, part->text, part->size, FROM_QUOTES);
        x->started = true;
        break;
    case PART_DOUBLE_QUOTES:
        x->saw_empty_list = false;
        expand_into(x, part->inner, FROM_QUOTES);
        x->started |= !x->saw_empty_list;
        break;
    case PART_TILDE:
        text = tilde_expand(sh, part->text);
        field_add(x, text ? text : part->text, text ? strlen(text) : part->size,
                  text ? FROM_QUOTES : literal);
        x->started = true;
        break;
    case PART_PARAMETER: expand_parameter(x, part, origin == FROM_QUOTES); break;
    case PART_ARITHMETIC: expand_arithmetic(x, part, origin); break;
    case PART_COMMAND: {
        struct str output = substitute_command(sh, part->text);
        field_add(x, str_text(&output), output.size, origin);
        break;
    }
    case PART_PROCESS_INPUT:
    case PART_PROCESS_OUTPUT:
        text = substitute_process(sh, part->text, part->kind == PART_PROCESS_INPUT);
        field_add(x, text, strlen(text), FROM_QUOTES);
        break;
    case PART_INVALID:
        shell_error(sh, "%s: bad substitution", part->text);
        shell_abandon(sh);
        break;
    }
}

void expand_into(struct expansion *x, const struct part *parts, enum origin literal) {
    if (!shell_has_stack(x->shell)) {
        return;
    }
    for (; parts && !x->shell->unwind; parts = parts->next) {
        expand_part(x, parts, literal);
    }
}

struct str expand_parts(struct shell *sh, const struct part *parts, enum expansion_mode mode) {
    struct expansion x = {.shell = sh, .mode = mode, .text = scratch_str(sh)};
    expand_into(&x, parts, FROM_SOURCE);
    str_reserve(&x.text, 0);
    return x.text;
}

struct str expand_string(struct shell *sh, struct word *word, enum word_context context) {
    word_compile(sh, word, context);
    if (word->constant) {
        return (struct str){.data = (char *)word->constant, .size = strlen(word->constant)};
    }
    return expand_parts(sh, word->parts, EXPAND_STRING);
}

const char *expand_text(struct shell *sh, const char *text) {
    return expand_parts(
               sh,
               parts_compile(sh, &sh->scratch, pool_copy_text(&sh->scratch, text), WORD_IN_QUOTES),
               EXPAND_STRING)
        .data;
}

unsigned expand_pattern_flags(const struct shell *sh, bool follows_nocasematch) {
    return (sh->utf8 ? WILDCARD_UTF8 : 0) | (sh->options[OPTION_EXTGLOB] ? WILDCARD_EXTENDED : 0) |
           (follows_nocasematch && sh->options[OPTION_NOCASEMATCH] ? WILDCARD_IGNORE_CASE : 0);
}

static void add_fields(struct shell *sh, const struct word *word, struct strings *fields) {
    if (word->constant && !word->has_wildcards) {
        strings_add(fields, word->constant);
        return;
    }
    struct expansion x = {.shell = sh,
                          .mode = EXPAND_FIELDS,
                          .text = scratch_str(sh),
                          .fields = fields,
                          .quoted_spans = scratch_str(sh)};
    expand_into(&x, word->parts, FROM_SOURCE);
    field_end(&x);
}

void expand_word(struct shell *sh, struct word *word, struct strings *fields) {
    if (!word->compiled) {
        word_compile(sh, word, WORD_PLAIN);
    }
    if (!word->has_braces || !sh->options[OPTION_BRACEEXPAND]) {
        add_fields(sh, word, fields);
        return;
    }
    struct strings texts = brace_expand(sh, word->text);
    if (texts.count == 1 && same_text(texts.items[0], word->text)) {
        word->has_braces = false;
        add_fields(sh, word, fields);
        return;
    }
    for (size_t i = 0; i < texts.count && !sh->unwind; i++) {
        if (strpbrk(texts.items[i], "$`\\'\"~*?[(")) {
            struct word alternative = word_of_text(&sh->scratch, texts.items[i]);
            word_compile(sh, &alternative, WORD_PLAIN);
            add_fields(sh, &alternative, fields);
        } else if (*texts.items[i]) {
            strings_add(fields, texts.items[i]);
        }
    }
}

struct strings expand_words(struct shell *sh, struct word *first) {
    struct strings fields = scratch_strings(sh);
    for (struct word *word = first; word && !sh->unwind; word = word->next) {
        expand_word(sh, word, &fields);
    }
    return fields;
}

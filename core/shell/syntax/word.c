// Compiles the text of a word into parts.
#include "shell/support/quoting.h"
#include "shell/syntax/tree.h"

struct compiler {
    struct shell *shell;
    struct pool *pool;
    enum word_context context;
    const char *at;
    const char *end;
    bool in_inner_quotes; // between the inner quotes of "${name:-"word"}"
    struct part *first;
    struct part *last;
    struct str literal; // the text of `last`, if that is text
};

static struct part *add_part(struct compiler *c, enum part_kind kind, const char *text,
                             size_t size) {
    struct part *part = POOL_NEW(c->pool, struct part);
    *part = (struct part){
        .kind = kind, .text = size ? pool_copy(c->pool, text, size) : "", .size = size};
    *(c->last ? &c->last->next : &c->first) = part;
    return c->last = part;
}

static void add_text(struct compiler *c, enum part_kind kind, const char *text, size_t size) {
    if (!c->last || c->last->kind != kind) {
        add_part(c, kind, "", 0);
        c->literal = (struct str){.pool = c->pool};
    }
    str_add(&c->literal, text, size);
    c->last->text = c->literal.data;
    c->last->size = c->literal.size;
}

static bool is_unquoted(const struct compiler *c) {
    return c->context <= WORD_VALUE;
}

static void take_literal(struct compiler *c, size_t size) {
    add_text(c, is_unquoted(c) || c->context == WORD_ARITHMETIC ? PART_TEXT : PART_QUOTED_TEXT,
             c->at, size);
    c->at += size;
}

// Passes over the construct that starts here and returns its length. If it never ends, the rest
// of the word is invalid and this returns 0.
static size_t take_extent(struct compiler *c) {
    size_t size =
        syntax_extent(c->shell, c->at, c->end - c->at, !is_unquoted(c) && c->at[1] != '\'');
    if (size == 0) {
        add_part(c, PART_INVALID, c->at, c->end - c->at);
    }
    c->at = size ? c->at + size : c->end;
    return size;
}

static void compile_backslash(struct compiler *c) {
    static const char *const ESCAPABLE[] = {[WORD_IN_QUOTES] = "$`\"\\",
                                            [WORD_QUOTED_OPERAND] = "$`\"\\}",
                                            [WORD_HERE_DOCUMENT] = "$`\\",
                                            [WORD_ARITHMETIC] = "$`\"\\"};
    char next = c->at[1];
    if (next == '\n') {
        c->at += 2;
    } else if (!next) {
        add_text(c, PART_QUOTED_TEXT, c->at++, 1);
    } else if (is_unquoted(c) || c->in_inner_quotes || is_one_of(next, ESCAPABLE[c->context])) {
        add_text(c, PART_QUOTED_TEXT, c->at + 1, 1);
        c->at += 2;
    } else {
        take_literal(c, 2);
    }
}

static void compile_single_quotes(struct compiler *c) {
    const char *close = strchrnul(c->at + 1, '\'');
    add_text(c, PART_QUOTED_TEXT, c->at + 1, close - c->at - 1);
    c->at = *close ? close + 1 : close;
}

static void compile_double_quotes(struct compiler *c) {
    const char *start = c->at;
    size_t size = syntax_extent(c->shell, start, c->end - start, false);
    c->at = size ? start + size : c->end;
    const char *text =
        pool_copy(c->pool, start + 1, size ? size - 2 : (size_t)(c->end - start - 1));
    struct part *inner = parts_compile(c->shell, c->pool, text, WORD_IN_QUOTES);
    if (!inner) {
        add_text(c, PART_QUOTED_TEXT, "", 0);
    } else if (inner->kind == PART_QUOTED_TEXT && !inner->next) {
        add_text(c, PART_QUOTED_TEXT, inner->text, inner->size);
    } else {
        add_part(c, PART_DOUBLE_QUOTES, "", 0)->inner = inner;
    }
}

static void compile_backquotes(struct compiler *c) {
    const char *start = c->at;
    if (!take_extent(c)) {
        return;
    }
    struct str command = {.pool = c->pool};
    for (const char *at = start + 1; at < c->at - 1; at++) {
        at +=
            *at == '\\' && (is_one_of(at[1], "$`\\") ||
                            (at[1] == '"' && (c->context == WORD_IN_QUOTES || c->in_inner_quotes)));
        str_add_char(&command, *at);
    }
    add_part(c, PART_COMMAND, command.data, command.size);
}

static void add_arithmetic(struct compiler *c, const char *text, size_t size) {
    struct part *part = add_part(c, PART_ARITHMETIC, text, size);
    part->expression = POOL_NEW(c->pool, struct expression);
    *part->expression = (struct expression){.text = part->text, .pool = c->pool};
}

static void add_parameter(struct compiler *c, const char *start, const char *text, size_t size) {
    struct part *part = add_part(c, PART_PARAMETER, start, c->at - start);
    part->parameter =
        parameter_compile(c->shell, c->pool, pool_copy(c->pool, text, size), c->context);
    if (!part->parameter) {
        part->kind = PART_INVALID;
    }
}

static void compile_enclosed(struct compiler *c) {
    const char *start = c->at;
    size_t size = take_extent(c);
    if (size == 0) {
        return;
    }
    const char *inside = start + 2;
    size -= 3;
    if (*start != '$') {
        add_part(c, *start == '<' ? PART_PROCESS_INPUT : PART_PROCESS_OUTPUT, inside, size);
    } else if (start[1] == '{') {
        add_parameter(c, start, inside, size);
    } else if (start[1] == '[') {
        add_arithmetic(c, inside, size);
    } else if (start[1] == '\'') {
        struct str decoded = {.pool = c->pool};
        escape_decode_all(&decoded, pool_copy(c->pool, inside, size), ESCAPES_ANSI_C,
                          c->shell->utf8);
        add_text(c, PART_QUOTED_TEXT, str_text(&decoded), strlen(str_text(&decoded)));
    } else if (*inside == '(' && syntax_extent(c->shell, inside, size, false) == size) {
        add_arithmetic(c, inside + 1, size - 2);
    } else {
        size_t blanks = strspn(inside, " \t\n");
        add_part(c, PART_COMMAND, inside + blanks, size - blanks);
    }
}

static void compile_dollar(struct compiler *c) {
    const char *start = c->at;
    bool has_quotes = is_unquoted(c) || c->context == WORD_ARITHMETIC ||
                      (c->context == WORD_QUOTED_OPERAND && !c->in_inner_quotes);
    size_t size = is_one_of(start[1], "0123456789@*#?-$!") ? 1 : name_length(start + 1);
    if (size > 0) {
        c->at += size + 1;
        add_parameter(c, start, start + 1, size);
    } else if (is_one_of(start[1], "({[") ||
               (start[1] == '\'' && has_quotes && c->context != WORD_ARITHMETIC)) {
        compile_enclosed(c);
    } else if (is_one_of(start[1], "\"'") && has_quotes) {
        c->at++;
    } else {
        take_literal(c, 1);
    }
}

static void compile_tilde(struct compiler *c) {
    if (*c->at != '~') {
        return;
    }
    size_t size = strcspn(c->at, "/:\\'\"$`");
    if (is_one_of(c->at[size], "\\'\"$`")) {
        return;
    }
    add_part(c, PART_TILDE, c->at, size);
    c->at += size;
}

static void compile_next(struct compiler *c) {
    char first = *c->at;
    if (first == '\\') {
        compile_backslash(c);
    } else if (first == '$') {
        compile_dollar(c);
    } else if (first == '`' && c->at[1]) {
        compile_backquotes(c);
    } else if (first == '\'' && is_unquoted(c)) {
        compile_single_quotes(c);
    } else if (first == '"' && is_unquoted(c)) {
        compile_double_quotes(c);
    } else if (first == '"' &&
               (c->context == WORD_QUOTED_OPERAND || c->context == WORD_ARITHMETIC)) {
        c->in_inner_quotes = !c->in_inner_quotes;
        c->at++;
    } else if ((first == '<' || first == '>') && c->at[1] == '(' && is_unquoted(c) &&
               c->context != WORD_KEY) {
        compile_enclosed(c);
    } else if (first == ':' && c->context == WORD_VALUE) {
        take_literal(c, 1);
        compile_tilde(c);
    } else {
        take_literal(c, 1 + strcspn(c->at + 1, "\\$`'\"<>:"));
    }
}

// `value_at` is where the value starts in an argument that looks like an assignment, or 0.
static struct part *compile(struct shell *sh, struct pool *pool, const char *text,
                            enum word_context context, size_t value_at) {
    struct compiler c = {
        .shell = sh, .pool = pool, .context = context, .at = text, .end = text + strlen(text)};
    if (!shell_has_stack(sh)) {
        return NULL;
    }
    if (value_at) {
        take_literal(&c, value_at);
    }
    if (context == WORD_PLAIN || context == WORD_VALUE) {
        compile_tilde(&c);
    }
    while (c.at < c.end) {
        compile_next(&c);
    }
    return c.first;
}

struct part *parts_compile(struct shell *sh, struct pool *pool, const char *text,
                           enum word_context context) {
    return compile(sh, pool, text, context, 0);
}

static bool has_wildcards(const char *text) {
    const char *bracket = strchr(text, '[');
    return strpbrk(text, "*?(") || (bracket && strchr(bracket, ']'));
}

static void find_constant(struct word *word) {
    const struct part *part = word->parts;
    if (part && !part->next) {
        word->constant = part->kind <= PART_QUOTED_TEXT ? part->text : NULL;
        word->has_wildcards = part->kind == PART_TEXT && has_wildcards(part->text);
        return;
    }
    struct str constant = {.pool = word->pool};
    for (; part; part = part->next) {
        if (part->kind > PART_QUOTED_TEXT) {
            return;
        }
        word->has_wildcards |= part->kind == PART_TEXT && strpbrk(part->text, "*?([");
        str_add(&constant, part->text, part->size);
    }
    word->constant = str_text(&constant);
}

void word_compile(struct shell *sh, struct word *word, enum word_context context) {
    if (word->compiled) {
        return;
    }
    size_t name =
        word->is_assignment && !sh->options[OPTION_POSIX] ? strcspn(word->text, "=$`\\'\"") : 0;
    bool has_value = name > 0 && word->text[name] == '=';
    word->parts = compile(sh, word->pool, word->text, has_value ? WORD_VALUE : context,
                          has_value ? name + 1 : 0);
    for (const struct part *part = word->parts; part; part = part->next) {
        word->has_braces |=
            part->kind <= PART_TILDE && part->kind != PART_QUOTED_TEXT && strchr(part->text, '{');
    }
    find_constant(word);
    word->compiled = !sh->unwind;
}

struct word word_of_text(struct pool *pool, const char *text) {
    return (struct word){.text = text, .size = strlen(text), .pool = pool};
}

struct subscript *subscript_of_text(struct pool *pool, const char *text) {
    struct subscript *subscript = pool_take(pool, sizeof *subscript);
    *subscript = (struct subscript){word_of_text(pool, text), {.text = text, .pool = pool}};
    return subscript;
}

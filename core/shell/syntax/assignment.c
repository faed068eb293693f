// Compiles NAME=VALUE and NAME=(WORD...).
#include "shell/syntax/parser.h"

// The offset of the = or += that follows `size` bytes and perhaps a subscript, or 0.
static size_t find_equals(struct shell *sh, const char *text, size_t size, size_t at) {
    if (text[at] == '[') {
        at += syntax_extent(sh, text + at, size - at, false);
    }
    at += at > 0 && text[at] == '+';
    return text[at] == '=' ? at : 0;
}

size_t assignment_equals_at(struct shell *sh, const char *text, size_t size) {
    size_t name = name_length(text);
    return name ? find_equals(sh, text, size, name) : 0;
}

static struct array_item *compile_item(struct shell *sh, struct pool *pool, struct word *word) {
    struct array_item *item = POOL_NEW(pool, struct array_item);
    item->word = word;
    word->is_assignment = false;
    size_t equals = *word->text == '[' ? find_equals(sh, word->text, word->size, 0) : 0;
    if (equals) {
        item->append = word->text[equals - 1] == '+';
        item->subscript =
            subscript_of_text(pool, pool_copy(pool, word->text + 1, equals - item->append - 2));
        item->value = word_of_text(pool, word->text + equals + 1);
    }
    return item;
}

static bool compile_items(struct shell *sh, struct pool *pool, const char *text,
                          struct array_item **items, bool quiet) {
    struct parser p;
    parser_open(&p, sh, text + 1, strlen(text + 1), sh->line);
    p.pool = pool;
    p.quiet = quiet;
    *items = NULL;
    for (struct word *word = parse_array_words(&p); word; word = word->next) {
        *items = compile_item(sh, pool, word);
        items = &(*items)->next;
    }
    if (p.at < p.size) {
        parser_fail(&p, "syntax error near unexpected token `)'");
    }
    parser_close(&p);
    return !p.failed;
}

bool array_items_compile(struct shell *sh, struct pool *pool, const char *text,
                         struct array_item **items) {
    return compile_items(sh, pool, text, items, false);
}

struct assignment *assignment_of_word(struct shell *sh, struct word *word) {
    if (word->assignment) {
        return word->assignment;
    }
    struct assignment *assignment = word->assignment = POOL_NEW(word->pool, struct assignment);
    const char *rest =
        word->text + parameter_name_compile(sh, word->pool, word->text, &assignment->name);
    assignment->append = *rest == '+';
    rest = strchrnul(rest, '=');
    rest += *rest == '=';
    assignment->value = word_of_text(word->pool, rest);
    assignment->is_list =
        *rest == '(' && compile_items(sh, word->pool, rest, &assignment->items, true);
    return assignment;
}

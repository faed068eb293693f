// The parser's input: bytes, line numbers, the text of aliases, and errors.
#include "base/file.h"
#include "base/memory.h"
#include "shell/syntax/parser.h"
#include "shell/variables/variables.h"

#include <stdlib.h>
#include <unistd.h>

struct syntax_tree *syntax_tree_new(void) {
    struct syntax_tree *tree = memory_zeroed(sizeof *tree);
    tree->references = 1;
    return tree;
}

void syntax_tree_release(struct syntax_tree *tree) {
    if (--tree->references == 0) {
        pool_free(&tree->pool);
        free(tree);
    }
}

void parser_open(struct parser *p, struct shell *sh, const char *text, size_t size, int line) {
    *p = (struct parser){.shell = sh,
                         .text = text,
                         .size = size,
                         .line = line,
                         .pool = &sh->scratch,
                         .failure_status = STATUS_USAGE};
}

void parser_drop_nuls(struct parser *p) {
    if (memchr(p->text, '\0', p->size)) {
        str_add(&p->owned, p->text, p->size);
        str_drop_nuls(&p->owned);
        p->text = p->owned.data;
        p->size = p->owned.size;
    }
}

void parser_close(struct parser *p) {
    source_leave_aliases(p, SIZE_MAX);
    str_free(&p->owned);
    str_free(&p->continuations);
}

int source_byte(struct parser *p, size_t ahead) {
    while (p->at + ahead >= p->size) {
        if (p->failed || !p->read_line) {
            return END_OF_INPUT;
        }
        if (!p->read_line(p, &p->owned)) {
            p->read_line = NULL;
        }
        p->text = str_text(&p->owned);
        p->size = p->owned.size;
    }
    return (unsigned char)p->text[p->at + ahead];
}

int source_peek_slowly(struct parser *p) {
    while (source_byte(p, 0) == '\\' && source_byte(p, 1) == '\n') {
        str_add(&p->continuations, (const char *)&p->at, sizeof p->at);
        p->at += 2;
    }
    return source_byte(p, 0);
}

int source_line(struct parser *p) {
    for (; p->counted < p->at; p->counted++) {
        p->line += p->text[p->counted] == '\n';
    }
    return p->line;
}

static size_t continuation_at(const struct parser *p, size_t index) {
    size_t offset;
    memcpy(&offset, p->continuations.data + index * sizeof offset, sizeof offset);
    return offset;
}

// Copies what was read between two offsets, without its backslash-newlines.
const char *source_take(struct parser *p, size_t start, size_t end, size_t *size) {
    size_t count = p->continuations.size / sizeof(size_t);
    size_t first = count;
    while (first > 0 && continuation_at(p, first - 1) >= start) {
        first--;
    }
    char *copy = pool_take(p->pool, end - start + 1);
    char *next = copy;
    for (; first < count && continuation_at(p, first) < end; first++) {
        size_t offset = continuation_at(p, first);
        next = mempcpy(next, p->text + start, offset - start);
        start = offset + 2;
    }
    next = mempcpy(next, p->text + start, end - start);
    *next = '\0';
    *size = next - copy;
    return copy;
}

// Makes sure of `room` bytes before the position, which may be overwritten.
static void make_room_behind(struct parser *p, size_t room) {
    if (p->text == p->owned.data && p->at >= room) {
        return;
    }
    size_t shift = room * 2;
    struct str moved = {0};
    str_add_repeated(&moved, ' ', shift);
    str_add(&moved, p->text, p->size);
    str_free(&p->owned);
    p->owned = moved;
    p->text = moved.data;
    p->size = moved.size;
    p->at += shift;
    p->counted += shift;
    p->echoed += shift;
    for (struct open_alias *alias = p->aliases; alias; alias = alias->outer) {
        alias->end += shift;
    }
}

// If `name` is an alias, writes its text over what has been read, so that it is read next.
bool source_insert_alias(struct parser *p, const char *name) {
    enum { MOST_ALIASES = 1000 * 1000 };
    struct symbol *symbol = symbol_find(p->shell, name);
    if (!symbol || !symbol->alias) {
        return false;
    }
    for (const struct open_alias *alias = p->aliases; alias; alias = alias->outer) {
        if (alias->symbol == symbol) {
            return false;
        }
    }
    if (++p->rescans > MOST_ALIASES) {
        parser_fail(p, "too many alias expansions in one command");
        return false;
    }
    size_t size = strlen(symbol->alias);
    source_line(p);
    make_room_behind(p, size + 1);
    struct open_alias *alias = memory_zeroed(sizeof *alias);
    *alias = (struct open_alias){p->aliases, symbol, p->at,
                                 size && is_one_of(symbol->alias[size - 1], " \t")};
    p->aliases = alias;
    // A blank keeps a last word that is a number from becoming part of a redirection.
    if (size > 0 && is_digit(symbol->alias[size - 1]) && is_one_of(p->text[p->at], "<>")) {
        p->owned.data[--p->at] = ' ';
    }
    p->at -= size;
    memcpy(p->owned.data + p->at, symbol->alias, size);
    p->continuations.size = 0;
    return true;
}

// Closes the aliases that end by `offset`. True if one asks for the next word to be expanded too.
bool source_leave_aliases(struct parser *p, size_t offset) {
    bool ends_in_blank = false;
    while (p->aliases && p->aliases->end <= offset) {
        struct open_alias *alias = p->aliases;
        ends_in_blank = alias->ends_in_blank;
        p->aliases = alias->outer;
        free(alias);
    }
    return ends_in_blank;
}

static void report(struct parser *p, int line, const char *message) {
    struct shell *sh = p->shell;
    struct str text = {0};
    str_format(&text, "%s: ", shell_source_name(sh));
    if (p->label) {
        str_format(&text, "%s: ", p->label);
    }
    if (!sh->interactive) {
        str_format(&text, "line %d: ", line);
    }
    str_format(&text, "%s\n", message);
    file_write_all(STDERR_FILENO, text.data, text.size);
    str_free(&text);
}

void parser_fail(struct parser *p, const char *format, ...) {
    if (!p->failed && !p->quiet) {
        struct str message = {0};
        va_list arguments;
        va_start(arguments, format);
        str_format_list(&message, format, arguments);
        va_end(arguments);
        report(p, source_line(p) - (p->has_token && p->token.kind == TOKEN_NEWLINE), message.data);
        str_free(&message);
    }
    p->failed_at_end |=
        !p->failed && p->at >= p->size && (!p->has_token || p->token.kind == TOKEN_END);
    if (!p->failed && p->substitution_depth && !p->failed_at_end && p->is_main_input &&
        p->shell->command_text) {
        p->failure_status = STATUS_NOT_FOUND;
    }
    p->failed = true;
    p->at = p->size;
    p->has_token = false;
}

void parser_unexpected(struct parser *p) {
    const struct token *token = token_peek(p, LEX_ARGUMENT);
    if (p->failed) {
        return;
    }
    if (token->kind == TOKEN_END) {
        parser_fail(p, "%s",
                    p->substitution_depth ? "unexpected EOF while looking for matching `)'"
                                          : "syntax error: unexpected end of file");
        return;
    }
    size_t start = p->at - 1;
    size_t end = start;
    while (start > 0 && p->text[start - 1] != '\n') {
        start--;
    }
    while (end < p->size && p->text[end] != '\n') {
        end++;
    }
    int line = source_line(p) - (token->kind == TOKEN_NEWLINE);
    parser_fail(p, "syntax error near unexpected token `%s'", token->text);
    if (!p->quiet && !p->shell->interactive) {
        report(p, line, scratch_format(p->shell, "`%.*s'", (int)(end - start), p->text + start));
    }
}

// If true, the caller lowers `depth` again when it is done.
bool parser_descend(struct parser *p) {
    bool has_stack = shell_has_stack(p->shell);
    if (p->depth >= LIMIT_SYNTAX_DEPTH || !has_stack) {
        p->quiet |= !has_stack;
        parser_fail(p, "syntax error: nested more than %d levels deep", p->depth);
        return false;
    }
    p->depth++;
    return true;
}

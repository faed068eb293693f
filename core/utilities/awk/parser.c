#include "utilities/awk/parser.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

enum { MOST_NESTING = 1000, MOST_QUOTED = 40 };

void awk_parser_fail(struct parser *parser, const char *format, ...) {
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error_set(parser->error, 0, "line %d: %s", parser->lexer.line, message);
    longjmp(parser->failure, 1);
}

void awk_parser_unexpected(struct parser *parser) {
    const struct lexer *lexer = &parser->lexer;
    int size =
        lexer->at - lexer->start > MOST_QUOTED ? MOST_QUOTED : (int)(lexer->at - lexer->start);
    if (lexer->token == TOKEN_END || lexer->token == '\n') {
        awk_parser_fail(parser, "syntax error: unexpected newline or end of string");
    }
    if (lexer->token == TOKEN_INVALID && *lexer->start == '"') {
        awk_parser_fail(parser, "unterminated string");
    }
    if (lexer->token == TOKEN_INVALID || lexer->token == '@') {
        awk_parser_fail(parser, "`%.*s' is not supported", size, lexer->start);
    }
    awk_parser_fail(parser, "syntax error at `%.*s'", size, lexer->start);
}

bool awk_parser_accept(struct parser *parser, int token) {
    if (parser->lexer.token != token) {
        return false;
    }
    awk_lexer_advance(&parser->lexer);
    return true;
}

void awk_parser_expect(struct parser *parser, int token) {
    if (!awk_parser_accept(parser, token)) {
        awk_parser_unexpected(parser);
    }
}

void awk_parser_skip_newlines(struct parser *parser) {
    while (awk_parser_accept(parser, '\n')) {
    }
}

static void check_nesting(struct parser *parser, int nesting) {
    if (nesting > MOST_NESTING) {
        awk_parser_fail(parser, "the program is nested more than %d deep", MOST_NESTING);
    }
}

void awk_parser_descend(struct parser *parser) {
    check_nesting(parser, ++parser->depth);
}

static int tallest(const struct node *list, int height) {
    for (; list; list = list->next) {
        height = MAX(list->height, height);
    }
    return height;
}

// A chain such as a+b+c is read without recursion, but is not run so.
struct node *awk_parser_node(struct parser *parser, enum node_kind kind, struct node *first,
                             struct node *second) {
    struct node *node = awk_program_allocate(parser->program, sizeof *node);
    node->kind = kind;
    node->line = parser->lexer.line;
    node->height = 1 + tallest(first, tallest(second, 0));
    node->first = first;
    node->second = second;
    check_nesting(parser, node->height);
    return node;
}

struct string *awk_parser_take_name(struct parser *parser) {
    struct lexer *lexer = &parser->lexer;
    if (lexer->token != TOKEN_NAME && lexer->token != TOKEN_CALL) {
        awk_parser_unexpected(parser);
    }
    struct string *name = awk_string_new(lexer->start, (size_t)(lexer->at - lexer->start));
    awk_lexer_advance(lexer);
    return awk_program_keep_string(parser->program, name);
}

struct function *awk_parser_take_function(struct parser *parser) {
    struct program *program = parser->program;
    struct string *name = awk_parser_take_name(parser);
    struct function *function = awk_program_function(program, name->data, name->size);
    if (!function) {
        function = awk_program_allocate(program, sizeof *function);
        function->name = name;
        awk_array_set(program->functions, awk_key(name->data, name->size),
                      (struct value){VALUE_HANDLE, .handle = function});
    }
    return function;
}

struct node *awk_parser_as_array(struct parser *parser, struct node *node) {
    if (!has_slot(node)) {
        awk_parser_fail(parser, "syntax error: an array is needed here");
    }
    if (node->kind == NODE_LOCAL) {
        parser->function->parameters[node->local].is_array = true;
    }
    return node;
}

struct node *awk_parser_as_single(struct parser *parser, struct node *node) {
    if (node->kind != NODE_GROUP) {
        return node;
    }
    if (node->first->next) {
        awk_parser_unexpected(parser);
    }
    return node->first;
}

struct node *awk_parser_as_target(struct parser *parser, struct node *node) {
    if (!is_assignable(node)) {
        awk_parser_fail(parser, "syntax error: only a variable, element or field can be changed");
    }
    parser->effects++;
    return node;
}

struct node *awk_parser_step(struct parser *parser, enum node_kind kind, struct node *target,
                             int token) {
    struct node *one = awk_parser_node(parser, NODE_NUMBER, NULL, NULL);
    one->number = 1;
    struct node *step = awk_parser_node(parser, kind, awk_parser_as_target(parser, target), one);
    step->operation = token == TOKEN_INCREMENT ? NODE_ADD : NODE_SUBTRACT;
    return step;
}

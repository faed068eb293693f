#include "utilities/awk/parser.h"

#include "regex/regex.h"
#include "utilities/awk/builtins.h"

#include <string.h>

static struct node *leaf(struct parser *parser, enum node_kind kind) {
    return awk_parser_node(parser, kind, NULL, NULL);
}

// Reads a list that may be empty, and the bracket after it.
static struct node *parse_enclosed(struct parser *parser, int closer, bool may_be_empty) {
    bool was_in_print = parser->is_in_print;
    parser->is_in_print = false;
    struct node *list =
        may_be_empty && parser->lexer.token == closer ? NULL : awk_parse_list(parser);
    parser->is_in_print = was_in_print;
    awk_parser_expect(parser, closer);
    return list;
}

static struct node *parse_arguments(struct parser *parser) {
    awk_parser_expect(parser, '(');
    return parse_enclosed(parser, ')', true);
}

static void bind(struct parser *parser, struct node *node) {
    const struct function *function = parser->function;
    for (size_t i = 0; function && i < function->parameter_count; i++) {
        if (strcmp(function->parameters[i].name->data, node->string->data) == 0) {
            node->local = i;
            return;
        }
    }
    awk_program_bind(parser->program, node);
}

static struct node *parse_variable(struct parser *parser) {
    struct node *node = leaf(parser, NODE_LOCAL);
    node->string = awk_parser_take_name(parser);
    bind(parser, node);
    while (awk_parser_accept(parser, '[')) {
        struct node *array = awk_parser_as_array(parser, node);
        node = awk_parser_node(parser, NODE_ELEMENT, array, parse_enclosed(parser, ']', false));
        node->string = array->string;
    }
    return node;
}

static struct node *parse_call(struct parser *parser) {
    struct function *function = awk_parser_take_function(parser);
    struct node *call = awk_parser_node(parser, NODE_CALL, parse_arguments(parser), NULL);
    call->function = function;
    struct call_site *site = awk_program_allocate(parser->program, sizeof *site);
    *site = (struct call_site){call, parser->function, parser->calls};
    parser->calls = site;
    parser->effects++;
    return call;
}

static struct node *parse_builtin(struct parser *parser) {
    const struct builtin *builtin = parser->lexer.builtin;
    awk_lexer_advance(&parser->lexer);
    bool is_bare = parser->lexer.token != '(' && strcmp(builtin->name, "length") == 0;
    struct node *arguments = is_bare ? NULL : parse_arguments(parser);
    size_t count = 0;
    for (struct node *argument = arguments; argument; argument = argument->next, count++) {
        int use = count < strlen(builtin->arguments) ? builtin->arguments[count] : '.';
        if (use == 'a') {
            parser->effects++;
            awk_parser_as_array(parser, argument);
        } else if (use == 't' && argument->kind != NODE_STRING && argument->kind != NODE_NUMBER) {
            awk_parser_as_target(parser, argument);
        }
    }
    if (count < builtin->least ||
        (count > strlen(builtin->arguments) && !strchr(builtin->arguments, '*'))) {
        awk_parser_fail(parser, "%zu is invalid as number of arguments for %s", count,
                        builtin->name);
    }
    struct node *call = awk_parser_node(parser, NODE_BUILTIN, arguments, NULL);
    call->builtin = builtin;
    return call;
}

static struct node *parse_regex(struct parser *parser) {
    struct lexer *lexer = &parser->lexer;
    if (!awk_lexer_take_regex(lexer)) {
        awk_parser_fail(parser, "unterminated regexp");
    }
    struct program *program = parser->program;
    struct node *node = leaf(parser, NODE_REGEX);
    struct string *source =
        awk_string_new(lexer->start + 1, (size_t)(lexer->at - lexer->start - 2));
    node->string = awk_program_keep_string(program, source);
    struct error error;
    struct regex_options options = {.syntax = REGEX_AWK, .utf8 = program->utf8};
    node->regex =
        awk_program_keep_regex(program, regex_compile(source->data, source->size, options, &error));
    if (!node->regex) {
        awk_parser_fail(parser, "%s: /%s/", error.what, source->data);
    }
    awk_lexer_advance(lexer);
    return node;
}

static struct node *parse_constant(struct parser *parser) {
    struct lexer *lexer = &parser->lexer;
    struct node *node = leaf(parser, lexer->token == TOKEN_NUMBER ? NODE_NUMBER : NODE_STRING);
    if (node->kind == NODE_NUMBER) {
        node->number = lexer->number;
    } else {
        struct string *string =
            awk_unescape(lexer->start + 1, (size_t)(lexer->at - lexer->start - 2));
        node->string = awk_program_keep_string(parser->program, string);
    }
    awk_lexer_advance(lexer);
    return node;
}

static struct node *parse_field_number(struct parser *parser) {
    int token = parser->lexer.token;
    if (token != '-' && token != '+' && token != '!') {
        return awk_parser_as_single(parser, awk_parse_primary(parser));
    }
    awk_lexer_advance(&parser->lexer);
    enum node_kind kind = token == '-' ? NODE_NEGATE : token == '+' ? NODE_PLUS : NODE_NOT;
    return awk_parser_node(parser, kind, awk_parser_as_single(parser, awk_parse_primary(parser)),
                           NULL);
}

struct node *awk_parse_getline(struct parser *parser, struct node *command) {
    awk_parser_expect(parser, TOKEN_GETLINE);
    bool has_target = parser->lexer.token == TOKEN_NAME || parser->lexer.token == '$';
    struct node *target =
        has_target ? awk_parser_as_target(parser, awk_parse_primary(parser)) : NULL;
    struct node *file = !command && awk_parser_accept(parser, '<') ? awk_parse_sum(parser) : NULL;
    struct node *node = awk_parser_node(parser, NODE_GETLINE, target, command ? command : file);
    node->redirection = command ? REDIRECT_FROM_COMMAND : file ? REDIRECT_READ : REDIRECT_NONE;
    if (!node->second &&
        (parser->section == SECTION_BEGINFILE || parser->section == SECTION_ENDFILE)) {
        awk_parser_fail(parser, "getline needs a file or a command in BEGINFILE and ENDFILE");
    }
    parser->effects++;
    return node;
}

static struct node *parse_primary(struct parser *parser) {
    int token = parser->lexer.token;
    switch (token) {
    case TOKEN_NUMBER:
    case TOKEN_STRING: return parse_constant(parser);
    case '/':
    case TOKEN_DIVIDE_ASSIGN: return parse_regex(parser);
    case TOKEN_NAME: return parse_variable(parser);
    case TOKEN_CALL: return parse_call(parser);
    case TOKEN_BUILTIN: return parse_builtin(parser);
    case TOKEN_GETLINE: return awk_parse_getline(parser, NULL);
    case '$':
        awk_lexer_advance(&parser->lexer);
        return awk_parser_node(parser, NODE_FIELD, parse_field_number(parser), NULL);
    case '(':
        awk_lexer_advance(&parser->lexer);
        return awk_parser_node(parser, NODE_GROUP, parse_enclosed(parser, ')', false), NULL);
    case TOKEN_INCREMENT:
    case TOKEN_DECREMENT:
        awk_lexer_advance(&parser->lexer);
        return awk_parser_step(parser, NODE_UPDATE, awk_parse_primary(parser), token);
    default: awk_parser_unexpected(parser);
    }
}

struct node *awk_parse_primary(struct parser *parser) {
    awk_parser_descend(parser);
    struct node *node = parse_primary(parser);
    parser->depth--;
    return node;
}

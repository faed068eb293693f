#include "utilities/awk/parser.h"

static struct node *parse_statement(struct parser *parser);

static bool is_at_statement_end(const struct parser *parser) {
    int token = parser->lexer.token;
    return token == ';' || token == '\n' || token == '}' || token == TOKEN_END;
}

// Statements are bounded by `depth` alone, and have their parts set after they are made, so that
// they get the line on which they start.
static struct node *take_keyword(struct parser *parser, enum node_kind kind) {
    struct node *node = awk_parser_node(parser, kind, NULL, NULL);
    awk_lexer_advance(&parser->lexer);
    return node;
}

static struct node *parse_condition(struct parser *parser) {
    awk_parser_expect(parser, '(');
    struct node *condition = awk_parse_expression(parser);
    awk_parser_expect(parser, ')');
    return condition;
}

static struct node *parse_loop_body(struct parser *parser) {
    parser->loops++;
    struct node *body = parse_statement(parser);
    parser->loops--;
    return body;
}

static struct node *parse_print(struct parser *parser, enum node_kind kind) {
    struct node *node = take_keyword(parser, kind);
    int token = parser->lexer.token;
    parser->is_in_print = true;
    if (kind == NODE_PRINTF || !(is_at_statement_end(parser) || token == '>' || token == '|' ||
                                 token == TOKEN_APPEND || token == ')')) {
        node->first = awk_parse_list(parser);
    }
    node->redirection = awk_parser_accept(parser, '>')            ? REDIRECT_WRITE
                        : awk_parser_accept(parser, TOKEN_APPEND) ? REDIRECT_APPEND
                        : awk_parser_accept(parser, '|')          ? REDIRECT_TO_COMMAND
                                                                  : REDIRECT_NONE;
    node->second = node->redirection == REDIRECT_NONE ? NULL : awk_parse_expression(parser);
    parser->is_in_print = false;
    return node;
}

static struct node *parse_delete(struct parser *parser) {
    struct node *node = take_keyword(parser, NODE_DELETE);
    struct node *target =
        awk_parser_as_array(parser, awk_parser_as_single(parser, awk_parse_primary(parser)));
    node->first = target->kind == NODE_ELEMENT ? target->first : target;
    node->second = target->second;
    return node;
}

static struct node *parse_simple(struct parser *parser) {
    switch (parser->lexer.token) {
    case TOKEN_PRINT: return parse_print(parser, NODE_PRINT);
    case TOKEN_PRINTF: return parse_print(parser, NODE_PRINTF);
    case TOKEN_DELETE: return parse_delete(parser);
    default: return awk_parse_expression(parser);
    }
}

static struct node *parse_if(struct parser *parser) {
    struct node *node = take_keyword(parser, NODE_IF);
    node->first = parse_condition(parser);
    node->second = parse_statement(parser);
    awk_parser_skip_newlines(parser);
    if (awk_parser_accept(parser, TOKEN_ELSE)) {
        node->third = parse_statement(parser);
    }
    return node;
}

static struct node *parse_while(struct parser *parser) {
    struct node *node = take_keyword(parser, NODE_WHILE);
    node->first = parse_condition(parser);
    node->second = parse_loop_body(parser);
    return node;
}

static struct node *parse_do(struct parser *parser) {
    struct node *node = take_keyword(parser, NODE_DO);
    node->second = parse_loop_body(parser);
    awk_parser_skip_newlines(parser);
    awk_parser_expect(parser, TOKEN_WHILE);
    node->first = parse_condition(parser);
    return node;
}

static struct node *parse_for(struct parser *parser) {
    struct node *loop = take_keyword(parser, NODE_WHILE);
    awk_parser_expect(parser, '(');
    struct node *start = parser->lexer.token == ';' ? NULL : parse_simple(parser);
    if (start && start->kind == NODE_IN && list_length(start->second) == 1 &&
        awk_parser_accept(parser, ')')) {
        loop->kind = NODE_FOR_IN;
        loop->first = awk_parser_as_target(parser, start->second);
        loop->third = start->first;
        loop->second = parse_loop_body(parser);
        return loop;
    }
    awk_parser_expect(parser, ';');
    awk_parser_skip_newlines(parser);
    loop->first = parser->lexer.token == ';' ? NULL : awk_parse_expression(parser);
    awk_parser_expect(parser, ';');
    awk_parser_skip_newlines(parser);
    loop->third = parser->lexer.token == ')' ? NULL : parse_simple(parser);
    awk_parser_expect(parser, ')');
    loop->second = parse_loop_body(parser);
    if (!start) {
        return loop;
    }
    start->next = loop;
    return awk_parser_node(parser, NODE_BLOCK, start, NULL);
}

static struct node *parse_statements(struct parser *parser) {
    struct node *first = NULL;
    for (struct node **link = &first;;) {
        int token = parser->lexer.token;
        if (token == '}' || token == TOKEN_CASE || token == TOKEN_DEFAULT) {
            return first;
        }
        if (!awk_parser_accept(parser, '\n') && !awk_parser_accept(parser, ';')) {
            *link = parse_statement(parser);
            link = &(*link)->next;
        }
    }
}

static struct node *parse_switch(struct parser *parser) {
    struct node *node = take_keyword(parser, NODE_SWITCH);
    node->first = parse_condition(parser);
    awk_parser_skip_newlines(parser);
    awk_parser_expect(parser, '{');
    awk_parser_skip_newlines(parser);
    parser->switches++;
    for (struct node **link = &node->second; !awk_parser_accept(parser, '}');
         link = &(*link)->next) {
        *link = awk_parser_node(parser, NODE_CASE, NULL, NULL);
        if (!awk_parser_accept(parser, TOKEN_DEFAULT)) {
            awk_parser_expect(parser, TOKEN_CASE);
            (*link)->first = awk_parse_sum(parser);
        }
        awk_parser_expect(parser, ':');
        (*link)->second = parse_statements(parser);
    }
    parser->switches--;
    return node;
}

static struct node *parse_jump(struct parser *parser, enum node_kind kind, bool is_allowed) {
    const struct lexer *lexer = &parser->lexer;
    if (!is_allowed) {
        awk_parser_fail(parser, "`%.*s' is not allowed here", (int)(lexer->at - lexer->start),
                        lexer->start);
    }
    struct node *node = take_keyword(parser, kind);
    if ((kind == NODE_EXIT || kind == NODE_RETURN) && !is_at_statement_end(parser)) {
        node->first = awk_parse_expression(parser);
    }
    return node;
}

static struct node *parse_terminated(struct parser *parser) {
    bool has_record = parser->section == SECTION_MAIN;
    switch (parser->lexer.token) {
    case TOKEN_DO: return parse_do(parser);
    case TOKEN_BREAK: return parse_jump(parser, NODE_BREAK, parser->loops + parser->switches > 0);
    case TOKEN_CONTINUE: return parse_jump(parser, NODE_CONTINUE, parser->loops > 0);
    case TOKEN_NEXT: return parse_jump(parser, NODE_NEXT, has_record);
    case TOKEN_NEXTFILE:
        return parse_jump(parser, NODE_NEXTFILE,
                          has_record || parser->section == SECTION_BEGINFILE);
    case TOKEN_EXIT: return parse_jump(parser, NODE_EXIT, true);
    case TOKEN_RETURN: return parse_jump(parser, NODE_RETURN, parser->function != NULL);
    case ';': return awk_parser_node(parser, NODE_BLOCK, NULL, NULL);
    default: return parse_simple(parser);
    }
}

static struct node *parse_statement(struct parser *parser) {
    awk_parser_descend(parser);
    awk_parser_skip_newlines(parser);
    struct node *node;
    switch (parser->lexer.token) {
    case '{': node = awk_parse_block(parser); break;
    case TOKEN_IF: node = parse_if(parser); break;
    case TOKEN_WHILE: node = parse_while(parser); break;
    case TOKEN_FOR: node = parse_for(parser); break;
    case TOKEN_SWITCH: node = parse_switch(parser); break;
    default:
        node = parse_terminated(parser);
        if (!awk_parser_accept(parser, ';') && !is_at_statement_end(parser)) {
            awk_parser_unexpected(parser);
        }
    }
    parser->depth--;
    return node;
}

struct node *awk_parse_block(struct parser *parser) {
    awk_parser_expect(parser, '{');
    struct node *statements = parse_statements(parser);
    awk_parser_expect(parser, '}');
    return statements && !statements->next ? statements
                                           : awk_parser_node(parser, NODE_BLOCK, statements, NULL);
}

// Operators, by precedence climbing. Parentheses stay a NODE_GROUP until it is known whether they
// hold one operand, the subscripts before `in`, or the arguments of `print`.
#include "utilities/awk/parser.h"

#include "base/memory.h"

enum level {
    LEVEL_CONDITIONAL,
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_IN,
    LEVEL_MATCH,
    LEVEL_COMPARISON,
    LEVEL_PIPE,
    LEVEL_CONCATENATION,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_POWER,
};

struct infix {
    int token;
    enum level level;
    enum node_kind kind;
};

static const struct infix infixes[] = {
    {'?', LEVEL_CONDITIONAL, NODE_CONDITIONAL},
    {TOKEN_OR, LEVEL_OR, NODE_OR},
    {TOKEN_AND, LEVEL_AND, NODE_AND},
    {TOKEN_IN, LEVEL_IN, NODE_IN},
    {'~', LEVEL_MATCH, NODE_MATCH},
    {TOKEN_NO_MATCH, LEVEL_MATCH, NODE_NO_MATCH},
    {'<', LEVEL_COMPARISON, NODE_LESS},
    {TOKEN_LESS_EQUAL, LEVEL_COMPARISON, NODE_LESS_EQUAL},
    {TOKEN_EQUAL, LEVEL_COMPARISON, NODE_EQUAL},
    {TOKEN_NOT_EQUAL, LEVEL_COMPARISON, NODE_NOT_EQUAL},
    {TOKEN_GREATER_EQUAL, LEVEL_COMPARISON, NODE_GREATER_EQUAL},
    {'>', LEVEL_COMPARISON, NODE_GREATER},
    {'|', LEVEL_PIPE, NODE_GETLINE},
    {'+', LEVEL_SUM, NODE_ADD},
    {'-', LEVEL_SUM, NODE_SUBTRACT},
    {'*', LEVEL_PRODUCT, NODE_MULTIPLY},
    {'/', LEVEL_PRODUCT, NODE_DIVIDE},
    {'%', LEVEL_PRODUCT, NODE_MODULO},
    {'^', LEVEL_POWER, NODE_POWER},
};

static struct node *parse_from(struct parser *parser, enum level least);

static struct node *parse_single(struct parser *parser, enum level least) {
    return awk_parser_as_single(parser, parse_from(parser, least));
}

static bool continues_concatenation(int token) {
    return (token >= TOKEN_NUMBER && token <= TOKEN_BUILTIN) || token == '$' || token == '(' ||
           token == '!' || token == TOKEN_INCREMENT || token == TOKEN_DECREMENT;
}

static const struct infix *next_infix(const struct parser *parser) {
    static const struct infix concatenation = {0, LEVEL_CONCATENATION, NODE_CONCATENATE};
    int token = parser->lexer.token;
    if (parser->is_in_print && (token == '>' || token == '|')) {
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(infixes); i++) {
        if (infixes[i].token == token) {
            return &infixes[i];
        }
    }
    return continues_concatenation(token) ? &concatenation : NULL;
}

static bool is_same(const struct node *one, const struct node *other);

static bool are_same(const struct node *one, const struct node *other) {
    for (; one && other && is_same(one, other); one = one->next) {
        other = other->next;
    }
    return !one && !other;
}

// Whether both surely give the same, and change nothing.
static bool is_same(const struct node *one, const struct node *other) {
    if (one->kind != other->kind) {
        return false;
    }
    switch (one->kind) {
    case NODE_GLOBAL: return one->global == other->global;
    case NODE_LOCAL: return one->local == other->local;
    case NODE_NUMBER: return one->number == other->number;
    case NODE_ELEMENT:
    case NODE_FIELD:
    case NODE_CONCATENATE:
    case NODE_ADD ... NODE_POWER:
        return are_same(one->first, other->first) && are_same(one->second, other->second);
    default: return false;
    }
}

static struct node *parse_assignment(struct parser *parser, struct node *target) {
    int token = parser->lexer.token;
    awk_lexer_advance(&parser->lexer);
    int effects = ++parser->effects;
    struct node *value = awk_parse_expression(parser);
    if (token != '=') {
        struct node *update = awk_parser_node(parser, NODE_UPDATE, target, value);
        update->operation = NODE_ADD + (token - TOKEN_ADD_ASSIGN);
        return update;
    }
    if (value->kind == NODE_CONCATENATE && has_slot(target) && is_same(target, value->first) &&
        effects == parser->effects) {
        return awk_parser_node(parser, NODE_APPEND, target, value->first->next);
    }
    return awk_parser_node(parser, NODE_ASSIGN, target, value);
}

// An assignment binds to the target before it, whatever precedes that: `a && b = 1`.
static struct node *parse_operand(struct parser *parser) {
    int token = parser->lexer.token;
    if (token == '-' || token == '+' || token == '!') {
        awk_lexer_advance(&parser->lexer);
        enum node_kind kind = token == '-' ? NODE_NEGATE : token == '+' ? NODE_PLUS : NODE_NOT;
        return awk_parser_node(parser, kind, parse_single(parser, LEVEL_POWER), NULL);
    }
    struct node *node = awk_parse_primary(parser);
    if (!is_assignable(node)) {
        return node;
    }
    token = parser->lexer.token;
    if (token == '=' || (token >= TOKEN_ADD_ASSIGN && token <= TOKEN_POWER_ASSIGN)) {
        return parse_assignment(parser, node);
    }
    if (awk_parser_accept(parser, TOKEN_INCREMENT) || awk_parser_accept(parser, TOKEN_DECREMENT)) {
        return awk_parser_step(parser, NODE_POST_UPDATE, node, token);
    }
    return node;
}

static struct node *parse_concatenation(struct parser *parser, struct node *first) {
    for (struct node *last = first; continues_concatenation(parser->lexer.token);
         last = last->next) {
        last->next = parse_single(parser, LEVEL_SUM);
    }
    return awk_parser_node(parser, NODE_CONCATENATE, first, NULL);
}

static struct node *parse_conditional(struct parser *parser, struct node *condition) {
    awk_parser_skip_newlines(parser);
    struct node *node =
        awk_parser_node(parser, NODE_CONDITIONAL, condition, awk_parse_expression(parser));
    awk_parser_expect(parser, ':');
    awk_parser_skip_newlines(parser);
    node->third = awk_parse_expression(parser);
    node->height = node->third->height < node->height ? node->height : node->third->height + 1;
    return node;
}

static struct node *parse_infix(struct parser *parser, const struct infix *infix,
                                struct node *left) {
    if (infix->kind == NODE_IN) {
        awk_lexer_advance(&parser->lexer);
        struct node *array = awk_parser_as_array(parser, awk_parse_primary(parser));
        return awk_parser_node(parser, NODE_IN, array,
                               left->kind == NODE_GROUP ? left->first : left);
    }
    left = awk_parser_as_single(parser, left);
    if (infix->kind == NODE_CONCATENATE) {
        return parse_concatenation(parser, left);
    }
    awk_lexer_advance(&parser->lexer);
    if (infix->kind == NODE_CONDITIONAL) {
        return parse_conditional(parser, left);
    }
    if (infix->kind == NODE_GETLINE) {
        return awk_parse_getline(parser, left);
    }
    if (infix->level <= LEVEL_AND) {
        awk_parser_skip_newlines(parser);
    }
    enum level least = infix->level == LEVEL_POWER ? LEVEL_POWER : infix->level + 1;
    return awk_parser_node(parser, infix->kind, left, parse_single(parser, least));
}

static struct node *parse_from(struct parser *parser, enum level least) {
    awk_parser_descend(parser);
    struct node *node = parse_operand(parser);
    for (const struct infix *infix; (infix = next_infix(parser));) {
        bool needs_in = node->kind == NODE_GROUP && node->first->next && infix->kind == NODE_IN;
        if (infix->level < least && !needs_in) {
            break;
        }
        node = parse_infix(parser, infix, node);
    }
    parser->depth--;
    return node;
}

struct node *awk_parse_expression(struct parser *parser) {
    return parse_single(parser, LEVEL_CONDITIONAL);
}

struct node *awk_parse_sum(struct parser *parser) {
    return parse_single(parser, LEVEL_SUM);
}

struct node *awk_parse_list(struct parser *parser) {
    struct node *first = parse_from(parser, LEVEL_CONDITIONAL);
    if (parser->is_in_print && first->kind == NODE_GROUP && parser->lexer.token != ',') {
        return first->first;
    }
    first = awk_parser_as_single(parser, first);
    for (struct node *last = first; awk_parser_accept(parser, ','); last = last->next) {
        awk_parser_skip_newlines(parser);
        last->next = awk_parse_expression(parser);
    }
    return first;
}

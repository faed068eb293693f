// Compound commands and function definitions.
#include "shell/syntax/parser.h"

static void expect(struct parser *p, enum keyword keyword) {
    if (!token_accept_keyword(p, keyword)) {
        parser_unexpected(p);
    }
}

static struct node *parse_body(struct parser *p) {
    struct node *body = parse_command_list(p);
    if (!body) {
        parser_unexpected(p);
    }
    return body;
}

static struct node *parse_body_until(struct parser *p, enum keyword closing) {
    struct node *body = parse_body(p);
    expect(p, closing);
    return body;
}

static void parse_if(struct parser *p, struct node *node) {
    struct clause **tail = &node->clauses;
    do {
        *tail = POOL_NEW(p->pool, struct clause);
        (*tail)->test = parse_body_until(p, KEYWORD_THEN);
        (*tail)->body = parse_body(p);
        tail = &(*tail)->next;
    } while (token_accept_keyword(p, KEYWORD_ELIF));
    if (token_accept_keyword(p, KEYWORD_ELSE)) {
        *tail = POOL_NEW(p->pool, struct clause);
        (*tail)->body = parse_body(p);
    }
    expect(p, KEYWORD_FI);
}

static void parse_case(struct parser *p, struct node *node) {
    node->words = token_expect_word(p, LEX_ARGUMENT);
    token_after_newlines(p, LEX_ARGUMENT);
    expect(p, KEYWORD_IN);
    struct clause **tail = &node->clauses;
    while (token_after_newlines(p, LEX_ARGUMENT)->keyword != KEYWORD_ESAC &&
           p->token.kind != TOKEN_END) {
        struct clause *clause = *tail = POOL_NEW(p->pool, struct clause);
        tail = &clause->next;
        token_accept(p, TOKEN_OPEN, LEX_ARGUMENT);
        struct word **pattern = &clause->patterns;
        do {
            *pattern = token_expect_word(p, LEX_ARGUMENT);
            pattern = &(*pattern)->next;
        } while (token_accept(p, TOKEN_PIPE, LEX_ARGUMENT));
        if (!token_accept(p, TOKEN_CLOSE, LEX_ARGUMENT)) {
            parser_unexpected(p);
        }
        clause->body = parse_command_list(p);
        if (!token_accept(p, TOKEN_CASE_ENDING, LEX_ARGUMENT)) {
            break;
        }
        clause->ending = (enum case_ending)p->token.variant;
    }
    expect(p, KEYWORD_ESAC);
}

// After a (: the text of ((...)). NULL, with nothing read, if these are two subshells after all.
static const char *take_arithmetic(struct parser *p) {
    enum { MOST_RESCANS = 10 * 1000 };
    if (source_peek(p) != '(') {
        return NULL;
    }
    size_t start = p->at++;
    size_t continuations = p->continuations.size;
    scan_brackets(p, '(', ')', false);
    size_t end = p->at - 1;
    if (source_accept(p, ')')) {
        size_t size;
        return source_take(p, start + 1, end, &size);
    }
    if (++p->rescans > MOST_RESCANS) {
        parser_fail(p, "syntax error: too many `((' that are not arithmetic");
    }
    if (!p->failed) {
        p->at = start;
        p->continuations.size = continuations;
    }
    return NULL;
}

static void parse_for_expressions(struct parser *p, struct node *node) {
    const char *text = take_arithmetic(p);
    if (!text) {
        parser_fail(p, "syntax error near unexpected token `('");
        return;
    }
    node->kind = NODE_ARITHMETIC_FOR;
    node->expressions = pool_zeroed(p->pool, FOR_EXPRESSIONS * sizeof *node->expressions);
    const char *end = text + strlen(text);
    for (int i = 0; i < FOR_EXPRESSIONS; i++) {
        const char *start = text += strspn(text, " \t\n");
        while (*text && *text != ';') {
            size_t extent = is_one_of(*text, "$`\"'") && !p->substitution_depth
                                ? syntax_extent(p->shell, text, end - text, false)
                                : 0;
            text += extent ? extent : 1;
        }
        if ((*text == ';') != (i < FOR_STEP) && !p->substitution_depth) {
            parser_fail(p, "syntax error: %s",
                        *text ? "`;' unexpected" : "arithmetic expression required");
            return;
        }
        node->expressions[i] = (struct expression){
            .text = text > start ? pool_copy(p->pool, start, text - start) : "1", .pool = p->pool};
        text += *text == ';';
    }
}

static void parse_for_words(struct parser *p, struct node *node) {
    node->name = token_expect_word(p, LEX_ARGUMENT)->text;
    if (token_after_newlines(p, LEX_ARGUMENT)->keyword != KEYWORD_IN) {
        node->words = POOL_NEW(p->pool, struct word);
        *node->words = word_of_text(p->pool, "\"$@\"");
        return;
    }
    token_drop(p);
    for (struct word **tail = &node->words; token_accept(p, TOKEN_WORD, LEX_ARGUMENT);
         tail = &(*tail)->next) {
        *tail = p->token.word;
    }
}

static void parse_for(struct parser *p, struct node *node) {
    if (node->kind == NODE_FOR && token_accept(p, TOKEN_OPEN, LEX_ARGUMENT)) {
        parse_for_expressions(p, node);
    } else {
        parse_for_words(p, node);
    }
    token_accept(p, TOKEN_SEMICOLON, LEX_ARGUMENT);
    token_after_newlines(p, LEX_COMMAND);
    if (token_accept_keyword(p, KEYWORD_OPEN_BRACE)) {
        node->body = parse_body_until(p, KEYWORD_CLOSE_BRACE);
    } else {
        expect(p, KEYWORD_DO);
        node->body = parse_body_until(p, KEYWORD_DONE);
    }
}

static void parse_parenthesis(struct parser *p, struct node *node) {
    const char *text = take_arithmetic(p);
    if (text) {
        node->kind = NODE_ARITHMETIC;
        node->expressions = POOL_NEW(p->pool, struct expression);
        *node->expressions = (struct expression){.text = text, .pool = p->pool};
        return;
    }
    node->body = parse_body(p);
    if (!token_accept(p, TOKEN_CLOSE, LEX_ARGUMENT)) {
        parser_unexpected(p);
    }
}

// NODE_SIMPLE if the token starts no compound command.
static enum node_kind kind_started_by(const struct token *token) {
    switch (token->keyword) {
    case KEYWORD_IF: return NODE_IF;
    case KEYWORD_CASE: return NODE_CASE;
    case KEYWORD_FOR: return NODE_FOR;
    case KEYWORD_SELECT: return NODE_SELECT;
    case KEYWORD_WHILE: return NODE_WHILE;
    case KEYWORD_UNTIL: return NODE_UNTIL;
    case KEYWORD_OPEN_BRACE: return NODE_GROUP;
    case KEYWORD_OPEN_TEST: return NODE_CONDITION;
    case KEYWORD_FUNCTION: return NODE_FUNCTION;
    case KEYWORD_COPROC: return NODE_COPROCESS;
    default: return token->kind == TOKEN_OPEN ? NODE_SUBSHELL : NODE_SIMPLE;
    }
}

struct node *parse_function_body(struct parser *p, const char *name) {
    struct node *node = parser_new_node(p, NODE_FUNCTION);
    node->name = name;
    if (kind_started_by(token_after_newlines(p, LEX_COMMAND)) < NODE_GROUP) {
        parser_unexpected(p);
    }
    node->body = parse_compound_command(p);
    return node;
}

static struct node *parse_function(struct parser *p) {
    const char *name = token_expect_word(p, LEX_ARGUMENT)->text;
    if (token_peek(p, LEX_ARGUMENT)->kind == TOKEN_OPEN) {
        while (source_accept(p, ' ') || source_accept(p, '\t')) {
        }
        // Otherwise the parenthesis opens the body.
        if (source_accept(p, ')')) {
            token_drop(p);
        }
    }
    return parse_function_body(p, name);
}

static void parse_coprocess(struct parser *p, struct node *node) {
    node->name = "COPROC";
    node->body = parse_compound_command(p);
    if (node->body) {
        return;
    }
    struct word *first = token_expect_word(p, LEX_COMMAND);
    if (kind_started_by(token_peek(p, LEX_ARGUMENT)) >= NODE_GROUP) {
        node->name = first->text;
        node->body = parse_compound_command(p);
    } else {
        node->body = parse_simple_command(p, first);
    }
}

// NULL if none starts here.
struct node *parse_compound_command(struct parser *p) {
    enum node_kind kind = kind_started_by(token_peek(p, LEX_COMMAND));
    if (kind == NODE_SIMPLE || !parser_descend(p)) {
        return NULL;
    }
    token_drop(p);
    struct node *node = parser_new_node(p, kind);
    switch (kind) {
    case NODE_IF: parse_if(p, node); break;
    case NODE_CASE: parse_case(p, node); break;
    case NODE_FOR:
    case NODE_SELECT: parse_for(p, node); break;
    case NODE_WHILE:
    case NODE_UNTIL:
        node->test = parse_body_until(p, KEYWORD_DO);
        node->body = parse_body_until(p, KEYWORD_DONE);
        break;
    case NODE_GROUP: node->body = parse_body_until(p, KEYWORD_CLOSE_BRACE); break;
    case NODE_CONDITION: node->condition = parse_test_command(p); break;
    case NODE_FUNCTION: node = parse_function(p); break;
    case NODE_COPROCESS: parse_coprocess(p, node); break;
    default: parse_parenthesis(p, node); break;
    }
    p->depth--;
    node->line = kind == NODE_SUBSHELL ? source_line(p) : node->line;
    parse_redirects(p, node);
    return node;
}

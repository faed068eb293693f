// The expression in [[ ]].
#include "base/memory.h"
#include "shell/syntax/parser.h"

bool syntax_is_unary_test(const char *text) {
    return text[0] == '-' && is_one_of(text[1], "abcdefghknoprstuvwxzGLNORS") && !text[2];
}

bool syntax_is_binary_test(const char *text) {
    static const char NAMED[][2] = {"lt", "le", "gt", "ge", "eq", "ne", "nt", "ot", "ef"};
    if (text[0] != '-') {
        return same_text(text, "=") || same_text(text, "==") || same_text(text, "!=") ||
               same_text(text, "<") || same_text(text, ">");
    }
    for (size_t i = 0; i < COUNT_OF(NAMED); i++) {
        if (text[1] == NAMED[i][0] && text[2] == NAMED[i][1]) {
            return !text[3];
        }
    }
    return false;
}

static struct condition *parse_chain(struct parser *p, enum condition_kind kind);

static struct word *parse_operand(struct parser *p, enum lex_mode mode, const char *of) {
    const struct token *token = token_peek(p, mode);
    if (token->kind != TOKEN_WORD || token->keyword == KEYWORD_CLOSE_TEST) {
        parser_fail(p, "unexpected argument `%s' to conditional %s operator", token->text, of);
    }
    return token_expect_word(p, mode);
}

static void parse_comparison(struct parser *p, struct condition *condition) {
    condition->left = token_expect_word(p, LEX_TEST);
    condition->kind = CONDITION_UNARY;
    if (syntax_is_unary_test(condition->left->text)) {
        condition->operation = condition->left->text;
        condition->left = parse_operand(p, LEX_TEST, "unary");
        return;
    }
    const struct token *token = token_peek(p, LEX_TEST);
    if (token->keyword == KEYWORD_CLOSE_TEST || token->kind == TOKEN_AND ||
        token->kind == TOKEN_OR || token->kind == TOKEN_CLOSE) {
        condition->operation = "-n";
        return;
    }
    bool is_regex = token->kind == TOKEN_WORD && same_text(token->text, "=~");
    if (token->kind == TOKEN_END || (!is_regex && !syntax_is_binary_test(token->text))) {
        parser_fail(p, "conditional binary operator expected");
        return;
    }
    condition->kind = CONDITION_BINARY;
    condition->operation = token->text;
    token_drop(p);
    condition->right = parse_operand(p,
                                     is_regex                                 ? LEX_REGEX
                                     : is_one_of(*condition->operation, "=!") ? LEX_PATTERN
                                                                              : LEX_TEST,
                                     "binary");
}

static struct condition *parse_term(struct parser *p) {
    struct condition *condition = POOL_NEW(p->pool, struct condition);
    if (!parser_descend(p)) {
        return condition;
    }
    const struct token *token = token_after_newlines(p, LEX_TEST);
    if (token_accept_keyword(p, KEYWORD_NOT)) {
        condition->kind = CONDITION_NOT;
        condition->inner = parse_term(p);
    } else if (token_accept(p, TOKEN_OPEN, LEX_TEST)) {
        condition->kind = CONDITION_GROUP;
        condition->inner = parse_chain(p, CONDITION_ANY);
        if (!token_accept(p, TOKEN_CLOSE, LEX_TEST)) {
            parser_fail(p, "expected `)' in conditional expression");
        }
    } else if (token->keyword == KEYWORD_CLOSE_TEST) {
        parser_unexpected(p);
    } else {
        parse_comparison(p, condition);
    }
    token_after_newlines(p, LEX_TEST);
    p->depth--;
    return condition;
}

static struct condition *parse_chain(struct parser *p, enum condition_kind kind) {
    struct condition *first = NULL;
    struct condition **tail = &first;
    do {
        *tail = kind == CONDITION_ANY ? parse_chain(p, CONDITION_ALL) : parse_term(p);
        tail = &(*tail)->next;
    } while (token_accept(p, kind == CONDITION_ANY ? TOKEN_OR : TOKEN_AND, LEX_TEST));
    if (!first->next) {
        return first;
    }
    struct condition *chain = POOL_NEW(p->pool, struct condition);
    *chain = (struct condition){.kind = kind, .inner = first};
    return chain;
}

struct condition *parse_test_command(struct parser *p) {
    struct condition *condition = parse_chain(p, CONDITION_ANY);
    if (!token_accept_keyword(p, KEYWORD_CLOSE_TEST)) {
        parser_fail(p, "syntax error in conditional expression");
    }
    // After an error in a test, bash 5.2 ends a script with the status of the command before.
    if (p->failed && p->is_main_input && !p->failed_at_end && p->failure_status == STATUS_USAGE) {
        p->failure_status = p->shell->status;
    }
    return condition;
}

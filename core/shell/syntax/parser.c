// Lists, pipelines, simple commands and redirections. After an error the input seems to have
// ended, so every function still returns a node, which is never run.
#include "shell/syntax/parser.h"

#include "base/memory.h"

#include <unistd.h>

struct node *parser_new_node(struct parser *p, enum node_kind kind) {
    struct node *node = POOL_NEW(p->pool, struct node);
    node->kind = kind;
    node->line = source_line(p);
    node->tree = p->tree;
    return node;
}

static struct node *wrap(struct parser *p, enum node_kind kind, struct node *body) {
    struct node *node = parser_new_node(p, kind);
    node->body = body;
    node->line = body->line;
    return node;
}

static struct redirect *parse_redirect(struct parser *p) {
    struct redirect *redirect = POOL_NEW(p->pool, struct redirect);
    redirect->kind = (enum redirect_kind)p->token.variant;
    redirect->fd = p->token.fd >= 0 ? p->token.fd : redirect_default_fd(redirect->kind);
    redirect->variable = p->token.variable;
    token_drop(p);
    redirect->target = token_expect_word(p, LEX_ARGUMENT);
    if (redirect->kind == REDIRECT_HERE_DOCUMENT ||
        redirect->kind == REDIRECT_HERE_DOCUMENT_TRIMMED) {
        here_document_expect(p, redirect);
    }
    return redirect;
}

void parse_redirects(struct parser *p, struct node *node) {
    for (struct redirect **tail = &node->redirects;
         token_peek(p, LEX_ARGUMENT)->kind == TOKEN_REDIRECT; tail = &(*tail)->next) {
        *tail = parse_redirect(p);
    }
}

static enum lex_mode mode_of_arguments(const char *command) {
    static const char *const TAKE_LISTS[] = {"declare",  "typeset", "local", "export",
                                             "readonly", "alias",   "eval",  "let"};
    for (size_t i = 0; i < COUNT_OF(TAKE_LISTS); i++) {
        if (same_text(command, TAKE_LISTS[i])) {
            return LEX_DECLARATION;
        }
    }
    return LEX_ARGUMENT;
}

// `first` is its first word, if that has been read already.
struct node *parse_simple_command(struct parser *p, struct word *first) {
    struct node *node = parser_new_node(p, NODE_SIMPLE);
    struct word **assignments = &node->assignments;
    struct word **words = first ? &first->next : &node->words;
    struct redirect **redirects = &node->redirects;
    enum lex_mode mode = first ? LEX_ARGUMENT : LEX_COMMAND;
    node->words = first;
    for (int count = 0;; count++) {
        const struct token *token = token_peek(p, mode);
        // bash has read one token ahead when it notes the line.
        node->line = count == 1 && !node->assignments ? token->line : node->line;
        if (token->kind == TOKEN_REDIRECT) {
            *redirects = parse_redirect(p);
            redirects = &(*redirects)->next;
            continue;
        }
        if (token->kind != TOKEN_WORD) {
            break;
        }
        token_drop(p);
        if (token->word->is_assignment && (!node->words || p->shell->options[OPTION_KEYWORD])) {
            *assignments = token->word;
            assignments = &token->word->next;
        } else {
            mode = node->words ? mode : mode_of_arguments(token->text);
            *words = token->word;
            words = &token->word->next;
        }
    }
    if (node->words && !node->words->next && !node->assignments && !node->redirects &&
        token_accept(p, TOKEN_OPEN, mode)) {
        if (!token_accept(p, TOKEN_CLOSE, LEX_ARGUMENT)) {
            parser_unexpected(p);
        }
        return parse_function_body(p, node->words->text);
    }
    return node;
}

static struct node *parse_command(struct parser *p) {
    struct node *node = parse_compound_command(p);
    if (node) {
        return node;
    }
    const struct token *token = token_peek(p, LEX_COMMAND);
    if (token->kind != TOKEN_REDIRECT &&
        (token->kind != TOKEN_WORD || (token->keyword && token->keyword != KEYWORD_TIME))) {
        parser_unexpected(p);
    }
    return parse_simple_command(p, NULL);
}

// |& is short for 2>&1 |.
static void add_error_redirect(struct parser *p, struct node *node) {
    struct redirect **tail = &node->redirects;
    while (*tail) {
        tail = &(*tail)->next;
    }
    struct word *target = POOL_NEW(p->pool, struct word);
    *target = word_of_text(p->pool, "1");
    *tail = POOL_NEW(p->pool, struct redirect);
    **tail = (struct redirect){.kind = REDIRECT_COPY_OUTPUT, .fd = STDERR_FILENO, .target = target};
}

static struct node *parse_stages(struct parser *p) {
    struct node *first = parse_command(p);
    for (struct node *last = first;; last = last->next) {
        if (token_accept(p, TOKEN_PIPE_BOTH, LEX_ARGUMENT)) {
            add_error_redirect(p, last);
        } else if (!token_accept(p, TOKEN_PIPE, LEX_ARGUMENT)) {
            break;
        }
        token_after_newlines(p, LEX_COMMAND);
        last->next = parse_command(p);
    }
    return first->next ? wrap(p, NODE_PIPELINE, first) : first;
}

static bool accept_text(struct parser *p, const char *text) {
    const struct token *token = token_peek(p, LEX_COMMAND);
    return token->kind == TOKEN_WORD && same_text(token->text, text) &&
           token_accept(p, TOKEN_WORD, LEX_COMMAND);
}

static struct node *parse_pipeline(struct parser *p) {
    enum keyword keyword = token_peek(p, LEX_COMMAND)->keyword;
    if ((keyword != KEYWORD_NOT && keyword != KEYWORD_TIME) || !parser_descend(p)) {
        return parse_stages(p);
    }
    token_drop(p);
    struct node *node = parser_new_node(p, keyword == KEYWORD_NOT ? NODE_NOT : NODE_TIME);
    if (keyword == KEYWORD_TIME) {
        node->portable = accept_text(p, "-p");
        accept_text(p, "--");
    }
    enum token_kind next = token_peek(p, LEX_COMMAND)->kind;
    node->body = next == TOKEN_END || next == TOKEN_NEWLINE || next == TOKEN_SEMICOLON
                     ? parser_new_node(p, NODE_SIMPLE)
                     : parse_pipeline(p);
    p->depth--;
    return node;
}

static struct node *parse_and_or(struct parser *p) {
    struct node *first = parse_pipeline(p);
    for (struct node *last = first;; last = last->next) {
        bool is_or = token_accept(p, TOKEN_OR, LEX_ARGUMENT);
        if (!is_or && !token_accept(p, TOKEN_AND, LEX_ARGUMENT)) {
            break;
        }
        token_after_newlines(p, LEX_COMMAND);
        last->next = parse_pipeline(p);
        last->next->after_or = is_or;
    }
    return first->next ? wrap(p, NODE_AND_OR, first) : first;
}

static bool ends_list(const struct token *token) {
    switch (token->keyword) {
    case KEYWORD_THEN:
    case KEYWORD_ELSE:
    case KEYWORD_ELIF:
    case KEYWORD_FI:
    case KEYWORD_ESAC:
    case KEYWORD_DO:
    case KEYWORD_DONE:
    case KEYWORD_CLOSE_BRACE: return true;
    default:
        return token->kind == TOKEN_END || token->kind == TOKEN_NEWLINE ||
               token->kind == TOKEN_CLOSE || token->kind == TOKEN_CASE_ENDING;
    }
}

static struct node *parse_list(struct parser *p, bool one_line) {
    struct node *first = NULL;
    struct node **tail = &first;
    bool separated = true;
    while (separated && !ends_list(one_line ? token_peek(p, LEX_COMMAND)
                                            : token_after_newlines(p, LEX_COMMAND))) {
        *tail = parse_and_or(p);
        if (token_accept(p, TOKEN_AMPERSAND, LEX_ARGUMENT)) {
            *tail = wrap(p, NODE_BACKGROUND, *tail);
        } else {
            separated =
                token_accept(p, TOKEN_SEMICOLON, LEX_ARGUMENT) || p->token.kind == TOKEN_NEWLINE;
        }
        tail = &(*tail)->next;
    }
    return first && first->next ? wrap(p, NODE_LIST, first) : first;
}

// NULL if it is empty.
struct node *parse_command_list(struct parser *p) {
    return parse_list(p, false);
}

// Reads up to the ) of $(...) or <(...), only to find it.
void parse_substitution(struct parser *p) {
    if (!parser_descend(p)) {
        return;
    }
    struct redirect *pending = p->pending_documents;
    p->pending_documents = NULL;
    p->substitution_depth++;
    parse_command_list(p);
    if (!token_accept(p, TOKEN_CLOSE, LEX_ARGUMENT)) {
        parser_unexpected(p);
    }
    p->substitution_depth--;
    p->pending_documents = pending;
    p->depth--;
}

// Reads up to the ) of NAME=(...).
struct word *parse_array_words(struct parser *p) {
    struct word *first = NULL;
    for (struct word **tail = &first; token_after_newlines(p, LEX_ARRAY_ITEM)->kind == TOKEN_WORD;
         tail = &(*tail)->next) {
        *tail = token_expect_word(p, LEX_ARRAY_ITEM);
    }
    if (p->token.kind == TOKEN_END) {
        p->resume_at = p->read_line ? 0 : p->size;
        parser_fail(p, "unexpected EOF while looking for matching `)'");
    } else if (!token_accept(p, TOKEN_CLOSE, LEX_ARRAY_ITEM)) {
        const char *newline = memchr(p->text + p->at, '\n', p->size - p->at);
        p->resume_at = newline ? (size_t)(newline - p->text) + 1 : p->size;
        parser_unexpected(p);
    }
    return first;
}

bool parser_resume(struct parser *p) {
    if (!p->resume_at) {
        return false;
    }
    for (; p->counted > p->resume_at; p->counted--) {
        p->line -= p->text[p->counted - 1] == '\n';
    }
    p->at = p->resume_at;
    p->resume_at = 0;
    p->failed = p->has_token = false;
    p->failure_status = STATUS_USAGE;
    return true;
}

bool parser_next_command(struct parser *p, struct syntax_tree *tree, struct node **command) {
    p->tree = tree;
    p->pool = &tree->pool;
    p->continuations.size = 0;
    p->pending_documents = NULL;
    p->rescans = 0;
    p->in_command = false;
    *command = parse_list(p, true);
    if (token_accept(p, TOKEN_END, LEX_ARGUMENT)) {
        return *command && !p->failed;
    }
    if (!token_accept(p, TOKEN_NEWLINE, LEX_ARGUMENT)) {
        parser_unexpected(p);
    }
    return !p->failed;
}

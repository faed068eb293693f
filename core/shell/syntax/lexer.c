// Tokens. One is read only when the parser asks, since what it may be depends on where it stands.
#include "base/memory.h"
#include "shell/syntax/parser.h"

#include <limits.h>

// In the order of `enum keyword`.
static const char KEYWORDS[][9] = {
    "if", "then", "else", "elif",     "fi",   "case", "esac", "for", "select", "while", "until",
    "do", "done", "in",   "function", "time", "{",    "}",    "!",   "[[",     "]]",    "coproc"};

// Each comes after its prefixes.
static const struct {
    char text[4];
    enum token_kind kind;
    int variant;
} OPERATORS[] = {
    {";", TOKEN_SEMICOLON, 0},
    {";;", TOKEN_CASE_ENDING, CASE_BREAK},
    {";&", TOKEN_CASE_ENDING, CASE_FALL_THROUGH},
    {";;&", TOKEN_CASE_ENDING, CASE_TEST_NEXT},
    {"|", TOKEN_PIPE, 0},
    {"||", TOKEN_OR, 0},
    {"|&", TOKEN_PIPE_BOTH, 0},
    {"(", TOKEN_OPEN, 0},
    {")", TOKEN_CLOSE, 0},
    {"&", TOKEN_AMPERSAND, 0},
    {"&&", TOKEN_AND, 0},
    {"&>", TOKEN_REDIRECT, REDIRECT_WRITE_BOTH},
    {"&>>", TOKEN_REDIRECT, REDIRECT_APPEND_BOTH},
    {">", TOKEN_REDIRECT, REDIRECT_WRITE},
    {">>", TOKEN_REDIRECT, REDIRECT_APPEND},
    {">|", TOKEN_REDIRECT, REDIRECT_CLOBBER},
    {">&", TOKEN_REDIRECT, REDIRECT_COPY_OUTPUT},
    {"<", TOKEN_REDIRECT, REDIRECT_READ},
    {"<>", TOKEN_REDIRECT, REDIRECT_READ_WRITE},
    {"<&", TOKEN_REDIRECT, REDIRECT_COPY_INPUT},
    {"<<", TOKEN_REDIRECT, REDIRECT_HERE_DOCUMENT},
    {"<<-", TOKEN_REDIRECT, REDIRECT_HERE_DOCUMENT_TRIMMED},
    {"<<<", TOKEN_REDIRECT, REDIRECT_HERE_STRING},
};

static enum keyword keyword_of(const char *text) {
    for (size_t i = 0; i < COUNT_OF(KEYWORDS); i++) {
        if (same_text(KEYWORDS[i], text)) {
            return (enum keyword)(i + 1);
        }
    }
    return KEYWORD_NONE;
}

bool syntax_is_keyword(const char *text) {
    return keyword_of(text) != KEYWORD_NONE;
}

const char *syntax_keyword_at(size_t index) {
    return index < COUNT_OF(KEYWORDS) ? KEYWORDS[index] : NULL;
}

static void lex_operator(struct parser *p, struct token *token) {
    size_t length = 0;
    token->text = "";
    for (size_t i = 0; i < COUNT_OF(OPERATORS); i++) {
        const char *text = OPERATORS[i].text;
        if (strncmp(text, token->text, length) == 0 && text[length] && !text[length + 1] &&
            source_accept(p, text[length])) {
            token->kind = OPERATORS[i].kind;
            token->variant = OPERATORS[i].variant;
            token->text = text;
            length++;
        }
    }
}

// Whether the word is the 2 of 2>FILE or the {NAME} of {NAME}>FILE.
static bool take_descriptor(struct parser *p, const struct word *word, struct token *token) {
    int64_t number;
    if (is_digit(*word->text) && integer_from_text(word->text, &number) && number <= INT_MAX) {
        token->fd = (int)number;
        return true;
    }
    if (*word->text != '{' || word->text[word->size - 1] != '}') {
        return false;
    }
    size_t length = name_length(word->text + 1);
    if (length == 0 || (length != word->size - 2 &&
                        (word->text[length + 1] != '[' || word->text[word->size - 2] != ']'))) {
        return false;
    }
    token->variable = pool_copy(p->pool, word->text + 1, word->size - 2);
    return true;
}

// Leaves out the comments and line breaks in the list.
static const char *take_with_list(struct parser *p, size_t start, const struct scanned_list *list,
                                  size_t *size) {
    struct str text = {.pool = p->pool};
    str_add_text(&text, source_take(p, start, list->start, size));
    for (const struct word *word = list->words; word; word = word->next) {
        str_add_text(&text, word->text);
        str_add_text(&text, word->next ? " " : "");
    }
    str_add_text(&text, source_take(p, list->end, p->at, size));
    *size = text.size;
    return text.data;
}

static struct token lex_word(struct parser *p, enum lex_mode mode) {
    size_t start = p->at;
    bool follows_copy =
        p->token.kind == TOKEN_REDIRECT &&
        (p->token.variant == REDIRECT_COPY_INPUT || p->token.variant == REDIRECT_COPY_OUTPUT);
    struct word *word = POOL_NEW(p->pool, struct word);
    struct scanned_list list = {0};
    word->is_assignment = scan_word(p, mode, &list);
    if (p->failed) {
        return (struct token){.kind = TOKEN_END};
    }
    word->pool = p->pool;
    word->text = list.words ? take_with_list(p, start, &list, &word->size)
                            : source_take(p, start, p->at, &word->size);
    if (!word->is_assignment && mode != LEX_COMMAND && !p->substitution_depth &&
        word->text[name_length(word->text)] == '[') {
        word->is_assignment = assignment_equals_at(p->shell, word->text, word->size) > 0;
    }
    struct token token = {TOKEN_WORD, keyword_of(word->text), .text = word->text, .word = word,
                          .fd = -1};
    int next = source_peek(p);
    if ((next == '<' || next == '>') && mode < LEX_TEST && !follows_copy &&
        take_descriptor(p, word, &token)) {
        lex_operator(p, &token);
    }
    return token;
}

static int skip_blanks(struct parser *p) {
    int c;
    while ((c = source_peek(p)) == ' ' || c == '\t') {
        p->at++;
    }
    if (c == '#') {
        while ((c = source_byte(p, 0)) != '\n' && c != END_OF_INPUT) {
            p->at++;
        }
    }
    return c;
}

static bool starts_operator(struct parser *p, int c, enum lex_mode mode) {
    if (c == '<' || c == '>') {
        return source_byte(p, 1) != '(';
    }
    return c == ';' || c == '&' || c == ')' || ((c == '(' || c == '|') && mode != LEX_REGEX);
}

static struct token lex(struct parser *p, enum lex_mode mode) {
    const bool *options = p->shell->options;
    bool may_be_alias = mode == LEX_COMMAND;
    for (;;) {
        int c = skip_blanks(p);
        may_be_alias |= source_leave_aliases(p, p->at);
        struct token token = {.kind = TOKEN_END, .text = "newline", .fd = -1};
        if (c == '\n' || c == END_OF_INPUT) {
            token.line = source_line(p);
            if (c == '\n') {
                token.kind = TOKEN_NEWLINE;
                p->at++;
            }
            here_documents_read(p);
            return token;
        }
        p->in_command = true;
        if (starts_operator(p, c, mode)) {
            lex_operator(p, &token);
            return token;
        }
        token = lex_word(p, mode);
        // In $(...) aliases wait until it runs, so that its text stays as written.
        if (!may_be_alias || !options[OPTION_EXPAND_ALIASES] || token.kind != TOKEN_WORD ||
            p->substitution_depth || mode == LEX_ARRAY_ITEM ||
            (token.keyword && options[OPTION_POSIX]) || !source_insert_alias(p, token.text)) {
            return token;
        }
    }
}

struct token *token_peek(struct parser *p, enum lex_mode mode) {
    if (!p->has_token) {
        p->token = lex(p, mode);
        p->token.line = p->token.line ? p->token.line : source_line(p);
        p->has_token = true;
    }
    return &p->token;
}

struct token *token_after_newlines(struct parser *p, enum lex_mode mode) {
    while (token_peek(p, mode)->kind == TOKEN_NEWLINE) {
        token_drop(p);
    }
    return &p->token;
}

bool token_accept(struct parser *p, enum token_kind kind, enum lex_mode mode) {
    p->has_token = token_peek(p, mode)->kind != kind;
    return !p->has_token;
}

bool token_accept_keyword(struct parser *p, enum keyword keyword) {
    p->has_token = token_peek(p, LEX_ARGUMENT)->keyword != keyword;
    return !p->has_token;
}

// After an error it gives an empty word.
struct word *token_expect_word(struct parser *p, enum lex_mode mode) {
    if (token_accept(p, TOKEN_WORD, mode)) {
        return p->token.word;
    }
    if (p->token.kind == TOKEN_END) {
        parser_fail(p, "syntax error near unexpected token `newline'");
    }
    parser_unexpected(p);
    struct word *empty = POOL_NEW(p->pool, struct word);
    empty->text = "";
    return empty;
}

bool parser_is_finished(struct parser *p) {
    if (p->read_line) {
        return false;
    }
    bool in_comment = false;
    for (size_t at = p->at; at < p->size; at++) {
        char c = p->text[at];
        in_comment = c == '#' || (in_comment && c != '\n');
        if (!in_comment && !is_one_of(c, " \t\n")) {
            return false;
        }
    }
    return true;
}

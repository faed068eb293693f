// Reads commands one at a time, because each may change how the next is read.
#pragma once

#include "shell/syntax/tree.h"

enum token_kind {
    TOKEN_END,
    TOKEN_NEWLINE,
    TOKEN_WORD,
    TOKEN_REDIRECT,
    TOKEN_SEMICOLON,
    TOKEN_AMPERSAND,
    TOKEN_AND,
    TOKEN_OR,
    TOKEN_PIPE,
    TOKEN_PIPE_BOTH,
    TOKEN_OPEN,
    TOKEN_CLOSE,
    TOKEN_CASE_ENDING,
};

enum keyword {
    KEYWORD_NONE,
    KEYWORD_IF,
    KEYWORD_THEN,
    KEYWORD_ELSE,
    KEYWORD_ELIF,
    KEYWORD_FI,
    KEYWORD_CASE,
    KEYWORD_ESAC,
    KEYWORD_FOR,
    KEYWORD_SELECT,
    KEYWORD_WHILE,
    KEYWORD_UNTIL,
    KEYWORD_DO,
    KEYWORD_DONE,
    KEYWORD_IN,
    KEYWORD_FUNCTION,
    KEYWORD_TIME,
    KEYWORD_OPEN_BRACE,
    KEYWORD_CLOSE_BRACE,
    KEYWORD_NOT,
    KEYWORD_OPEN_TEST,
    KEYWORD_CLOSE_TEST,
    KEYWORD_COPROC,
};

struct token {
    enum token_kind kind;
    enum keyword keyword; // what the word would be where a keyword may stand
    int variant;          // a redirect_kind or a case_ending
    const char *text;
    struct word *word;
    int fd;               // before a redirection, or -1
    const char *variable; // likewise
    int line;             // where it ends
};

// What the next word may be.
enum lex_mode {
    LEX_ARGUMENT,
    LEX_COMMAND,     // an alias or an assignment
    LEX_DECLARATION, // NAME=(...)
    LEX_ARRAY_ITEM,  // [KEY]=VALUE
    LEX_TEST,        // in [[ ]], where a number before < is no descriptor
    LEX_PATTERN,     // an extended pattern, whatever extglob says
    LEX_REGEX,
};

// An alias whose text is being read.
struct open_alias {
    struct open_alias *outer;
    struct symbol *symbol;
    size_t end;
    bool ends_in_blank;
};

struct parser {
    struct shell *shell;
    const char *text;
    size_t size;
    size_t at;
    struct str owned; // holds the text once it has to change
    // Adds a line of input to `line`. False at the end.
    bool (*read_line)(struct parser *parser, struct str *line);
    const char *label; // "-c" or "eval", for messages
    size_t counted;    // `line` is the line of this offset
    int line;
    size_t echoed;      // for `set -v`
    bool is_main_input; // not that of `eval`, `source` or a trap
    bool in_command;
    bool failed;
    bool failed_at_end;
    bool quiet;
    int failure_status;
    size_t resume_at; // or 0

    struct syntax_tree *tree;
    struct pool *pool;
    struct token token;
    bool has_token;
    int depth;
    int rescans;
    int substitution_depth;
    struct str continuations; // the offsets of the backslash-newlines passed over
    struct redirect *pending_documents;
    struct open_alias *aliases;
};

void parser_open(struct parser *p, struct shell *sh, const char *text, size_t size, int line);
void parser_drop_nuls(struct parser *p);
void parser_close(struct parser *p);
// Reads up to the end of a line into `tree`. False at the end of input or after an error, which
// sets `failed`. A blank line gives a NULL command.
bool parser_next_command(struct parser *p, struct syntax_tree *tree, struct node **command);
// After an error between the parentheses of NAME=(...), goes on with the next line and is true.
bool parser_resume(struct parser *p);
// Whether only blanks and comments remain.
bool parser_is_finished(struct parser *p);

// The rest is shared by the parser's own files.

enum { END_OF_INPUT = -1 };

// source.c
int source_peek_slowly(struct parser *p);
int source_byte(struct parser *p, size_t ahead);
int source_line(struct parser *p);
const char *source_take(struct parser *p, size_t start, size_t end, size_t *size);
bool source_insert_alias(struct parser *p, const char *name);
bool source_leave_aliases(struct parser *p, size_t offset);
__attribute__((format(printf, 2, 3))) void parser_fail(struct parser *p, const char *format, ...);
void parser_unexpected(struct parser *p);
bool parser_descend(struct parser *p);

// The next byte, past any backslash-newline.
static inline int source_peek(struct parser *p) {
    return p->at < p->size && p->text[p->at] != '\\' ? (unsigned char)p->text[p->at]
                                                     : source_peek_slowly(p);
}

static inline bool source_accept(struct parser *p, int c) {
    bool found = source_peek(p) == c;
    p->at += found;
    return found;
}

// What stands between the parentheses of NAME=(...).
struct scanned_list {
    size_t start;
    size_t end;
    struct word *words;
};

// scan.c
void scan_brackets(struct parser *p, int open, int close, bool in_quotes);
bool scan_word(struct parser *p, enum lex_mode mode, struct scanned_list *list);

// lexer.c
struct token *token_peek(struct parser *p, enum lex_mode mode);
struct token *token_after_newlines(struct parser *p, enum lex_mode mode);
bool token_accept(struct parser *p, enum token_kind kind, enum lex_mode mode);
bool token_accept_keyword(struct parser *p, enum keyword keyword);
struct word *token_expect_word(struct parser *p, enum lex_mode mode);

static inline void token_drop(struct parser *p) {
    p->has_token = false;
}

// here_document.c
void here_document_expect(struct parser *p, struct redirect *redirect);
void here_documents_read(struct parser *p);

// parser.c
struct node *parser_new_node(struct parser *p, enum node_kind kind);
struct node *parse_command_list(struct parser *p);
struct node *parse_simple_command(struct parser *p, struct word *first);
void parse_redirects(struct parser *p, struct node *node);
void parse_substitution(struct parser *p);
struct word *parse_array_words(struct parser *p);

// compound.c and condition.c
struct node *parse_compound_command(struct parser *p);
struct node *parse_function_body(struct parser *p, const char *name);
struct condition *parse_test_command(struct parser *p);

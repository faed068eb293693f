// Parsed commands. The parser only finds where each word ends. A word is compiled into parts when
// it is first expanded, and keeps them.
#pragma once

#include "shell/shell.h"

// One command as it was read. Functions defined in it keep it alive.
struct syntax_tree {
    struct pool pool;
    int references;
};

struct syntax_tree *syntax_tree_new(void);
void syntax_tree_release(struct syntax_tree *tree);

struct word {
    struct word *next;
    const char *text; // as written
    size_t size;
    struct pool *pool;
    bool is_assignment; // starts with NAME=, NAME+= or NAME[...]=
    bool compiled;
    bool has_braces;
    bool has_wildcards;
    struct part *parts;
    const char *constant; // its value, if it holds no expansion
    struct assignment *assignment;
};

// Arithmetic. Without expansions in it, it is compiled only once.
struct expression {
    const char *text;
    struct pool *pool;
    bool compiled;
    struct part *parts;
    struct arith_node *root;
};

// Which of the two counts depends on the kind of array, which only running it shows.
struct subscript {
    struct word key;
    struct expression index;
};

enum part_kind {
    PART_TEXT,
    PART_QUOTED_TEXT,
    PART_DOUBLE_QUOTES,
    PART_TILDE,
    PART_PARAMETER,
    PART_ARITHMETIC,
    PART_COMMAND,
    PART_PROCESS_INPUT,
    PART_PROCESS_OUTPUT,
    PART_INVALID, // a bad substitution, which is an error only if it is reached
};

struct part {
    enum part_kind kind;
    struct part *next;
    const char *text;
    size_t size;
    union {
        struct part *inner;
        struct parameter *parameter;
        struct expression *expression;
    };
};

enum parameter_operator {
    PARAMETER_VALUE,
    PARAMETER_LENGTH,
    PARAMETER_NAMES,
    PARAMETER_KEYS,
    PARAMETER_DEFAULT,
    PARAMETER_ASSIGN,
    PARAMETER_REQUIRE,
    PARAMETER_ALTERNATE,
    PARAMETER_TRIM,
    PARAMETER_REPLACE,
    PARAMETER_CASE,
    PARAMETER_SLICE,
    PARAMETER_TRANSFORM,
};

struct parameter_name {
    const char *text;      // with its subscript
    struct symbol *symbol; // NULL for $1, $@ and the like
    struct subscript *subscript;
};

struct parameter {
    struct parameter_name name;
    enum parameter_operator operation;
    bool indirect;
    bool colon;   // an empty value counts as unset
    bool doubled; // ##, %%, //, ^^
    char variant; // the character that picks among the operator's forms
    struct part *operand;
    struct part *replacement;
    struct expression *offset;
    struct expression *length;
};

// One word between the parentheses of NAME=(...).
struct array_item {
    struct array_item *next;
    struct word *word;
    struct subscript *subscript; // with `value`, if the word is [KEY]=VALUE
    struct word value;
    bool append;
};

struct assignment {
    struct parameter_name name;
    bool append;
    bool is_list;
    struct word value;
    struct array_item *items;
};

enum redirect_kind {
    REDIRECT_READ,
    REDIRECT_READ_WRITE,
    REDIRECT_COPY_INPUT,
    REDIRECT_HERE_DOCUMENT,
    REDIRECT_HERE_DOCUMENT_TRIMMED,
    REDIRECT_HERE_STRING,
    REDIRECT_WRITE,
    REDIRECT_CLOBBER,
    REDIRECT_APPEND,
    REDIRECT_COPY_OUTPUT,
    REDIRECT_WRITE_BOTH,
    REDIRECT_APPEND_BOTH,
};

static inline int redirect_default_fd(enum redirect_kind kind) {
    return kind >= REDIRECT_WRITE;
}

struct redirect {
    struct redirect *next;
    enum redirect_kind kind;
    int fd;
    const char *variable; // of {NAME}>FILE
    struct word *target;
    const char *delimiter;
    bool literal; // the delimiter was quoted
    struct word body;
    struct redirect *next_pending;
};

enum condition_kind {
    CONDITION_ANY,
    CONDITION_ALL,
    CONDITION_NOT,
    CONDITION_GROUP,
    CONDITION_UNARY,
    CONDITION_BINARY
};

// What stands in [[ ]].
struct condition {
    enum condition_kind kind;
    struct condition *next;
    struct condition *inner;
    const char *operation;
    struct word *left;
    struct word *right;
};

enum case_ending { CASE_BREAK, CASE_FALL_THROUGH, CASE_TEST_NEXT };

// A branch of `if` or `case`.
struct clause {
    struct clause *next;
    struct node *test; // NULL for `else`
    struct word *patterns;
    struct node *body;
    enum case_ending ending;
};

enum node_kind {
    NODE_SIMPLE,
    NODE_LIST,
    NODE_AND_OR,
    NODE_PIPELINE,
    NODE_BACKGROUND,
    NODE_NOT,
    NODE_TIME,
    NODE_COPROCESS,
    NODE_FUNCTION,
    NODE_GROUP,
    NODE_SUBSHELL,
    NODE_IF,
    NODE_CASE,
    NODE_WHILE,
    NODE_UNTIL,
    NODE_FOR,
    NODE_SELECT,
    NODE_ARITHMETIC_FOR,
    NODE_ARITHMETIC,
    NODE_CONDITION,
};

enum { FOR_START, FOR_TEST, FOR_STEP, FOR_EXPRESSIONS };

struct node {
    enum node_kind kind;
    int line;
    bool after_or; // in an and-or list: || comes before it, not &&
    bool is_negated;
    bool portable; // time -p
    struct syntax_tree *tree;
    struct node *next; // in a list or a pipeline
    struct node *body;
    struct redirect *redirects;
    struct word *words;
    const char *name; // of a function, a coprocess or a loop's variable
    union {
        struct word *assignments;
        struct node *test;
        struct clause *clauses;
        struct expression *expressions;
        struct condition *condition;
    };
    struct symbol *symbol; // of a constant command name, once it has run
};

// How quotes, backslashes and tildes are read.
enum word_context {
    WORD_PLAIN,
    WORD_KEY,   // of an associative array, where ~ and <(...) are only text
    WORD_VALUE, // after = in an assignment
    WORD_IN_QUOTES,
    WORD_QUOTED_OPERAND, // the word in "${name:-word}"
    WORD_HERE_DOCUMENT,
    WORD_ARITHMETIC,
};

// These keep `text`, which ends with a NUL.
struct word word_of_text(struct pool *pool, const char *text);
struct subscript *subscript_of_text(struct pool *pool, const char *text);

void word_compile(struct shell *sh, struct word *word, enum word_context context);
struct part *parts_compile(struct shell *sh, struct pool *pool, const char *text,
                           enum word_context context);
// What stands between ${ and }. NULL if it is malformed.
struct parameter *parameter_compile(struct shell *sh, struct pool *pool, const char *text,
                                    enum word_context context);
// Reads NAME, NAME[SUBSCRIPT], a number or a special parameter. Returns its length, or 0.
size_t parameter_name_compile(struct shell *sh, struct pool *pool, const char *text,
                              struct parameter_name *name);
// The offset of the = in an assignment, or 0 if the text is none.
size_t assignment_equals_at(struct shell *sh, const char *text, size_t size);
struct assignment *assignment_of_word(struct shell *sh, struct word *word);
// Reads "(WORD...)". False after a syntax error, which it reports.
bool array_items_compile(struct shell *sh, struct pool *pool, const char *text,
                         struct array_item **items);

// The length of the quotation, expansion or bracket that `text` starts with; 0 if it never ends.
size_t syntax_extent(struct shell *sh, const char *text, size_t size, bool in_quotes);
bool syntax_is_keyword(const char *text);
// NULL past the last.
const char *syntax_keyword_at(size_t index);
bool syntax_is_unary_test(const char *text);
bool syntax_is_binary_test(const char *text);

// As `declare -f` shows them.
void syntax_print(struct str *out, const struct node *node);
// Without the body of a loop or a `case`.
void syntax_print_header(struct str *out, const struct node *node);
void syntax_print_function(struct str *out, const char *name, const struct node *body);

// A parsed program: trees in which every name is already resolved.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "utilities/awk/array.h"

// The comments name a node's `first`, `second` and `third`. Lists are linked by `next`.
enum node_kind {
    NODE_STRING,
    NODE_GLOBAL,
    NODE_LOCAL,
    NODE_SPECIAL,     // a variable that the interpreter watches
    NODE_ELEMENT,     // array, subscripts
    NODE_FIELD,       // number
    NODE_GROUP,       // list
    NODE_ASSIGN,      // target, value
    NODE_APPEND,      // target, list: stands for `target = target list`
    NODE_CONDITIONAL, // condition, then, else
    NODE_CONCATENATE, // list
    NODE_CALL,        // arguments
    NODE_BUILTIN,     // arguments

    NODE_NUMBER, // this and the expressions below always give numbers
    NODE_ADD,
    NODE_SUBTRACT,
    NODE_MULTIPLY,
    NODE_DIVIDE,
    NODE_MODULO,
    NODE_POWER,
    NODE_NEGATE,
    NODE_PLUS,
    NODE_UPDATE,      // target, operand; with `operation`
    NODE_POST_UPDATE, // the same, but gives the old value
    NODE_GETLINE,     // target or NULL, source; with `redirection`

    NODE_REGEX, // this and the expressions below give 0 or 1
    NODE_LESS,
    NODE_LESS_EQUAL,
    NODE_EQUAL,
    NODE_NOT_EQUAL,
    NODE_GREATER_EQUAL,
    NODE_GREATER,
    NODE_MATCH,
    NODE_NO_MATCH,
    NODE_IN, // array, subscripts
    NODE_NOT,
    NODE_AND,
    NODE_OR,
    NODE_RANGE, // start, stop

    NODE_BLOCK,  // statements
    NODE_PRINT,  // arguments, destination; with `redirection`
    NODE_PRINTF, // the same
    NODE_IF,     // condition, then, else
    NODE_WHILE,  // condition or NULL, body, step
    NODE_DO,     // condition, body
    NODE_FOR_IN, // variable, body, array
    NODE_SWITCH, // subject, cases
    NODE_CASE,   // label or NULL, statements
    NODE_DELETE, // array, subscripts or NULL
    NODE_BREAK,
    NODE_CONTINUE,
    NODE_NEXT,
    NODE_NEXTFILE,
    NODE_EXIT,   // status or NULL
    NODE_RETURN, // value or NULL
};

enum redirection {
    REDIRECT_NONE,
    REDIRECT_WRITE,
    REDIRECT_APPEND,
    REDIRECT_TO_COMMAND,
    REDIRECT_READ,
    REDIRECT_FROM_COMMAND,
};

// The first ones are watched, and are NODE_SPECIAL.
// clang-format off
#define AWK_VARIABLES(X)                                                                           \
    X(NF) X(FS) X(FPAT) X(FIELDWIDTHS) X(RS) X(OFS) X(ORS) X(SUBSEP) X(CONVFMT) X(OFMT)            \
    X(IGNORECASE) X(NR) X(FNR) X(RT) X(RSTART) X(RLENGTH) X(FILENAME) X(ERRNO) X(ARGC)             \
    X(ARGIND) X(ARGV) X(ENVIRON) X(PROCINFO)
// clang-format on

#define AWK_VARIABLE_ENUM(name) VARIABLE_##name,
enum variable { AWK_VARIABLES(AWK_VARIABLE_ENUM) VARIABLE_COUNT };
enum { WATCHED_COUNT = VARIABLE_NR };

struct node {
    enum node_kind kind;
    int line;
    int height;
    struct node *first;
    struct node *second;
    struct node *third;
    struct node *next;
    struct string *string; // a constant, the source of a regex, or a variable's name
    union {
        double number;
        struct regex *regex;
        struct value *global;
        size_t local;
        enum variable variable;
        enum node_kind operation;
        enum redirection redirection;
        struct function *function;
        const struct builtin *builtin;
        bool is_in_range;
    };
};

struct parameter {
    struct string *name;
    bool is_array; // so an unset variable that is passed for it becomes one
};

struct function {
    struct string *name;
    struct parameter *parameters;
    size_t parameter_count;
    struct node *body;
};

enum section {
    SECTION_BEGIN,
    SECTION_BEGINFILE,
    SECTION_MAIN,
    SECTION_ENDFILE,
    SECTION_END,
    SECTION_COUNT
};

struct program {
    struct node *sections[SECTION_COUNT]; // lists of statements
    struct value variables[VARIABLE_COUNT];
    struct array *globals;   // handles of values
    struct array *functions; // handles of functions
    bool uses_terminator;    // RT costs time in each record
    bool utf8;
    struct buffer possessions;
};

// Returns -1 for a malformed program. Free it in either case.
int awk_parse(struct program *program, const char *source, size_t size, bool utf8,
              struct error *error);

void awk_program_init(struct program *program, bool utf8);
void awk_program_free(struct program *program);

// These last as long as the program.
void *awk_program_allocate(struct program *program, size_t size);
struct string *awk_program_keep_string(struct program *program, struct string *string);
struct regex *awk_program_keep_regex(struct program *program, struct regex *regex);

// Makes `node` refer to the global variable that its `string` names.
void awk_program_bind(struct program *program, struct node *node);

// NULL if it has not been named.
struct function *awk_program_function(const struct program *program, const char *name, size_t size);

static inline bool gives_number(const struct node *node) {
    return node->kind >= NODE_NUMBER;
}

static inline bool is_variable(const struct node *node) {
    return node->kind == NODE_GLOBAL || node->kind == NODE_LOCAL;
}

// Whether it could hold an array.
static inline bool has_slot(const struct node *node) {
    return is_variable(node) || node->kind == NODE_ELEMENT;
}

static inline bool is_assignable(const struct node *node) {
    return node->kind >= NODE_GLOBAL && node->kind <= NODE_FIELD;
}

static inline size_t list_length(const struct node *list) {
    size_t length = 0;
    for (; list; list = list->next) {
        length++;
    }
    return length;
}

// The argument at `position`, counted from 0, or NULL.
static inline struct node *argument_at(const struct node *call, size_t position) {
    struct node *argument = call->first;
    for (; argument && position > 0; position--) {
        argument = argument->next;
    }
    return argument;
}

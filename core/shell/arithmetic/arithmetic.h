// Shell arithmetic: C's operators on 64-bit integers that wrap around.
#pragma once

#include "shell/variables/variables.h"

// These return false after an error, which they report.
bool arith_evaluate(struct shell *sh, struct expression *expression, int64_t *result);
// For text whose expansions have been done.
bool arith_evaluate_text(struct shell *sh, const char *text, int64_t *result);
// The text of the expression with its expansions done.
const char *arith_expand(struct shell *sh, struct expression *expression);

enum arith_operation {
    ARITH_NUMBER,
    ARITH_VARIABLE,
    ARITH_NEGATE,
    ARITH_NOT,
    ARITH_COMPLEMENT,
    ARITH_PRE_INCREMENT,
    ARITH_POST_INCREMENT,
    ARITH_ASSIGN,
    ARITH_CHOOSE,
    ARITH_CHAIN,
    ARITH_COMMA,
    ARITH_OR,
    ARITH_AND,
    ARITH_BIT_OR,
    ARITH_BIT_XOR,
    ARITH_BIT_AND,
    ARITH_EQUAL,
    ARITH_UNEQUAL,
    ARITH_LESS,
    ARITH_LESS_EQUAL,
    ARITH_GREATER,
    ARITH_GREATER_EQUAL,
    ARITH_SHIFT_LEFT,
    ARITH_SHIFT_RIGHT,
    ARITH_ADD,
    ARITH_SUBTRACT,
    ARITH_MULTIPLY,
    ARITH_DIVIDE,
    ARITH_REMAINDER,
    ARITH_POWER,
};

// Operators that group to the left form a chain, so that a long sum needs no deep recursion.
struct arith_node {
    enum arith_operation operation;
    enum arith_operation joined_by; // in a chain, or the operator before the = of an assignment
    struct arith_node *next;        // in a chain; also the branches after the test of a choice
    struct arith_node *operand;
    int64_t number; // also the step of an increment
    struct parameter_name name;
    const char *position; // in the text, for messages
};

// The tree points into `text`. NULL after an error, which it reports.
struct arith_node *arith_compile(struct shell *sh, struct pool *pool, const char *text);
void arith_report(struct shell *sh, const char *text, const char *problem, const char *position);

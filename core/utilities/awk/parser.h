// What the parsers of expressions and of statements share. An error jumps back to awk_parse.
#pragma once

#include "utilities/awk/lexer.h"
#include "utilities/awk/program.h"

#include <setjmp.h>

struct call_site {
    struct node *call;
    struct function *caller;
    struct call_site *next;
};

struct parser {
    struct lexer lexer;
    struct program *program;
    struct function *function; // that is being read
    enum section section;
    struct call_site *calls;
    int depth;
    int loops;
    int switches;
    bool is_in_print; // where > and | redirect
    int effects;      // counts what could assign to a variable
    struct error *error;
    jmp_buf failure;
};

__attribute__((format(printf, 2, 3))) _Noreturn void awk_parser_fail(struct parser *parser,
                                                                     const char *format, ...);
_Noreturn void awk_parser_unexpected(struct parser *parser);

bool awk_parser_accept(struct parser *parser, int token);
void awk_parser_expect(struct parser *parser, int token);
void awk_parser_skip_newlines(struct parser *parser);

// Call it on the way into anything that recurses, and decrement `depth` on the way out.
void awk_parser_descend(struct parser *parser);

struct node *awk_parser_node(struct parser *parser, enum node_kind kind, struct node *first,
                             struct node *second);

// Takes the current token, a name.
struct string *awk_parser_take_name(struct parser *parser);
struct function *awk_parser_take_function(struct parser *parser);

struct node *awk_parse_expression(struct parser *parser);
struct node *awk_parse_list(struct parser *parser);
struct node *awk_parse_primary(struct parser *parser);
struct node *awk_parse_sum(struct parser *parser);
struct node *awk_parse_getline(struct parser *parser, struct node *command);
struct node *awk_parse_block(struct parser *parser);

// Refuses what cannot be an array, and notes a parameter that is one.
struct node *awk_parser_as_array(struct parser *parser, struct node *node);

// Refuses a list in parentheses.
struct node *awk_parser_as_single(struct parser *parser, struct node *node);
struct node *awk_parser_as_target(struct parser *parser, struct node *node);
struct node *awk_parser_step(struct parser *parser, enum node_kind kind, struct node *target,
                             int token);

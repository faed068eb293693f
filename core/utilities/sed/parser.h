// What the parts of the parser share. An error jumps back to sed_parse.
#pragma once

#include "utilities/sed/script.h"

#include <setjmp.h>
#include <stdio.h>

struct parser {
    const char *at;
    const char *end;
    struct dialect dialect;
    struct script *script;
    size_t capacity;
    struct buffer blocks; // the positions of those that are open
    struct buffer pattern;
    struct buffer replacement;
    struct buffer converted;
    struct error *error;
    jmp_buf failure;
};

static inline int peek(const struct parser *parser) {
    return parser->at < parser->end ? (unsigned char)*parser->at : EOF;
}

static inline int next(struct parser *parser) {
    return parser->at < parser->end ? (unsigned char)*parser->at++ : EOF;
}

static inline bool accept_byte(struct parser *parser, int byte) {
    bool is_next = peek(parser) == byte;
    parser->at += is_next;
    return is_next;
}

static inline void skip_blanks(struct parser *parser) {
    while (accept_byte(parser, ' ') || accept_byte(parser, '\t') || accept_byte(parser, '\r')) {
    }
}

static inline bool is_at_command_end(const struct parser *parser) {
    int byte = peek(parser);
    return byte == EOF || byte == '\n' || byte == ';' || byte == '}' || byte == '#';
}

__attribute__((format(printf, 2, 3))) _Noreturn void sed_parser_fail(struct parser *parser,
                                                                     const char *format, ...);
uint64_t sed_parse_number(struct parser *parser);
char *sed_parse_file_name(struct parser *parser);
void sed_parser_check_sandbox(struct parser *parser);

// After a backslash: the byte that \n, \x41, \cA and the like mean. Takes nothing and gives -1 for
// others.
int sed_take_escape(const char **at, const char *end);

// Reads up to the delimiter and past it. False if the line ends first.
bool sed_parse_delimited(struct parser *parser, int delimiter, bool is_regex, struct buffer *text);

// Compiles `pattern`, or gives NULL if that is empty.
struct regex *sed_parser_compile(struct parser *parser, bool ignore_case, bool multiline);

void sed_parse_substitution(struct parser *parser, struct command *command);
void sed_parse_transliteration(struct parser *parser, struct command *command);

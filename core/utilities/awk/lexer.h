#pragma once

#include "utilities/awk/value.h"

// An operator of one character is that character.
enum token {
    TOKEN_END = 256,
    TOKEN_INVALID,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_NAME,
    TOKEN_CALL, // a name with a parenthesis right after it
    TOKEN_BUILTIN,
    TOKEN_ADD_ASSIGN, // these six are in the order of their nodes
    TOKEN_SUBTRACT_ASSIGN,
    TOKEN_MULTIPLY_ASSIGN,
    TOKEN_DIVIDE_ASSIGN,
    TOKEN_MODULO_ASSIGN,
    TOKEN_POWER_ASSIGN,
    TOKEN_INCREMENT,
    TOKEN_DECREMENT,
    TOKEN_LESS_EQUAL,
    TOKEN_EQUAL,
    TOKEN_NOT_EQUAL,
    TOKEN_GREATER_EQUAL,
    TOKEN_NO_MATCH,
    TOKEN_AND,
    TOKEN_OR,
    TOKEN_APPEND,
    TOKEN_BEGIN_RULE,
    TOKEN_BEGINFILE_RULE,
    TOKEN_ENDFILE_RULE,
    TOKEN_END_RULE,
    TOKEN_BREAK,
    TOKEN_CASE,
    TOKEN_CONTINUE,
    TOKEN_DEFAULT,
    TOKEN_DELETE,
    TOKEN_DO,
    TOKEN_ELSE,
    TOKEN_EXIT,
    TOKEN_FOR,
    TOKEN_FUNCTION,
    TOKEN_GETLINE,
    TOKEN_IF,
    TOKEN_IN,
    TOKEN_NEXT,
    TOKEN_NEXTFILE,
    TOKEN_PRINT,
    TOKEN_PRINTF,
    TOKEN_RETURN,
    TOKEN_SWITCH,
    TOKEN_WHILE,
};

struct lexer {
    int token;
    const char *start; // of the token
    const char *at;    // after it
    const char *end;
    int line;
    double number;
    const struct builtin *builtin;
};

void awk_lexer_advance(struct lexer *lexer);

// Reads the current token, which starts with a slash, again as a regex. False if it has no end.
bool awk_lexer_take_regex(struct lexer *lexer);

// The length of the name that starts the text, or 0.
size_t awk_name_length(const char *text, const char *end);

// Resolves the escapes of a string constant.
struct string *awk_unescape(const char *text, size_t size);

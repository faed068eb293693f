#include "utilities/awk/lexer.h"

#include "base/ascii.h"
#include "base/buffer.h"
#include "base/escape.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "utilities/awk/builtins.h"
#include "utilities/awk/number.h"

#include <string.h>

struct spelling {
    const char *text;
    int token;
};

static const struct spelling keywords[] = {
    {"BEGIN", TOKEN_BEGIN_RULE},
    {"BEGINFILE", TOKEN_BEGINFILE_RULE},
    {"END", TOKEN_END_RULE},
    {"ENDFILE", TOKEN_ENDFILE_RULE},
    {"break", TOKEN_BREAK},
    {"case", TOKEN_CASE},
    {"continue", TOKEN_CONTINUE},
    {"default", TOKEN_DEFAULT},
    {"delete", TOKEN_DELETE},
    {"do", TOKEN_DO},
    {"else", TOKEN_ELSE},
    {"exit", TOKEN_EXIT},
    {"for", TOKEN_FOR},
    {"func", TOKEN_FUNCTION},
    {"function", TOKEN_FUNCTION},
    {"getline", TOKEN_GETLINE},
    {"if", TOKEN_IF},
    {"in", TOKEN_IN},
    {"next", TOKEN_NEXT},
    {"nextfile", TOKEN_NEXTFILE},
    {"print", TOKEN_PRINT},
    {"printf", TOKEN_PRINTF},
    {"return", TOKEN_RETURN},
    {"switch", TOKEN_SWITCH},
    {"while", TOKEN_WHILE},
    // These would otherwise pass for empty arrays.
    {"FUNCTAB", TOKEN_INVALID},
    {"SYMTAB", TOKEN_INVALID},
};

static const struct spelling operators[] = {
    {"**=", TOKEN_POWER_ASSIGN},
    {"**", '^'},
    {"+=", TOKEN_ADD_ASSIGN},
    {"-=", TOKEN_SUBTRACT_ASSIGN},
    {"*=", TOKEN_MULTIPLY_ASSIGN},
    {"/=", TOKEN_DIVIDE_ASSIGN},
    {"%=", TOKEN_MODULO_ASSIGN},
    {"^=", TOKEN_POWER_ASSIGN},
    {"++", TOKEN_INCREMENT},
    {"--", TOKEN_DECREMENT},
    {"<=", TOKEN_LESS_EQUAL},
    {"==", TOKEN_EQUAL},
    {"!=", TOKEN_NOT_EQUAL},
    {">=", TOKEN_GREATER_EQUAL},
    {"!~", TOKEN_NO_MATCH},
    {"&&", TOKEN_AND},
    {"||", TOKEN_OR},
    {">>", TOKEN_APPEND},
    {"|&", TOKEN_INVALID},
};

static bool take(struct lexer *lexer, const char *text) {
    size_t size = strlen(text);
    if ((size_t)(lexer->end - lexer->at) < size || memcmp(lexer->at, text, size) != 0) {
        return false;
    }
    lexer->at += size;
    return true;
}

static void skip_blanks(struct lexer *lexer) {
    while (lexer->at < lexer->end) {
        if (*lexer->at == ' ' || *lexer->at == '\t' || *lexer->at == '\r') {
            lexer->at++;
        } else if (*lexer->at == '#') {
            const char *feed = memchr(lexer->at, '\n', (size_t)(lexer->end - lexer->at));
            lexer->at = feed ? feed : lexer->end;
        } else if (take(lexer, "\\\n") || take(lexer, "\\\r\n")) {
            lexer->line++;
        } else if (!take(lexer, UTF8_BYTE_ORDER_MARK)) {
            return;
        }
    }
}

size_t awk_name_length(const char *text, const char *end) {
    const char *at = text;
    while (at < end && (at > text ? is_name_part(*at) : is_name_start(*at))) {
        at++;
    }
    return (size_t)(at - text);
}

static int take_word(struct lexer *lexer, size_t size) {
    lexer->at += size;
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (is_word(lexer->start, size, keywords[i].text)) {
            return keywords[i].token;
        }
    }
    if ((lexer->builtin = awk_builtin_find(lexer->start, size))) {
        return TOKEN_BUILTIN;
    }
    return lexer->at < lexer->end && *lexer->at == '(' ? TOKEN_CALL : TOKEN_NAME;
}

static void skip_character(struct lexer *lexer) {
    if (take(lexer, "\\\n")) {
        lexer->line++;
    } else {
        lexer->at += *lexer->at == '\\' && lexer->at + 1 < lexer->end ? 2 : 1;
    }
}

static bool is_in_line(const struct lexer *lexer) {
    return lexer->at < lexer->end && *lexer->at != '\n';
}

static int take_string(struct lexer *lexer) {
    while (is_in_line(lexer)) {
        if (take(lexer, "\"")) {
            return TOKEN_STRING;
        }
        skip_character(lexer);
    }
    return TOKEN_INVALID;
}

static int take_token(struct lexer *lexer) {
    if (lexer->at == lexer->end) {
        return TOKEN_END;
    }
    size_t size = awk_name_length(lexer->at, lexer->end);
    if (size > 0) {
        return take_word(lexer, size);
    }
    if ((is_digit(*lexer->at) || *lexer->at == '.') &&
        (size = awk_scan_constant(lexer->at, (size_t)(lexer->end - lexer->at), &lexer->number))) {
        lexer->at += size;
        return TOKEN_NUMBER;
    }
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (take(lexer, operators[i].text)) {
            return operators[i].token;
        }
    }
    return take(lexer, "\"") ? take_string(lexer) : (unsigned char)*lexer->at++;
}

void awk_lexer_advance(struct lexer *lexer) {
    lexer->line += lexer->token == '\n' && lexer->at < lexer->end;
    skip_blanks(lexer);
    lexer->start = lexer->at;
    lexer->token = take_token(lexer);
}

bool awk_lexer_take_regex(struct lexer *lexer) {
    int brackets = 0; // 2 within [[:name:]]
    for (lexer->at = lexer->start + 1; is_in_line(lexer);) {
        if (brackets == 0 && take(lexer, "/")) {
            return true;
        }
        if (brackets == 0 && take(lexer, "[")) {
            brackets++;
            take(lexer, "^");
            take(lexer, "]");
        } else if (brackets == 1 && take(lexer, "[:")) {
            brackets++;
        } else if (brackets > 0 && take(lexer, "]")) {
            brackets--;
        } else {
            skip_character(lexer);
        }
    }
    return false;
}

struct string *awk_unescape(const char *text, size_t size) {
    AUTO_BUFFER struct buffer bytes = {0};
    for (const char *end = text + size; text < end;) {
        int byte = (unsigned char)*text++;
        if (byte == '\\' && text < end && (byte = escape_take(&text, end)) < 0 &&
            (byte = (unsigned char)*text++) == '\n') {
            continue;
        }
        buffer_append_byte(&bytes, byte);
    }
    return awk_string_new(buffer_data(&bytes), buffer_size(&bytes));
}

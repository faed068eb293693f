// What stands between delimiters: regular expressions, and the operands of s and y.
#include "utilities/sed/parser.h"

#include "base/ascii.h"
#include "base/escape.h"
#include "base/utf8.h"

#include <ctype.h>
#include <string.h>

int sed_take_escape(const char **at, const char *end) {
    if (*at == end || **at == 'b') {
        return -1;
    }
    const char *after = *at + 1;
    int byte;
    switch (**at) {
    case 'd': byte = escape_digits(&after, end, 10, 3); break;
    case 'o': byte = escape_digits(&after, end, 8, 3); break;
    case 'x': byte = escape_digits(&after, end, 16, 2); break;
    case 'c':
        after += end - after >= 2 && after[0] == '\\' && after[1] == '\\';
        byte = after < end ? toupper((unsigned char)*after++) ^ '@' : -1;
        break;
    default: byte = escape_control(**at);
    }
    *at = byte < 0 ? *at : after;
    return byte;
}

// The end of the bracket expression whose contents start at `at`, or NULL if it has none.
static const char *bracket_end(const char *at, const char *end) {
    at += at < end && *at == '^';
    at += at < end && *at == ']';
    for (char closer = '\0'; at < end && *at != '\n'; at++) {
        bool has_next = at + 1 < end;
        if (closer && *at == closer && has_next && at[1] == ']') {
            closer = '\0';
            at++;
        } else if (!closer && *at == '[' && has_next && is_one_of(at[1], ":.=")) {
            closer = *++at;
        } else if (!closer && *at == ']') {
            return at + 1;
        }
    }
    return NULL;
}

bool sed_parse_delimited(struct parser *parser, int delimiter, bool is_regex, struct buffer *text) {
    buffer_clear(text);
    buffer_reserve(text, 1);
    for (int byte; (byte = peek(parser)) != EOF && byte != '\n';) {
        const char *start = parser->at++;
        if (byte == delimiter) {
            return true;
        }
        if (byte == '[' && is_regex) {
            const char *after = bracket_end(parser->at, parser->end);
            if (!after) {
                return false;
            }
            parser->at = after;
        } else if (byte == '\\') {
            byte = next(parser);
            start += byte == '\n' || (byte == delimiter && (is_regex || byte != '&'));
        }
        buffer_append(text, start, (size_t)(parser->at - start));
    }
    return false;
}

static bool is_extension(const struct dialect *dialect, char letter) {
    return letter &&
           (strchr("wWsSbB<>`'", letter) || (!dialect->is_extended && strchr("+?|", letter)));
}

struct regex *sed_parser_compile(struct parser *parser, bool ignore_case, bool multiline) {
    if (buffer_size(&parser->pattern) == 0) {
        if (ignore_case || multiline) {
            sed_parser_fail(parser, "cannot specify modifiers on empty regexp");
        }
        return NULL;
    }
    struct buffer *text = &parser->converted;
    buffer_clear(text);
    const char *at = buffer_data(&parser->pattern);
    for (const char *end = at + buffer_size(&parser->pattern); at < end;) {
        int byte = (unsigned char)*at++;
        if (byte == '\\' && at < end && (byte = sed_take_escape(&at, end)) < 0) {
            if (!parser->dialect.is_posix || !is_extension(&parser->dialect, *at)) {
                buffer_append_byte(text, '\\');
            }
            byte = (unsigned char)*at++;
        }
        buffer_append_byte(text, byte);
    }
    struct regex_options options = {
        .syntax = parser->dialect.is_extended ? REGEX_EXTENDED : REGEX_BASIC,
        .utf8 = parser->dialect.utf8,
        .ignore_case = ignore_case,
        .multiline = multiline,
        .strict = true,
        .checks_classes = true,
        .balanced = true,
    };
    struct error error;
    struct regex *regex = regex_compile(buffer_data(text), buffer_size(text), options, &error);
    if (!regex) {
        sed_parser_fail(parser, "%s", error.what);
    }
    return regex;
}

static void parse_operands(struct parser *parser, char name) {
    int delimiter = next(parser);
    if (delimiter >= 0x80 && parser->dialect.utf8) {
        sed_parser_fail(parser, "delimiter character is not a single-byte character");
    }
    if (delimiter == '\n' ||
        !sed_parse_delimited(parser, delimiter, name == 's', &parser->pattern) ||
        !sed_parse_delimited(parser, delimiter, false, &parser->replacement)) {
        sed_parser_fail(parser, "unterminated `%c' command", name);
    }
}

static void add_part(struct substitution *substitution, enum part_kind kind, size_t number) {
    buffer_append(&substitution->parts, &(struct part){kind, number}, sizeof(struct part));
    if (kind == PART_GROUP && number >= substitution->group_count) {
        substitution->group_count = number + 1;
    }
}

static void add_text(struct command *command, int byte) {
    struct buffer *parts = &command->substitution.parts;
    struct part *last = buffer_size(parts) > 0
                            ? (struct part *)(buffer_data(parts) + buffer_size(parts)) - 1
                            : NULL;
    if (last && last->kind == PART_TEXT) {
        last->number++;
    } else {
        add_part(&command->substitution, PART_TEXT, 1);
    }
    buffer_append_byte(&command->text, byte);
}

static void parse_replacement(const struct parser *parser, struct command *command) {
    struct substitution *substitution = &command->substitution;
    const char *at = buffer_data(&parser->replacement);
    for (const char *end = at + buffer_size(&parser->replacement); at < end;) {
        int byte = (unsigned char)*at++;
        if (byte == '&') {
            add_part(substitution, PART_GROUP, 0);
        } else if (byte != '\\' || at == end || (byte = sed_take_escape(&at, end)) >= 0) {
            add_text(command, byte);
        } else if (is_digit(*at)) {
            add_part(substitution, PART_GROUP, (size_t)(*at++ - '0'));
        } else if (is_one_of(*at, "ULEul") && !parser->dialect.is_posix) {
            add_part(substitution, (enum part_kind) * at++, 0);
        } else {
            add_text(command, *at++);
        }
    }
}

static void parse_occurrence(struct parser *parser, struct substitution *substitution) {
    if (substitution->occurrence > 0) {
        sed_parser_fail(parser, "multiple number options to `s' command");
    }
    if ((substitution->occurrence = sed_parse_number(parser)) == 0) {
        sed_parser_fail(parser, "number option to `s' command may not be zero");
    }
}

static void set_once(struct parser *parser, bool *flag, char letter) {
    if (*flag) {
        sed_parser_fail(parser, "multiple `%c' options to `s' command", letter);
    }
    *flag = true;
}

static void parse_flags(struct parser *parser, struct command *command,
                        struct regex_options *options) {
    struct substitution *substitution = &command->substitution;
    while (skip_blanks(parser), !is_at_command_end(parser)) {
        if (is_digit(peek(parser))) {
            parse_occurrence(parser, substitution);
            continue;
        }
        int flag = next(parser);
        switch (parser->dialect.is_posix && !strchr("gpw", flag) ? '?' : flag) {
        case 'g': set_once(parser, &substitution->is_global, 'g'); break;
        case 'p': set_once(parser, &substitution->prints, 'p'); break;
        case 'i':
        case 'I': options->ignore_case = true; break;
        case 'm':
        case 'M': options->multiline = true; break;
        case 'e':
            sed_parser_check_sandbox(parser);
            substitution->evaluates = true;
            substitution->prints_first = substitution->prints;
            break;
        case 'w': command->operand = sed_parse_file_name(parser); break;
        default: sed_parser_fail(parser, "unknown option to `s'");
        }
    }
}

void sed_parse_substitution(struct parser *parser, struct command *command) {
    struct substitution *substitution = &command->substitution;
    struct regex_options options = {0};
    substitution->group_count = 1;
    parse_operands(parser, 's');
    parse_replacement(parser, command);
    parse_flags(parser, command, &options);
    substitution->occurrence += substitution->occurrence == 0;
    substitution->regex = sed_parser_compile(parser, options.ignore_case, options.multiline);
    if (substitution->regex && substitution->group_count > regex_group_count(substitution->regex)) {
        sed_parser_fail(parser, "invalid reference \\%zu on `s' command's RHS",
                        substitution->group_count - 1);
    }
}

int32_t sed_take_character(const char **at, const char *end, bool utf8) {
    int32_t byte = (unsigned char)**at;
    int32_t character = byte < 0x80 ? byte : UTF8_INVALID;
    *at += utf8 ? utf8_decode(*at, (size_t)(end - *at), &character) : 1;
    return character == UTF8_INVALID ? -byte : character;
}

// In place. Returns the new end.
static const char *unescape(struct buffer *text) {
    char *out = buffer_data(text);
    for (const char *at = out, *end = at + buffer_size(text); at < end;) {
        int byte = (unsigned char)*at++;
        if (byte == '\\' && (byte = sed_take_escape(&at, end)) < 0) {
            byte = '\\';
            at += at < end && *at == '\\';
        }
        *out++ = (char)byte;
    }
    return out;
}

void sed_parse_transliteration(struct parser *parser, struct command *command) {
    parse_operands(parser, 'y');
    const char *from = buffer_data(&parser->pattern);
    const char *from_end = unescape(&parser->pattern);
    const char *to = buffer_data(&parser->replacement);
    const char *to_end = unescape(&parser->replacement);
    while (from < from_end && to < to_end) {
        struct mapping mapping = {sed_take_character(&from, from_end, parser->dialect.utf8),
                                  sed_take_character(&to, to_end, parser->dialect.utf8)};
        buffer_append(&command->text, &mapping, sizeof mapping);
    }
    if (from < from_end || to < to_end) {
        sed_parser_fail(parser, "strings for `y' command are different lengths");
    }
}

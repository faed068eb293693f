#include "utilities/sed/parser.h"

#include "base/ascii.h"
#include "base/memory.h"

#include <errno.h>
#include <limits.h>
#include <search.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void sed_parser_fail(struct parser *parser, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    parser->error->number = 0;
    vsnprintf(parser->error->what, sizeof parser->error->what, format, arguments);
    va_end(arguments);
    longjmp(parser->failure, 1);
}

uint64_t sed_parse_number(struct parser *parser) {
    uint64_t number = 0;
    for (skip_blanks(parser); is_digit(peek(parser)); parser->at++) {
        number = number > INT64_MAX / 20 ? number : number * 10 + (uint64_t)(*parser->at - '0');
    }
    return number;
}

static char *take_until(struct parser *parser, const char *stops) {
    skip_blanks(parser);
    const char *start = parser->at;
    while (parser->at < parser->end && !strchr(stops, *parser->at)) {
        parser->at++;
    }
    size_t size = (size_t)(parser->at - start);
    return memory_copy_part(start, size);
}

void sed_parser_check_sandbox(struct parser *parser) {
    if (parser->dialect.is_sandboxed) {
        sed_parser_fail(parser, "e/r/w commands disabled in sandbox mode");
    }
}

char *sed_parse_file_name(struct parser *parser) {
    sed_parser_check_sandbox(parser);
    skip_blanks(parser);
    if (peek(parser) == EOF || peek(parser) == '\n') {
        sed_parser_fail(parser, "missing filename in r/R/w/W commands");
    }
    return take_until(parser, "\n");
}

static bool accept_extension(struct parser *parser, int byte) {
    skip_blanks(parser);
    return !parser->dialect.is_posix && accept_byte(parser, byte);
}

static void parse_regex_address(struct parser *parser, struct address *address) {
    accept_byte(parser, '\\');
    if (!sed_parse_delimited(parser, next(parser), true, &parser->pattern)) {
        sed_parser_fail(parser, "unterminated address regex");
    }
    bool ignore_case = false;
    bool multiline = false;
    while (accept_extension(parser, 'I') || accept_extension(parser, 'M')) {
        *(parser->at[-1] == 'I' ? &ignore_case : &multiline) = true;
    }
    address->kind = ADDRESS_REGEX;
    address->regex = sed_parser_compile(parser, ignore_case, multiline);
}

static void parse_address(struct parser *parser, struct address *address) {
    skip_blanks(parser);
    if (peek(parser) == '/' || peek(parser) == '\\') {
        parse_regex_address(parser, address);
    } else if (is_digit(peek(parser))) {
        address->line = sed_parse_number(parser);
        address->step = accept_extension(parser, '~') ? sed_parse_number(parser) : 0;
        address->kind = address->step > 0 ? ADDRESS_EVERY : ADDRESS_LINE;
    } else if (accept_byte(parser, '$')) {
        address->kind = ADDRESS_LAST;
    } else if (accept_extension(parser, '+') || accept_extension(parser, '~')) {
        address->kind = parser->at[-1] == '+' ? ADDRESS_FURTHER : ADDRESS_MULTIPLE;
        address->step = sed_parse_number(parser);
    }
    skip_blanks(parser);
}

static void parse_addresses(struct parser *parser, struct command *command) {
    parse_address(parser, &command->first);
    if (command->first.kind >= ADDRESS_FURTHER) {
        sed_parser_fail(parser, "invalid usage of +N or ~N as first address");
    }
    if (command->first.kind != ADDRESS_NONE && accept_byte(parser, ',')) {
        parse_address(parser, &command->second);
        if (command->second.kind == ADDRESS_NONE) {
            sed_parser_fail(parser, "unexpected `,'");
        }
    }
    bool may_start_before = command->second.kind == ADDRESS_REGEX ||
                            (command->second.kind == ADDRESS_NONE && peek(parser) == 'r');
    if (is_before_first_line(&command->first) && (!may_start_before || parser->dialect.is_posix)) {
        sed_parser_fail(parser, "invalid usage of line address 0");
    }
    command->is_negated = accept_byte(parser, '!');
    skip_blanks(parser);
}

// The text of a, c and i. `a\` with no text adds only a newline that the input lacks.
static void parse_text(struct parser *parser, struct buffer *text) {
    skip_blanks(parser);
    if (accept_byte(parser, '\\')) {
        if (peek(parser) == EOF || (accept_byte(parser, '\n') && peek(parser) == EOF)) {
            return;
        }
    } else if (peek(parser) == EOF || parser->dialect.is_posix) {
        sed_parser_fail(parser, "expected \\ after `a', `c' or `i'");
    }
    for (int byte; (byte = next(parser)) != EOF && byte != '\n';) {
        if (byte == '\\' && (byte = sed_take_escape(&parser->at, parser->end)) < 0 &&
            (byte = next(parser)) == EOF) {
            break;
        }
        buffer_append_byte(text, byte);
    }
    buffer_append_byte(text, '\n');
}

static void close_block(struct parser *parser) {
    size_t position;
    if (buffer_size(&parser->blocks) == 0) {
        sed_parser_fail(parser, "unexpected `}'");
    }
    parser->blocks.end -= sizeof position;
    memcpy(&position, parser->blocks.block + parser->blocks.end, sizeof position);
    parser->script->commands[position].target = parser->script->count;
}

static void check_command(struct parser *parser, const struct command *command) {
    if (!is_one_of(command->name, parser->dialect.is_posix
                                      ? "#:={}DGHNPabcdghilnpqrstwxy"
                                      : "#:={}DFGHNPQRTWabcdeghilnpqrstvwxyz")) {
        if (command->name == '\n' || command->name == ';') {
            sed_parser_fail(parser, "missing command");
        }
        sed_parser_fail(parser, "unknown command: `%c'", command->name);
    }
    if (command->first.kind != ADDRESS_NONE && is_one_of(command->name, "#:}")) {
        sed_parser_fail(parser, "%c doesn't want any addresses", command->name);
    }
    if (command->second.kind != ADDRESS_NONE && is_one_of(command->name, "qQ")) {
        sed_parser_fail(parser, "command only uses one address");
    }
}

// Returns whether another command may follow with nothing between.
static bool parse_operand(struct parser *parser, struct command *command) {
    switch (command->name) {
    case '{':
        buffer_append(&parser->blocks, &(size_t){parser->script->count - 1}, sizeof(size_t));
        return true;
    case '}': close_block(parser); return false;
    case '#': command->operand = take_until(parser, "\n"); return false;
    case 'e':
        sed_parser_check_sandbox(parser);
        command->operand = take_until(parser, "\n");
        return false;
    case ':':
    case 'b':
    case 't':
    case 'T':
    case 'v':
        command->operand = take_until(parser, "\n\r\t ;}#");
        if (command->name == ':' && !*command->operand) {
            sed_parser_fail(parser, "\":\" lacks a label");
        }
        return true;
    case 'a':
    case 'c':
    case 'i': parse_text(parser, &command->text); return true;
    case 'r':
    case 'R':
    case 'w':
    case 'W': command->operand = sed_parse_file_name(parser); return false;
    case 'l':
    case 'q':
    case 'Q':
        skip_blanks(parser);
        command->number = is_digit(peek(parser)) ? (int)(sed_parse_number(parser) & INT_MAX) : -1;
        return false;
    case 's': sed_parse_substitution(parser, command); return false;
    case 'y': sed_parse_transliteration(parser, command); return false;
    default: return false;
    }
}

static struct command *add_command(struct parser *parser) {
    struct script *script = parser->script;
    if (script->count == parser->capacity) {
        parser->capacity = 2 * parser->capacity + 1;
        script->commands =
            memory_resize(script->commands, parser->capacity * sizeof *script->commands);
    }
    script->commands[script->count] = (struct command){0};
    return &script->commands[script->count++];
}

static void parse_command(struct parser *parser) {
    struct command *command = add_command(parser);
    parse_addresses(parser, command);
    command->name = peek(parser) == EOF ? '\n' : (char)next(parser);
    check_command(parser, command);
    if (!parse_operand(parser, command) && (skip_blanks(parser), !is_at_command_end(parser))) {
        parser->at++;
        sed_parser_fail(parser, "extra characters after command");
    }
}

static int by_label(const void *left, const void *right) {
    return strcmp(((const struct command *)left)->operand,
                  ((const struct command *)right)->operand);
}

static void keep_command(void *command) {
    (void)command;
}

static int resolve_labels(struct parser *parser) {
    struct script *script = parser->script;
    void *labels = NULL;
    for (size_t i = script->count; i-- > 0;) {
        if (script->commands[i].name == ':') {
            tsearch(&script->commands[i], &labels, by_label);
        }
    }
    const char *missing = NULL;
    for (size_t i = 0; i < script->count; i++) {
        struct command *command = &script->commands[i];
        if (is_one_of(command->name, "btT")) {
            struct command *const *label = tfind(command, &labels, by_label);
            command->target = label ? (size_t)(*label - script->commands) + 1 : script->count;
            missing = !label && *command->operand ? command->operand : missing;
        }
    }
    tdestroy(labels, keep_command);
    return missing ? error_set(parser->error, ENOENT, "can't find label for jump to `%s'", missing)
                   : 0;
}

static int parse_script(struct parser *parser) {
    if (setjmp(parser->failure)) {
        return -1;
    }
    while (skip_blanks(parser), peek(parser) != EOF) {
        if (!accept_byte(parser, '\n') && !accept_byte(parser, ';')) {
            parse_command(parser);
        }
    }
    if (buffer_size(&parser->blocks) > 0) {
        sed_parser_fail(parser, "unmatched `{'");
    }
    return resolve_labels(parser);
}

int sed_parse(struct script *script, const char *text, size_t size, struct dialect dialect,
              struct error *error, size_t *offset) {
    *script = (struct script){0};
    struct parser parser = {text, text + size, dialect, script, .error = error};
    int result = parse_script(&parser);
    *offset = (size_t)(parser.at - text);
    buffer_free(&parser.blocks);
    buffer_free(&parser.pattern);
    buffer_free(&parser.replacement);
    buffer_free(&parser.converted);
    return result;
}

void sed_script_free(struct script *script) {
    for (size_t i = 0; i < script->count; i++) {
        struct command *command = &script->commands[i];
        regex_free(command->first.regex);
        regex_free(command->second.regex);
        regex_free(command->substitution.regex);
        buffer_free(&command->substitution.parts);
        buffer_free(&command->text);
        free(command->operand);
        free(command->table);
    }
    free(script->commands);
}

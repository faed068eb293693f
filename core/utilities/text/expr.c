#include "base/memory.h"
#include "base/utf8.h"
#include "regex/regex.h"
#include "utilities/match.h"
#include "utilities/utility.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INVALID = 2, DEEPEST = 1000 };
enum level { OR, AND, COMPARISON, SUM, PRODUCT, MATCH, PRIMARY };

static const char *const operators[PRIMARY][8] = {
    [OR] = {"|"},
    [AND] = {"&"},
    [COMPARISON] = {"<", "<=", "=", "==", "!=", ">=", ">"},
    [SUM] = {"+", "-"},
    [PRODUCT] = {"*", "/", "%"},
    [MATCH] = {":"},
};

// Every value is a text, and lives until the end.
struct parser {
    char **next;
    int depth;
    bool utf8;
};

static const char *from_integer(int64_t number) {
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, number);
    return memory_copy_text(text);
}

static bool consists_of(const char *text, const char *digits) {
    text += *text == '-';
    return *text && !text[strspn(text, digits)];
}

static bool is_integer(const char *text) {
    return consists_of(text, "0123456789");
}

static bool is_false(const char *text) {
    return !*text || consists_of(text, "0");
}

static _Noreturn void refuse_size(void) {
    utility_fail("an integer does not fit in 64 bits");
}

static int64_t to_integer(const char *text) {
    if (!is_integer(text)) {
        utility_fail("non-integer argument");
    }
    errno = 0;
    int64_t number = strtoll(text, NULL, 10);
    if (errno) {
        refuse_size();
    }
    return number;
}

static const char *calculate(char operation, int64_t left, int64_t right) {
    if (right == 0 && (operation == '/' || operation == '%')) {
        utility_fail("division by zero");
    }
    __int128 result = left;
    switch (operation) {
    case '+': result += right; break;
    case '-': result -= right; break;
    case '*': result *= right; break;
    case '/': result /= right; break;
    case '%': result %= right; break;
    default: break;
    }
    if (result != (int64_t)result) {
        refuse_size();
    }
    return from_integer((int64_t)result);
}

static const char *compare(const char *operation, const char *left, const char *right) {
    int order = strcmp(left, right);
    if (is_integer(left) && is_integer(right)) {
        order = (to_integer(left) > to_integer(right)) - (to_integer(left) < to_integer(right));
    }
    int sign = order < 0 ? '<' : order > 0 ? '>' : '=';
    return (*operation == '!' ? order != 0 : strchr(operation, sign) != NULL) ? "1" : "0";
}

static const char *match(const struct parser *parser, const char *text, const char *pattern) {
    struct regex *regex = match_compile_basic(span_of_text(pattern));
    struct regex_group groups[2];
    bool is_found = match_find(regex, span_of_text(text), 0, groups, 2) && groups[0].start == 0;
    bool has_group = regex_group_count(regex) > 1;
    regex_free(regex);
    if (!has_group) {
        return from_integer(is_found ? (int64_t)characters_count(parser->utf8, text, groups[0].end)
                                     : 0);
    }
    return is_found && groups[1].start >= 0
               ? memory_copy_part(text + groups[1].start, groups[1].end - groups[1].start)
               : "";
}

static const char *find_any(const struct parser *parser, const char *text, const char *wanted) {
    for (int64_t position = 1; *text; position++) {
        size_t size = characters_skip(parser->utf8, text, strnlen(text, UTF8_LONGEST), 1);
        if (memmem(wanted, strlen(wanted), text, size)) {
            return from_integer(position);
        }
        text += size;
    }
    return "0";
}

static const char *substring(const struct parser *parser, const char *text, const char *position,
                             const char *length) {
    long long first = is_integer(position) ? strtoll(position, NULL, 10) : 0;
    long long count = is_integer(length) ? strtoll(length, NULL, 10) : 0;
    if (first < 1 || count < 1) {
        return "";
    }
    text += characters_skip(parser->utf8, text, strlen(text), (size_t)first - 1);
    return memory_copy_part(text, characters_skip(parser->utf8, text, strlen(text), (size_t)count));
}

static bool accept(struct parser *parser, const char *word) {
    bool is_next = *parser->next && strcmp(*parser->next, word) == 0;
    parser->next += is_next;
    return is_next;
}

static const char *take_word(struct parser *parser) {
    if (!*parser->next) {
        utility_fail("syntax error: missing argument after '%s'", parser->next[-1]);
    }
    return *parser->next++;
}

// Where a value is not `needed`, working it out cannot fail.
static const char *parse(struct parser *parser, enum level level, bool needed);

static const char *parse_primary(struct parser *parser, bool needed) {
    const char *word = take_word(parser);
    if (strcmp(word, "+") == 0) {
        return take_word(parser);
    }
    if (strcmp(word, "(") == 0) {
        const char *value = parse(parser, OR, needed);
        if (!accept(parser, ")")) {
            utility_fail("syntax error: expecting ')'");
        }
        return value;
    }
    if (strcmp(word, ")") == 0) {
        utility_fail("syntax error: unexpected ')'");
    }
    if (strcmp(word, "length") == 0) {
        const char *text = parse(parser, PRIMARY, needed);
        return from_integer((int64_t)characters_count(parser->utf8, text, strlen(text)));
    }
    if (strcmp(word, "match") != 0 && strcmp(word, "index") != 0 && strcmp(word, "substr") != 0) {
        return word;
    }
    const char *text = parse(parser, PRIMARY, needed);
    const char *second = parse(parser, PRIMARY, needed);
    switch (*word) {
    case 'm': return needed ? match(parser, text, second) : "";
    case 'i': return find_any(parser, text, second);
    default: return substring(parser, text, second, parse(parser, PRIMARY, needed));
    }
}

static const char *apply(const struct parser *parser, enum level level, const char *operation,
                         const char *left, const char *right) {
    switch (level) {
    case OR: return !is_false(left) ? left : !is_false(right) ? right : "0";
    case AND: return is_false(left) || is_false(right) ? "0" : left;
    case COMPARISON: return compare(operation, left, right);
    case MATCH: return match(parser, left, right);
    default: return calculate(*operation, to_integer(left), to_integer(right));
    }
}

static const char *accept_operator(struct parser *parser, enum level level) {
    const char *const *operation = operators[level];
    while (*operation && !accept(parser, *operation)) {
        operation++;
    }
    return *operation;
}

static const char *parse(struct parser *parser, enum level level, bool needed) {
    if (level == PRIMARY) {
        if (++parser->depth > DEEPEST) {
            utility_fail("the expression nests more than %d deep", DEEPEST);
        }
        const char *value = parse_primary(parser, needed);
        parser->depth--;
        return value;
    }
    const char *left = parse(parser, level + 1, needed);
    for (const char *operation; (operation = accept_operator(parser, level));) {
        bool is_decided = level <= AND && is_false(left) == (level == AND);
        const char *right = parse(parser, level + 1, needed && !is_decided);
        left = needed ? apply(parser, level, operation, left, right) : left;
    }
    return left;
}

static int expr_main(int argc, char **argv) {
    utility_set_trouble_status(INVALID);
    struct parser parser = {.next = argv + (argc > 0), .utf8 = utf8_is_enabled()};
    accept(&parser, "--");
    if (!*parser.next) {
        utility_fail("missing operand");
    }
    const char *value = parse(&parser, OR, true);
    if (*parser.next) {
        utility_fail("syntax error: unexpected argument '%s'", *parser.next);
    }
    puts(value);
    utility_exit(is_false(value));
}

UTILITY("expr", expr_main);

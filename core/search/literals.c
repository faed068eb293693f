#include "search/literals.h"

#include <ctype.h>
#include <string.h>

// Texts of which one is in every match. The longer the shortest of them, the more they rule out.
struct candidate {
    struct buffer expression;
    size_t shortest;
};

struct parser {
    const char *at;
    bool lost; // it met syntax that could change what the rest means
};

static void free_candidate(struct candidate *candidate) {
    buffer_free(&candidate->expression);
    candidate->shortest = 0;
}

// Leaves `offered` empty.
static void keep_better(struct candidate *best, struct candidate *offered) {
    if (offered->shortest > best->shortest) {
        struct candidate worse = *best;
        *best = *offered;
        *offered = worse;
    }
    free_candidate(offered);
}

static void skip_class(struct parser *parser) {
    const char *at = parser->at + 1;
    at += *at == '^';
    at += *at == ']';
    while (*at && *at != ']' && !parser->lost) {
        size_t name = at[0] == '[' && at[1] == ':' ? strspn(at + 2, "^abcdefghilmnoprstuwx") : 0;
        if (name > 0 && strncmp(at + 2 + name, ":]", 2) == 0) {
            at += name + 4;
        } else {
            parser->lost = at[0] == '\\' && strchr("QEc", at[1]);
            at += at[0] == '\\' && at[1] ? 2 : 1;
        }
    }
    parser->at = at + (*at == ']');
}

enum repetition { ONCE, ONCE_OR_MORE, MAYBE_NEVER };

static enum repetition skip_quantifiers(struct parser *parser) {
    enum repetition repetition = ONCE;
    for (;;) {
        const char *at = parser->at;
        size_t inside = *at == '{' ? strspn(at + 1, "0123456789, \t") : 0;
        if (*at == '{' && at[inside + 1] == '}') {
            parser->at += inside + 2;
        } else if (*at && strchr("*+?", *at)) {
            parser->at++;
        } else {
            return repetition;
        }
        bool required = *at == '+' || (*at == '{' && at[1] >= '1' && at[1] <= '9');
        repetition = required && repetition != MAYBE_NEVER ? ONCE_OR_MORE : MAYBE_NEVER;
    }
}

static struct candidate parse_alternatives(struct parser *parser);

// The size of (?=, (?!, (?<= or (?<!, or 0 for another group.
static size_t lookaround_opening(const char *group) {
    if (group[1] != '?') {
        return 0;
    }
    size_t sign = group[2] == '<' ? 3 : 2;
    return group[sign] == '=' || group[sign] == '!' ? sign + 1 : 0;
}

static struct candidate parse_group(struct parser *parser) {
    size_t lookaround = lookaround_opening(parser->at);
    parser->at += lookaround ? lookaround : strncmp(parser->at, "(?:", 3) == 0 ? 3 : 1;
    parser->lost = *parser->at == '?' || *parser->at == '*';
    struct candidate inside = parse_alternatives(parser);
    parser->at += *parser->at == ')';
    inside.shortest = lookaround ? 0 : inside.shortest;
    return inside;
}

// Returns the size of the plain character that the atom stands for, which ends where the parser
// then is; 0 for any other atom.
static size_t parse_atom(struct parser *parser) {
    const char *start = parser->at;
    if (*start == '[') {
        skip_class(parser);
        return 0;
    }
    if (*start == '\\') {
        bool plain = ispunct((unsigned char)start[1]) || start[1] == ' ';
        parser->lost = !plain && (!start[1] || !strchr("bBdDsSwWAzZhHt", start[1]));
        parser->at += parser->lost ? 0 : 2;
        return plain;
    }
    do {
        parser->at++;
    } while ((*parser->at & 0xC0) == 0x80);
    return strchr(".^${", *start) ? 0 : (size_t)(parser->at - start);
}

static void append_character(struct candidate *run, const char *bytes, size_t size) {
    if (ispunct((unsigned char)*bytes)) {
        buffer_append(&run->expression, "\\", 1);
    }
    buffer_append(&run->expression, bytes, size);
    run->shortest += size;
}

static struct candidate parse_sequence(struct parser *parser) {
    struct candidate best = {0};
    struct candidate run = {0};
    while (!parser->lost && *parser->at && *parser->at != '|' && *parser->at != ')') {
        struct candidate group = {0};
        size_t size = 0;
        if (*parser->at == '(') {
            group = parse_group(parser);
        } else {
            size = parse_atom(parser);
        }
        const char *character = parser->at - size;
        enum repetition repetition = skip_quantifiers(parser);
        if (size > 0 && repetition != MAYBE_NEVER) {
            append_character(&run, character, size);
        }
        if (size == 0 || repetition != ONCE) {
            keep_better(&best, &run);
        }
        group.shortest = repetition == MAYBE_NEVER ? 0 : group.shortest;
        keep_better(&best, &group);
    }
    keep_better(&best, &run);
    return best;
}

// PCRE2 has already refused a pattern that nests deeply.
static struct candidate parse_alternatives(struct parser *parser) {
    struct candidate all = parse_sequence(parser);
    while (!parser->lost && *parser->at == '|') {
        parser->at++;
        struct candidate next = parse_sequence(parser);
        all.shortest = next.shortest < all.shortest ? next.shortest : all.shortest;
        if (all.shortest > 0) {
            buffer_append(&all.expression, "|", 1);
            buffer_append(&all.expression, buffer_data(&next.expression),
                          buffer_size(&next.expression));
        }
        free_candidate(&next);
    }
    return all;
}

bool literals_required(const char *pattern, struct buffer *expression) {
    struct parser parser = {.at = pattern};
    struct candidate found = parse_alternatives(&parser);
    bool usable = !parser.lost && !*parser.at && found.shortest > 0;
    if (usable) {
        buffer_append(expression, buffer_data(&found.expression), buffer_size(&found.expression));
    }
    free_candidate(&found);
    return usable;
}

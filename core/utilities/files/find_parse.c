// The operators of find's expressions.
#include "base/memory.h"
#include "utilities/files/find_parser.h"
#include "utilities/time/moment.h"

#include <stdlib.h>
#include <string.h>

enum { DEEPEST_NESTING = 200 };

static struct find_node *new_node(struct finder *finder, enum find_kind kind,
                                  struct find_node *operands) {
    struct find_node *node = memory_zeroed(sizeof *node);
    node->kind = kind;
    node->operands = operands;
    node->older = finder->newest;
    return finder->newest = node;
}

static bool is_at(const struct find_parser *parser, const char *word, const char *other) {
    return *parser->at && (strcmp(*parser->at, word) == 0 || strcmp(*parser->at, other) == 0);
}

static bool take(struct find_parser *parser, const char *word, const char *other) {
    bool found = is_at(parser, word, other);
    parser->at += found;
    return found;
}

static bool is_at_end_of_conjunction(const struct find_parser *parser) {
    return !*parser->at || is_at(parser, ")", ",") || is_at(parser, "-o", "-or");
}

static struct find_node *parse_list(struct find_parser *parser, enum find_kind kind);

static struct find_node *parse_group(struct find_parser *parser) {
    if (++parser->depth > DEEPEST_NESTING) {
        error_set(parser->error, 0, "brackets are nested more than %d deep", DEEPEST_NESTING);
        return NULL;
    }
    struct find_node *node = parse_list(parser, FIND_SEQUENCE);
    parser->depth--;
    if (node && !take(parser, ")", ")")) {
        error_set(
            parser->error, 0,
            "invalid expression; I was expecting to find a ')' somewhere but did not see one.");
        return NULL;
    }
    return node;
}

static struct find_node *parse_term(struct find_parser *parser) {
    bool is_negated = false;
    while (take(parser, "!", "-not")) {
        is_negated = !is_negated;
    }
    struct find_node *node = NULL;
    if (is_at_end_of_conjunction(parser) || is_at(parser, "-a", "-and")) {
        error_set(parser->error, 0, "expected an expression %s '%s'",
                  *parser->at ? "before" : "after", parser->at[*parser->at ? 0 : -1]);
    } else if (take(parser, "(", "(")) {
        node = parse_group(parser);
    } else {
        node = new_node(parser->finder, FIND_TRUE, NULL);
        node = find_parse_primary(parser, node) < 0 ? NULL : node;
    }
    return node && is_negated ? new_node(parser->finder, FIND_NOT, node) : node;
}

static bool take_operator(struct find_parser *parser, enum find_kind kind) {
    switch (kind) {
    case FIND_SEQUENCE: return take(parser, ",", ",");
    case FIND_ANY: return take(parser, "-o", "-or");
    default: return take(parser, "-a", "-and") || !is_at_end_of_conjunction(parser);
    }
}

// Each kind of list is made of lists of the kind before it.
static struct find_node *parse_list(struct find_parser *parser, enum find_kind kind) {
    struct find_node *first = NULL;
    struct find_node **place = &first;
    do {
        *place = kind == FIND_ALL ? parse_term(parser) : parse_list(parser, kind - 1);
        if (!*place) {
            return NULL;
        }
        place = &(*place)->next;
    } while (take_operator(parser, kind));
    return first->next ? new_node(parser->finder, kind, first) : first;
}

static bool has_kind(const struct finder *finder, enum find_kind first, enum find_kind last) {
    const struct find_node *node = finder->newest;
    while (node && (node->kind < first || node->kind > last)) {
        node = node->older;
    }
    return node;
}

int find_parse(struct finder *finder, char **words, struct error *error) {
    struct find_parser parser = {
        .finder = finder, .at = words, .error = error, .now = moment_now(), .syntax = REGEX_EMACS};
    struct find_node *expression =
        *words ? parse_list(&parser, FIND_SEQUENCE) : new_node(finder, FIND_TRUE, NULL);
    if (!expression) {
        return -1;
    }
    if (*parser.at) {
        return error_set(error, 0, "you have too many ')'");
    }
    if (finder->contents_first && !parser.asked_for_depth &&
        has_kind(finder, FIND_PRUNE, FIND_PRUNE)) {
        return error_set(error, 0,
                         "-delete turns on -depth, under which -prune protects nothing; to go on "
                         "anyway, say -depth");
    }
    if (!has_kind(finder, FIND_PRINT, FIND_LIST)) {
        expression->next = new_node(finder, FIND_PRINT, NULL);
        expression->next->flags = '\n';
        expression = new_node(finder, FIND_ALL, expression);
    }
    finder->expression = expression;
    return 0;
}

void find_free(struct finder *finder) {
    for (struct find_node *node; (node = finder->newest); free(node)) {
        finder->newest = node->older;
        if (node->kind == FIND_REGEX) {
            regex_free(node->regex);
        }
    }
}

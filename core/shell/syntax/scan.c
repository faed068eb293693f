// Finds where a word ends, and the quotations and expansions in it.
#include "shell/syntax/parser.h"

static void fail_unmatched(struct parser *p, int close) {
    parser_fail(p, "unexpected EOF while looking for matching `%c'", close);
}

// For quotes in which nothing nests. The opening one has been read, here as below.
static void scan_flat(struct parser *p, int close, bool has_escapes) {
    for (int c; (c = source_byte(p, 0)) != END_OF_INPUT;) {
        p->at += c == '\\' && has_escapes && source_byte(p, 1) != END_OF_INPUT ? 2 : 1;
        if (c == close) {
            return;
        }
    }
    fail_unmatched(p, close);
}

static void scan_escaped(struct parser *p) {
    p->at += source_byte(p, 0) != END_OF_INPUT;
}

static void scan_after_parenthesis(struct parser *p) {
    if (source_peek(p) == '(') {
        scan_brackets(p, '(', ')', false);
    } else {
        parse_substitution(p);
    }
}

static void scan_dollar(struct parser *p, bool in_quotes) {
    if (source_accept(p, '(')) {
        scan_after_parenthesis(p);
    } else if (source_accept(p, '{')) {
        scan_brackets(p, 0, '}', in_quotes);
    } else if (source_accept(p, '[')) {
        scan_brackets(p, '[', ']', false);
    } else if (!in_quotes && source_accept(p, '\'')) {
        scan_flat(p, '\'', true);
    } else {
        source_accept(p, '$');
    }
}

static void scan_double_quotes(struct parser *p) {
    for (int c; (c = source_peek(p)) != END_OF_INPUT;) {
        p->at++;
        switch (c) {
        case '"': return;
        case '\\': scan_escaped(p); break;
        case '`': scan_flat(p, '`', true); break;
        case '$': scan_dollar(p, true); break;
        default: break;
        }
    }
    fail_unmatched(p, '"');
}

// Reads the rest of whatever the byte `c` began.
static void scan_after(struct parser *p, int c) {
    switch (c) {
    case '\\': scan_escaped(p); break;
    case '\'': scan_flat(p, '\'', false); break;
    case '`': scan_flat(p, '`', true); break;
    case '"': scan_double_quotes(p); break;
    case '$': scan_dollar(p, false); break;
    default: break;
    }
}

void scan_brackets(struct parser *p, int open, int close, bool in_quotes) {
    if (!parser_descend(p)) {
        return;
    }
    bool plain_apostrophes = in_quotes && p->shell->options[OPTION_POSIX];
    for (size_t unclosed = 1; unclosed > 0;) {
        int c = source_peek(p);
        if (c == END_OF_INPUT) {
            fail_unmatched(p, close);
            break;
        }
        p->at++;
        if (c == close) {
            unclosed--;
        } else if (c == open) {
            unclosed++;
        } else if (c == '$' && close == ')' && source_peek(p) == '{') {
            continue;
        } else if (c != '\'' || !plain_apostrophes) {
            plain_apostrophes &= !is_one_of(c, "#%/^,");
            scan_after(p, c);
        }
    }
    p->depth--;
}

size_t syntax_extent(struct shell *sh, const char *text, size_t size, bool in_quotes) {
    struct pool pool = {0};
    struct parser p;
    parser_open(&p, sh, text, size, 0);
    p.pool = &pool;
    p.quiet = true;
    p.at = 1;
    switch (*text) {
    case '$': scan_dollar(&p, in_quotes); break;
    case '[': scan_brackets(&p, '[', ']', false); break;
    case '(': scan_brackets(&p, '(', ')', false); break;
    case '<':
    case '>':
        p.at++;
        scan_after_parenthesis(&p);
        break;
    default: scan_after(&p, *text); break;
    }
    parser_close(&p);
    pool_free(&pool);
    return p.failed ? 0 : p.at;
}

static bool has_plain_subscript(struct parser *p) {
    size_t ahead = 1;
    while (source_peek(p) == '[' && is_name_part(source_byte(p, ahead))) {
        ahead++;
    }
    return source_peek(p) == '[' && source_byte(p, ahead) == ']';
}

// Reads as much of NAME[SUBSCRIPT]+= as there is, and a list after it. True for an assignment.
static bool scan_assignment(struct parser *p, enum lex_mode mode, struct scanned_list *list) {
    if (!is_name_start(source_peek(p))) {
        return false;
    }
    while (is_name_part(source_peek(p))) {
        p->at++;
    }
    if ((mode == LEX_COMMAND || (mode == LEX_DECLARATION && has_plain_subscript(p))) &&
        source_accept(p, '[')) {
        scan_brackets(p, '[', ']', false);
    }
    if (source_peek(p) == '+' && source_byte(p, 1) == '=') {
        p->at++;
    }
    if (!source_accept(p, '=')) {
        return false;
    }
    if ((mode == LEX_COMMAND || mode == LEX_DECLARATION) && source_accept(p, '(')) {
        list->start = p->at;
        list->words = parse_array_words(p);
        list->end = p->at - 1;
    }
    return true;
}

// True if the word is certainly an assignment.
bool scan_word(struct parser *p, enum lex_mode mode, struct scanned_list *list) {
    bool extended = mode == LEX_PATTERN || p->shell->options[OPTION_EXTGLOB];
    if (mode == LEX_ARRAY_ITEM && source_accept(p, '[')) {
        scan_brackets(p, '[', ']', false);
    }
    bool is_assignment = scan_assignment(p, mode, list);
    for (;;) {
        int c = source_peek(p);
        switch (c) {
        case END_OF_INPUT:
        case ' ':
        case '\t':
        case '\n':
        case ';':
        case '&':
        case ')': return is_assignment;
        case '|':
        case '(':
            if (mode != LEX_REGEX) {
                return is_assignment;
            }
            p->at++;
            if (c == '(') {
                scan_brackets(p, '(', ')', false);
            }
            break;
        case '<':
        case '>':
            if (source_byte(p, 1) != '(') {
                return is_assignment;
            }
            p->at += 2;
            scan_after_parenthesis(p);
            break;
        case '?':
        case '*':
        case '+':
        case '@':
        case '!':
            p->at++;
            if (extended && source_accept(p, '(')) {
                scan_brackets(p, '(', ')', false);
            }
            break;
        default: p->at++; scan_after(p, c);
        }
    }
}

#include "utilities/awk/splitter.h"

#include "base/ascii.h"
#include "base/utf8.h"

#include <endian.h>
#include <string.h>

static inline bool is_blank(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\n';
}

// The first byte that is a space or a control character. Looks at eight at a time.
static inline const char *skip_graphic(const char *at, const char *end) {
    const uint64_t ones = 0x0101010101010101;
    for (uint64_t word; end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        word = le64toh(word);
        uint64_t low = (word - ones * (' ' + 1)) & ~word & ones * 0x80;
        if (low) {
            return at + __builtin_ctzll(low) / 8;
        }
    }
    while (at < end && (unsigned char)*at > ' ') {
        at++;
    }
    return at;
}

static size_t split_at_blanks(struct split *split, struct piece *fields, size_t most) {
    const char *at = split->text + split->at;
    const char *end = split->text + split->size;
    size_t count = 0;
    while (count < most) {
        while (at < end && is_blank(*at)) {
            at++;
        }
        if (at == end) {
            split->is_done = true;
            break;
        }
        const char *start = at;
        do {
            at = skip_graphic(at + 1, end);
        } while (at < end && !is_blank(*at));
        fields[count++] = (struct piece){start, (size_t)(at - start)};
    }
    split->at = (size_t)(at - split->text);
    return count;
}

static bool take(struct split *split, size_t end, size_t next, struct piece *field) {
    *field = (struct piece){split->text + split->at, end - split->at};
    split->at = next;
    return true;
}

static bool take_rest(struct split *split, struct piece *field) {
    split->is_done = true;
    return take(split, split->size, split->size, field);
}

static bool next_at_byte(struct split *split, struct piece *field) {
    const char *found =
        memchr(split->text + split->at, split->splitter->byte, split->size - split->at);
    if (!found) {
        return take_rest(split, field);
    }
    size_t end = (size_t)(found - split->text);
    return take(split, end, end + 1, field);
}

enum regex_result awk_search_separator(struct regex *regex, struct piece text, size_t start,
                                       struct regex_group *match) {
    enum regex_result result;
    while ((result = regex_search(regex, text.data, text.size, start, match, 1)) == REGEX_MATCH &&
           match->start == match->end) {
        start = (size_t)match->end + 1;
    }
    return result;
}

static bool next_at_regex(struct split *split, struct piece *field) {
    struct regex_group match;
    struct piece text = {split->text, split->size};
    enum regex_result result =
        awk_search_separator(split->splitter->regex, text, split->at, &match);
    split->was_too_hard = result == REGEX_TOO_HARD;
    return result == REGEX_MATCH ? take(split, (size_t)match.start, (size_t)match.end, field)
                                 : take_rest(split, field);
}

// The offset `count` characters on, or else that of the end.
static size_t offset_after(const struct split *split, size_t count) {
    size_t left = split->size - split->at;
    return split->at + characters_skip(split->splitter->utf8, split->text + split->at, left, count);
}

static bool next_characters(struct split *split, size_t count, struct piece *field) {
    size_t end = offset_after(split, count);
    return end > split->at && take(split, end, end, field);
}

// An empty match is a field, but not right after the field before it.
static bool next_by_pattern(struct split *split, struct piece *field) {
    struct regex *regex = split->splitter->regex;
    struct regex_group match;
    enum regex_result result = regex_search(regex, split->text, split->size, split->at, &match, 1);
    if (result == REGEX_MATCH && split->has_begun && (size_t)match.end == split->at) {
        if (split->at == split->size) {
            return false;
        }
        result = regex_search(regex, split->text, split->size, offset_after(split, 1), &match, 1);
    }
    split->has_begun = true;
    split->was_too_hard = result == REGEX_TOO_HARD;
    if (result != REGEX_MATCH) {
        return false;
    }
    split->at = (size_t)match.start;
    return take(split, (size_t)match.end, (size_t)match.end, field);
}

static size_t take_count(const char **at) {
    if (**at == '*') {
        ++*at;
        return SIZE_MAX;
    }
    return is_digit(**at) ? strtoul(*at, (char **)at, 10) : 0;
}

// Takes "[SKIP:]WIDTH". The width is 0 where that is not next.
static size_t take_width(const char **at, size_t *skip) {
    *at += strspn(*at, " \t");
    size_t width = take_count(at);
    *skip = 0;
    if (**at == ':') {
        ++*at;
        *skip = width;
        width = take_count(at);
    }
    return width;
}

bool awk_widths_are_valid(const char *widths) {
    while (take_width(&widths, &(size_t){0}) > 0) {
    }
    return *widths == '\0';
}

static bool next_by_width(struct split *split, struct piece *field) {
    size_t skip;
    size_t width = take_width(&split->widths, &skip);
    split->at = offset_after(split, skip);
    return next_characters(split, width, field);
}

static bool next_field(struct split *split, struct piece *field) {
    switch (split->splitter->rule) {
    case SPLIT_AT_BYTE: return next_at_byte(split, field);
    case SPLIT_AT_REGEX: return next_at_regex(split, field);
    case SPLIT_BY_PATTERN: return next_by_pattern(split, field);
    case SPLIT_BY_WIDTHS: return next_by_width(split, field);
    default: return next_characters(split, 1, field);
    }
}

size_t awk_split_next(struct split *split, struct piece *fields, size_t most) {
    if (split->splitter->rule == SPLIT_AT_BLANKS) {
        return split_at_blanks(split, fields, most);
    }
    size_t count = 0;
    while (count < most && !split->is_done) {
        if (next_field(split, &fields[count])) {
            count++;
        } else {
            split->is_done = true;
        }
    }
    return count;
}

#include "utilities/grep/matches.h"

#include "base/ascii.h"
#include "base/cleanup.h"
#include "base/memory.h"
#include "base/utf8.h"

#include <stdlib.h>

struct matches matches_in(const struct query *query, struct span line) {
    struct matches matches;
    line.size -= !query->syntax.multiline && line.data[line.size - 1] == query->delimiter;
    matches.query = query;
    matches.text = line;
    matches.next = 0;
    matches.groups->end = -1;
    return matches;
}

bool matches_next(struct matches *matches) {
    const struct query *query = matches->query;
    struct regex_group *match = matches->groups;
    struct span text = matches->text;
    size_t group_count = query->replacement ? PATTERNS_MOST_GROUPS : 1;
    ptrdiff_t previous_end = match->end;
    while (matches->next <= text.size &&
           patterns_find(query->patterns, text, matches->next, match, group_count)) {
        matches->next = (size_t)match->end;
        if (match->end > match->start) {
            return true;
        }
        matches->next = characters_step(query->syntax.utf8, text.data, text.size, matches->next);
        if (query->is_ripgrep && match->end != previous_end) {
            return true;
        }
    }
    return false;
}

static struct span group_text(const struct matches *matches, size_t index) {
    if (index >= PATTERNS_MOST_GROUPS || matches->groups[index].start < 0) {
        return (struct span){0};
    }
    struct regex_group group = matches->groups[index];
    return (struct span){matches->text.data + group.start, (size_t)(group.end - group.start)};
}

// Takes $1 or ${1} at `*at`. False, with nothing taken, for a dollar that is only text.
static bool take_reference(const struct matches *matches, const char **at, struct span *text) {
    bool has_braces = (*at)[1] == '{';
    const char *name = *at + 1 + has_braces;
    const char *end = name;
    while (is_name_part(*end)) {
        end++;
    }
    if (end == name || (has_braces && *end != '}')) {
        return false;
    }
    char *digits_end;
    size_t index = strtoul(name, &digits_end, 10);
    if (digits_end != end) {
        AUTO_FREE char *copy = memory_copy_part(name, (size_t)(end - name));
        index = (size_t)patterns_group_named(matches->query->patterns, copy);
    }
    *text = group_text(matches, index);
    *at = end + has_braces;
    return true;
}

struct span matches_text(const struct matches *matches, struct buffer *scratch) {
    const char *at = matches->query->replacement;
    if (!at) {
        return group_text(matches, 0);
    }
    span_keep((struct span){0}, scratch);
    while (*at) {
        struct span text = {(char *)at, 1};
        if (*at != '$' || !take_reference(matches, &at, &text)) {
            at += at[0] == '$' && at[1] == '$' ? 2 : 1;
        }
        buffer_append(scratch, text.data, text.size);
    }
    return span_of_buffer(scratch);
}

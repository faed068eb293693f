#include "search/glob.h"

#include "base/cleanup.h"
#include "base/memory.h"

#include <string.h>

enum { MOST_BRACES = 64 };

static const char *class_members(const char *open) {
    return open + 1 + (open[1] == '!' || open[1] == '^');
}

// The end of the character, escape or class at `at`; NULL where it is cut short.
static const char *token_end(const char *at) {
    if (*at == '\\') {
        return at[1] ? at + 2 : NULL;
    }
    if (*at != '[') {
        return at + 1;
    }
    const char *members = class_members(at);
    const char *close = *members ? strchr(members + 1, ']') : NULL;
    return close ? close + 1 : NULL;
}

static const char *find_fault(const char *glob) {
    int depth = 0;
    int braces = 0;
    for (const char *at = glob; *at; at = token_end(at)) {
        if (!token_end(at)) {
            return *at == '[' ? "a [ has no ]" : "it ends in a backslash";
        }
        braces += *at == '{';
        depth += *at == '{' ? 1 : *at == '}' && depth > 0 ? -1 : 0;
    }
    return depth > 0 ? "a { has no }" : braces > MOST_BRACES ? "it has too many braces" : NULL;
}

// The first of `stops` that is outside all braces from `at` on, or the end of the glob.
static const char *find_outside_braces(const char *at, const char *stops) {
    for (int depth = 0; *at && (depth > 0 || !strchr(stops, *at)); at = token_end(at)) {
        depth += *at == '{' ? 1 : *at == '}' && depth > 0 ? -1 : 0;
    }
    return at;
}

static bool expand(const char *glob, struct buffer *alternatives, int *room) {
    const char *open = find_outside_braces(glob, "{");
    if (!*open) {
        buffer_append(alternatives, glob, strlen(glob) + 1);
        return --*room >= 0;
    }
    const char *close = find_outside_braces(open + 1, "}");
    AUTO_FREE char *chosen = memory_copy_text(glob);
    for (const char *choice = open + 1, *end; choice <= close; choice = end + 1) {
        end = find_outside_braces(choice, ",}");
        char *rest = mempcpy(chosen + (open - glob), choice, (size_t)(end - choice));
        memcpy(rest, close + 1, strlen(close + 1) + 1);
        if (!expand(chosen, alternatives, room)) {
            return false;
        }
    }
    return true;
}

int glob_expand(const char *glob, struct buffer *alternatives, struct error *error) {
    const char *fault = strlen(glob) > GLOB_LONGEST ? "it is too long" : find_fault(glob);
    size_t end = buffer_size(alternatives);
    if (!fault && !expand(glob, alternatives, &(int){GLOB_MOST_ALTERNATIVES})) {
        alternatives->end = alternatives->start + end;
        fault = "its braces give too many alternatives";
    }
    return fault ? error_set(error, 0, "the glob is malformed: %s", fault) : 0;
}

static bool class_has(const char *open, const char *close, unsigned char byte) {
    const unsigned char *member = (const unsigned char *)class_members(open);
    bool negated = (const char *)member != open + 1;
    for (; (const char *)member < close; member++) {
        unsigned char low = *member;
        if (member[1] == '-' && (const char *)member + 2 < close) {
            member += 2;
        }
        if (low <= byte && byte <= *member) {
            return !negated;
        }
    }
    return negated;
}

static bool token_matches(const char *token, const char *end, char byte) {
    return *token == '[' ? class_has(token, end - 1, (unsigned char)byte)
                         : *token == '?' || end[-1] == byte;
}

static bool ends_name(char byte) {
    return byte == '/' || byte == '\0';
}

// Matches one name of a path, and on success moves both to the ends of theirs. Only the latest star
// is ever tried again: whatever an earlier one could take, it can take too.
static bool name_matches(const char **glob, const char **path) {
    const char *token = *glob;
    const char *at = *path;
    const char *after_star = NULL;
    const char *starred = NULL;
    while (!ends_name(*token) || !ends_name(*at)) {
        if (*token == '*') {
            after_star = ++token;
            starred = at;
        } else if (!ends_name(*token) && !ends_name(*at) &&
                   token_matches(token, token_end(token), *at)) {
            token = token_end(token);
            at++;
        } else if (after_star && !ends_name(*starred)) {
            token = after_star;
            at = ++starred;
        } else {
            return false;
        }
    }
    *glob = token;
    *path = at;
    return true;
}

// The same method one level up, with names for characters and `**` for the star.
bool glob_matches(const char *glob, const char *path) {
    const char *after_stars = NULL;
    const char *starred = NULL;
    for (;;) {
        if (glob[0] == '*' && glob[1] == '*' && ends_name(glob[2])) {
            if (!glob[2]) {
                return true;
            }
            after_stars = glob += 3;
            starred = path;
        } else if (name_matches(&glob, &path) && *glob == *path) {
            if (!*glob) {
                return true;
            }
            glob++;
            path++;
        } else if (after_stars && (starred = strchr(starred, '/'))) {
            glob = after_stars;
            path = ++starred;
        } else {
            return false;
        }
    }
}

// The operator =~.
#include "regex/regex.h"
#include "base/memory.h"
#include "shell/execution/execution.h"
#include "shell/expansion/expansion.h"

#include <stdlib.h>

enum { CACHED_REGEXES = 16 };

// Loops match against the same few expressions again and again.
struct regex_cache {
    struct cached_regex {
        char *text;
        unsigned flags;
        struct regex *regex;
    } entries[CACHED_REGEXES];
    size_t oldest;
};

static void forget_regex(struct cached_regex *entry) {
    regex_free(entry->regex);
    free(entry->text);
}

void regex_cache_free(struct shell *sh) {
    for (size_t i = 0; sh->regex_cache && i < CACHED_REGEXES; i++) {
        forget_regex(&sh->regex_cache->entries[i]);
    }
    free(sh->regex_cache);
}

static struct regex *compiled_regex(struct shell *sh, const char *text) {
    struct regex_cache *cache = sh->regex_cache =
        sh->regex_cache ? sh->regex_cache : memory_zeroed(sizeof *cache);
    unsigned flags = expand_pattern_flags(sh, true);
    for (const struct cached_regex *entry = cache->entries; entry < cache->entries + CACHED_REGEXES;
         entry++) {
        if (entry->text && entry->flags == flags && same_text(entry->text, text)) {
            return entry->regex;
        }
    }
    struct cached_regex *entry = &cache->entries[cache->oldest++ % CACHED_REGEXES];
    struct regex_options options = {.syntax = REGEX_EXTENDED,
                                    .utf8 = sh->utf8,
                                    .ignore_case = flags & WILDCARD_IGNORE_CASE,
                                    .strict = true};
    struct error error;
    forget_regex(entry);
    *entry = (struct cached_regex){memory_copy_text(text), flags,
                                   regex_compile(text, strlen(text), options, &error)};
    return entry->regex;
}

int test_regex(struct shell *sh, const char *text, const char *expression) {
    struct regex *regex = compiled_regex(sh, expression);
    if (!regex) {
        return STATUS_USAGE;
    }
    size_t count = regex_group_count(regex);
    struct regex_group *groups = pool_take(&sh->scratch, count * sizeof *groups);
    enum regex_result result = regex_search(regex, text, strlen(text), 0, groups, count);
    if (result == REGEX_TOO_HARD) {
        shell_error(sh, "%s: the regular expression needs too much work", expression);
        return STATUS_USAGE;
    }
    struct array *array = variable_fill_array(sh, "BASH_REMATCH", false);
    for (size_t i = 0; array && result == REGEX_MATCH && i < count; i++) {
        array_push(array, groups[i].start < 0 ? "" : text + groups[i].start,
                   groups[i].end - groups[i].start);
    }
    return result != REGEX_MATCH;
}

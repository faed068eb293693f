#include "utilities/grep/patterns.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "regex/translate.h"
#include "search/sieve.h"
#include "utilities/grep/string_set.h"
#include "utilities/match.h"

enum {
    MOST_SIEVED = 16,            // for more patterns, a set of strings is quicker than a sieve
    BYTES_BEFORE_SIEVE = 4 << 10 // it takes longer to make than less text takes to search
};

struct patterns {
    struct regex_options options;
    struct regex **expressions;
    size_t count;
    struct string_set *strings;

    struct buffer all; // every pattern, for PCRE2, until the sieve is made of it
    size_t searched;
    pcre2_code *sieve;
    pcre2_match_data *sieve_data;
};

void pattern_list_add(struct buffer *list, const char *text) {
    buffer_append_text(list, text);
    buffer_append(list, "\n", 1);
}

void pattern_list_add_file(struct buffer *list, const char *name, bool drops_returns) {
    struct input input;
    input_require(&input, name);
    for (struct span line; input_bare_line(&input, '\n', &line);) {
        line.size -= drops_returns && line.size > 0 && line.data[line.size - 1] == '\r';
        buffer_append(list, line.data, line.size);
        buffer_append(list, "\n", 1);
    }
    input_finish(&input);
}

static bool add_as_string(struct patterns *patterns, struct span text) {
    struct regex_options options = patterns->options;
    options.ignore_case = false;
    options.extent = REGEX_ANYWHERE;
    struct regex_translation translation = {0};
    bool is_string =
        regex_translate(text.data, text.size, options, &translation, &(struct error){0}) == 0 &&
        translation.is_plain && (translation.is_ascii || !patterns->options.ignore_case);
    if (is_string) {
        string_set_add(patterns->strings, span_of_buffer(&translation.plain));
    }
    regex_translation_free(&translation);
    return is_string;
}

static void add_to_sieve(struct patterns *patterns, struct span text) {
    struct regex_translation translation = {0};
    regex_translate(text.data, text.size, patterns->options, &translation, &(struct error){0});
    buffer_append(&patterns->all, "|", patterns->count > 1);
    buffer_append(&patterns->all, buffer_data(&translation.text), buffer_size(&translation.text));
    regex_translation_free(&translation);
}

struct patterns *patterns_compile(struct span list, struct regex_options options) {
    struct patterns *patterns = memory_zeroed(sizeof *patterns);
    size_t count = bytes_count(list.data, list.size, '\n');
    patterns->options = options;
    patterns->expressions = memory_zeroed(count * sizeof(struct regex *));
    patterns->strings = count > MOST_SIEVED && !options.multiline ? string_set_new(options) : NULL;
    bool is_sieved = count > 0 && count <= MOST_SIEVED && !memchr(list.data, '\0', list.size);
    for (char *at = list.data; count > 0; count--) {
        struct span text = {at, (size_t)((char *)rawmemchr(at, '\n') - at)};
        at += text.size + 1;
        if (!patterns->strings || !add_as_string(patterns, text)) {
            patterns->expressions[patterns->count++] = match_compile(text, options);
        }
        if (is_sieved) {
            add_to_sieve(patterns, text);
        }
    }
    return patterns;
}

bool patterns_find(struct patterns *patterns, struct span text, size_t start,
                   struct regex_group *groups, size_t group_count) {
    struct regex_group match[PATTERNS_MOST_GROUPS];
    bool found = patterns->strings && string_set_find(patterns->strings, text, start, match);
    for (size_t i = 0; found && i < group_count; i++) {
        groups[i] = i == 0 ? *match : (struct regex_group){-1, -1};
    }
    // Perl's syntax prefers the earlier of two alternatives, and POSIX the longer.
    bool prefers_longer = patterns->options.syntax != REGEX_PERL;
    for (size_t i = 0; i < patterns->count && !(found && group_count == 0); i++) {
        bool matches = match_find(patterns->expressions[i], text, start, match, group_count);
        if (matches && group_count > 0 &&
            (!found || match->start < groups->start ||
             (prefers_longer && match->start == groups->start && match->end > groups->end))) {
            memcpy(groups, match, group_count * sizeof *groups);
        }
        found |= matches;
    }
    return found;
}

int patterns_group_named(const struct patterns *patterns, const char *name) {
    int number = -1;
    for (size_t i = 0; i < patterns->count && number < 0; i++) {
        number = regex_group_named(patterns->expressions[i], name);
    }
    return number;
}

static void prepare_sieve(struct patterns *patterns, size_t size) {
    if (buffer_size(&patterns->all) > 0 && (patterns->searched += size) > BYTES_BEFORE_SIEVE) {
        buffer_append_byte(&patterns->all, '\0');
        patterns->sieve_data = pcre2_match_data_create(1, NULL);
        if (patterns->sieve_data) {
            patterns->sieve =
                sieve_compile(buffer_data(&patterns->all), false, patterns->options.ignore_case);
        }
        buffer_free(&patterns->all);
    }
}

// The lines from the one that holds `first` to the one that holds `last`.
static struct span lines_around(struct span text, const char *first, const char *last,
                                char delimiter) {
    char *limit = text.data + text.size;
    char *before = first > text.data ? memrchr(text.data, delimiter, first - text.data) : NULL;
    char *start = before ? before + 1 : text.data;
    char *end = memchr(last, delimiter, (size_t)(limit - last));
    return (struct span){start, (size_t)((end ? end + 1 : limit) - start)};
}

static bool next_lines(struct patterns *patterns, struct span text, char delimiter,
                       struct span *lines) {
    struct regex_group match;
    size_t size = 0; // through the last line of the matches so far, which touch each other
    for (size_t at = 0; at < text.size && patterns_find(patterns, text, at, &match, 1);) {
        bool is_empty = match.end == match.start;
        if (size > 0 ? (size_t)match.start >= size
                     : (size_t)match.start == text.size && text.data[text.size - 1] == delimiter) {
            break;
        }
        const char *first = size > 0 ? lines->data : text.data + match.start;
        *lines = lines_around(text, first, text.data + match.end - !is_empty, delimiter);
        size = (size_t)(lines->data + lines->size - text.data);
        at = (size_t)match.end + is_empty;
    }
    return size > 0;
}

bool patterns_next_line(struct patterns *patterns, struct span text, char delimiter,
                        struct span *line) {
    if (patterns->options.multiline) {
        return next_lines(patterns, text, delimiter, line);
    }
    prepare_sieve(patterns, text.size);
    for (const char *limit = text.data + text.size; text.size > 0;) {
        const char *candidate =
            patterns->sieve ? sieve_find(patterns->sieve, patterns->sieve_data, text.data, limit)
                            : text.data;
        if (!candidate) {
            return false;
        }
        *line = lines_around(text, candidate, candidate, delimiter);
        char *next = line->data + line->size;
        struct span bare = {line->data, line->size - (next[-1] == delimiter)};
        if (patterns_find(patterns, bare, 0, NULL, 0)) {
            return true;
        }
        text = (struct span){next, (size_t)(limit - next)};
    }
    return false;
}

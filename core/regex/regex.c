#include "regex/regex.h"

#include "base/memory.h"
#include "base/utf8.h"
#include "regex/translate.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHORT_TEXT = 512,
    // Work is counted in bytes of text. Machine code repays its making after about this much.
    WORK_BEFORE_JIT = 8 << 10,
    WORK_OF_A_CALL = 64,
    QUICK_BACKTRACKS = 1000000,
    MOST_BACKTRACKS = 2000000000,
    FIRST_STACK = 32 << 10,
    MOST_STACK = 256 << 20,
    AUTOMATON_WORKSPACE = 1 << 16,
};

enum method {
    FIRST_MATCH, // backtracking
    EVERY_MATCH, // backtracking through all the matches at one place
    AUTOMATON,   // slow but never exponential; knows no groups
    METHOD_COUNT,
};

struct program {
    pcre2_code *code; // made at its first use
    size_t work;
    bool was_jit_tried;
    bool has_jit;
};

struct regex {
    struct regex_options options;
    struct regex_translation translation;
    size_t group_count;
    struct program programs[METHOD_COUNT][2]; // for bytes, and for Unicode
    pcre2_match_data *data;
    pcre2_match_context *context;
    pcre2_jit_stack *stack; // only once the machine's own has been too small
};

struct search {
    struct regex *regex;
    PCRE2_SPTR text;
    size_t size;
    bool is_unicode;
    struct regex_group *groups;
    size_t group_count;
};

static uint32_t flags_for(const struct regex *regex, enum method method, bool is_unicode) {
    const struct regex_options *options = &regex->options;
    uint32_t flags = PCRE2_DOLLAR_ENDONLY;
    flags |= options->syntax == REGEX_PERL ? 0 : PCRE2_DOTALL;
    flags |= options->ignore_case ? PCRE2_CASELESS : 0;
    flags |= options->multiline ? PCRE2_MULTILINE | PCRE2_ALT_CIRCUMFLEX : 0;
    flags |= method == FIRST_MATCH ? 0 : PCRE2_NO_AUTO_POSSESS;
    flags |= method == EVERY_MATCH ? PCRE2_ANCHORED : 0;
    if (is_unicode) {
        flags |= PCRE2_UTF | PCRE2_UCP | (method == AUTOMATON ? 0 : PCRE2_MATCH_INVALID_UTF);
    }
    return flags;
}

static pcre2_code *compile(const struct regex *regex, enum method method, bool is_unicode,
                           int *fault) {
    const char *before = method == EVERY_MATCH ? "(?:" : "";
    const char *after = method == EVERY_MATCH ? ")(?C)" : "";
    const struct buffer *translated = &regex->translation.text;
    AUTO_BUFFER struct buffer text = {0};
    buffer_reserve(&text, buffer_size(translated));
    buffer_append_text(&text, before);
    buffer_append(&text, buffer_data(translated), buffer_size(translated));
    buffer_append_text(&text, after);
    return pcre2_compile((PCRE2_SPTR)buffer_data(&text), buffer_size(&text),
                         flags_for(regex, method, is_unicode), fault, &(PCRE2_SIZE){0}, NULL);
}

static int prepare(struct regex *regex, struct error *error) {
    bool is_unicode = regex->translation.is_utf8 && !regex->translation.is_ascii;
    int fault;
    pcre2_code *code = compile(regex, FIRST_MATCH, is_unicode, &fault);
    if (!code) {
        PCRE2_UCHAR message[256];
        pcre2_get_error_message(fault, message, sizeof message);
        return error_set(error, 0, "%s", message);
    }
    regex->programs[FIRST_MATCH][is_unicode].code = code;
    regex->data = pcre2_match_data_create_from_pattern(code, NULL);
    regex->context = pcre2_match_context_create(NULL);
    if (!regex->data || !regex->context) {
        return error_set(error, 0, "Memory exhausted");
    }
    regex->group_count = pcre2_get_ovector_count(regex->data);
    pcre2_set_heap_limit(regex->context, MOST_STACK >> 10);
    pcre2_set_match_limit(regex->context, QUICK_BACKTRACKS);
    return 0;
}

struct regex *regex_compile(const char *text, size_t size, struct regex_options options,
                            struct error *error) {
    struct regex *regex = memory_zeroed(sizeof *regex);
    regex->options = options;
    regex->group_count = 1;
    if (regex_translate(text, size, options, &regex->translation, error) < 0 ||
        (!regex->translation.is_plain && prepare(regex, error) < 0)) {
        regex_free(regex);
        return NULL;
    }
    return regex;
}

void regex_free(struct regex *regex) {
    if (!regex) {
        return;
    }
    for (int method = 0; method < METHOD_COUNT; method++) {
        pcre2_code_free(regex->programs[method][false].code);
        pcre2_code_free(regex->programs[method][true].code);
    }
    pcre2_match_data_free(regex->data);
    pcre2_match_context_free(regex->context);
    pcre2_jit_stack_free(regex->stack);
    regex_translation_free(&regex->translation);
    free(regex);
}

int regex_group_named(const struct regex *regex, const char *name) {
    const struct program *programs = regex->programs[FIRST_MATCH];
    const pcre2_code *code = programs[false].code ? programs[false].code : programs[true].code;
    int number = code ? pcre2_substring_number_from_name(code, (PCRE2_SPTR)name) : -1;
    return number < 0 ? -1 : number;
}

size_t regex_group_count(const struct regex *regex) {
    return regex->group_count;
}

// Offsets are in pairs, and PCRE2_UNSET converts to -1.
static void keep_groups(const struct search *search, const PCRE2_SIZE *offsets, size_t count) {
    for (size_t i = 0; i < search->group_count; i++) {
        search->groups[i].start = i < count ? (ptrdiff_t)offsets[2 * i] : -1;
        search->groups[i].end = i < count ? (ptrdiff_t)offsets[2 * i + 1] : -1;
    }
}

static struct program *program_for(const struct search *search, enum method method) {
    struct program *program = &search->regex->programs[method][search->is_unicode];
    if (!program->code) {
        program->code = compile(search->regex, method, search->is_unicode, &(int){0});
    }
    return program;
}

static int backtrack(const struct search *search, enum method method, size_t start) {
    struct regex *regex = search->regex;
    struct program *program = program_for(search, method);
    if (!program->was_jit_tried &&
        (program->work += search->size - start + WORK_OF_A_CALL) > WORK_BEFORE_JIT) {
        program->was_jit_tried = true;
        program->has_jit = pcre2_jit_compile(program->code, PCRE2_JIT_COMPLETE) == 0;
    }
    int result = (program->has_jit ? pcre2_jit_match : pcre2_match)(
        program->code, search->text, search->size, start, 0, regex->data, regex->context);
    if (result == PCRE2_ERROR_JIT_STACKLIMIT && !regex->stack &&
        (regex->stack = pcre2_jit_stack_create(FIRST_STACK, MOST_STACK, NULL))) {
        pcre2_jit_stack_assign(regex->context, NULL, regex->stack);
        return backtrack(search, method, start);
    }
    return result;
}

static int backtrack_patiently(const struct search *search, enum method method, size_t start) {
    program_for(search, method)->work += WORK_BEFORE_JIT;
    pcre2_set_match_limit(search->regex->context, MOST_BACKTRACKS);
    int result = backtrack(search, method, start);
    pcre2_set_match_limit(search->regex->context, QUICK_BACKTRACKS);
    return result;
}

static enum regex_result result_of(int code) {
    return code >= 0 ? REGEX_MATCH : code == PCRE2_ERROR_NOMATCH ? REGEX_NO_MATCH : REGEX_TOO_HARD;
}

// Called at the end of each way to match. It asks for the next, until none can be longer.
static int keep_if_longer(pcre2_callout_block *block, void *context) {
    const struct search *search = context;
    ptrdiff_t end = (ptrdiff_t)block->current_position;
    if (end > search->groups[0].end) {
        keep_groups(search, block->offset_vector, block->capture_top);
        search->groups[0] = (struct regex_group){(ptrdiff_t)block->start_match, end};
    }
    return block->current_position < search->size;
}

static enum regex_result run_automaton(const struct search *search, size_t start,
                                       struct regex_group *match) {
    if (search->regex->options.syntax == REGEX_PERL) {
        return REGEX_TOO_HARD;
    }
    int *workspace = memory_resize(NULL, AUTOMATON_WORKSPACE * sizeof *workspace);
    int result =
        pcre2_dfa_match(program_for(search, AUTOMATON)->code, search->text, search->size, start, 0,
                        search->regex->data, NULL, workspace, AUTOMATON_WORKSPACE);
    free(workspace);
    const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(search->regex->data);
    *match = (struct regex_group){(ptrdiff_t)offsets[0], (ptrdiff_t)offsets[1]};
    return result_of(result);
}

// Replaces the match in `groups` with the longest that starts at the same place.
static enum regex_result lengthen(struct search *search) {
    struct regex_group *match = search->groups;
    size_t start = (size_t)match->start;
    pcre2_set_callout(search->regex->context, keep_if_longer, search);
    if (result_of(backtrack(search, EVERY_MATCH, start)) != REGEX_TOO_HARD) {
        return REGEX_MATCH;
    }
    struct regex_group longest;
    if (run_automaton(search, start, &longest) == REGEX_MATCH &&
        (search->group_count == 1 || longest.end == match->end)) {
        *match = longest;
        return REGEX_MATCH;
    }
    bool is_done = result_of(backtrack_patiently(search, EVERY_MATCH, start)) != REGEX_TOO_HARD;
    return is_done ? REGEX_MATCH : REGEX_TOO_HARD;
}

static enum regex_result search_expression(struct search *search, size_t start) {
    int code = backtrack(search, FIRST_MATCH, start);
    if (result_of(code) == REGEX_TOO_HARD) {
        struct regex_group match;
        enum regex_result result = run_automaton(search, start, &match);
        if (result == REGEX_MATCH && search->group_count == 1) {
            search->groups[0] = match;
        }
        if (result == REGEX_NO_MATCH || (result == REGEX_MATCH && search->group_count <= 1)) {
            return result;
        }
        start = result == REGEX_MATCH ? (size_t)match.start : start;
        code = backtrack_patiently(search, FIRST_MATCH, start);
    }
    if (code < 0 || search->group_count == 0) {
        return result_of(code);
    }
    keep_groups(search, pcre2_get_ovector_pointer(search->regex->data), (size_t)code);
    bool may_be_short =
        search->regex->translation.is_ambiguous && (size_t)search->groups[0].end < search->size;
    return may_be_short ? lengthen(search) : REGEX_MATCH;
}

// memmem takes longer to set up than a short text takes to search.
static const char *find_plain(const char *text, size_t size, const char *plain, size_t length) {
    if (length == 0 || length > size) {
        return length == 0 ? text : NULL;
    }
    if (size > SHORT_TEXT) {
        return memmem(text, size, plain, length);
    }
    const char *limit = text + size - length + 1;
    for (; (text = memchr(text, plain[0], (size_t)(limit - text))); text++) {
        if (text[length - 1] == plain[length - 1] && memcmp(text, plain, length) == 0) {
            return text;
        }
    }
    return NULL;
}

static enum regex_result search_plain(const struct search *search, size_t start) {
    const struct buffer *plain = &search->regex->translation.plain;
    const char *text = (const char *)search->text;
    const char *found =
        find_plain(text + start, search->size - start, buffer_data(plain), buffer_size(plain));
    if (!found) {
        return REGEX_NO_MATCH;
    }
    size_t offset = (size_t)(found - text);
    keep_groups(search, (PCRE2_SIZE[]){offset, offset + buffer_size(plain)}, 1);
    return REGEX_MATCH;
}

enum regex_result regex_search(struct regex *regex, const char *text, size_t size, size_t start,
                               struct regex_group *groups, size_t group_count) {
    const struct regex_translation *translation = &regex->translation;
    text = size > 0 ? text : "";
    struct search search = {regex, (PCRE2_SPTR)text, size, false, groups, group_count};
    if (start > size) {
        return REGEX_NO_MATCH;
    }
    if (translation->is_plain) {
        return search_plain(&search, start);
    }
    // Bytes are matched about twice as fast as characters.
    search.is_unicode = translation->is_utf8 && translation->needs_unicode &&
                        !(translation->is_ascii && size <= SHORT_TEXT && utf8_is_ascii(text, size));
    return search_expression(&search, start);
}

#include "utilities/awk/awk.h"

#include "base/ascii.h"
#include "base/cleanup.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "utilities/awk/builtins.h"

enum { EVERY = 0, NAMED_GROUPS = 10 };

struct substitution {
    struct regex *regex;
    const struct text *subject;
    const struct text *replacement;
    int64_t which;   // counted from 1, or EVERY
    bool has_groups; // as in gensub
    struct regex_group groups[NAMED_GROUPS];
};

static void push_group(struct awk *awk, const struct substitution *substitution, int number) {
    const struct regex_group *group = &substitution->groups[number];
    if (group->start >= 0) {
        scratch_push(awk, substitution->subject->data + group->start,
                     (size_t)(group->end - group->start));
    }
}

// In sub and gsub a backslash is special only in a run that leads to & or is four long.
static bool is_escape(const char *at, const char *end, bool *is_second) {
    size_t left = (size_t)(end - at);
    bool was_second = *is_second;
    *is_second = !was_second && left >= 4 && memcmp(at, "\\\\\\\\", 4) == 0;
    return was_second || *is_second || at[1] == '&' || (left >= 3 && memcmp(at, "\\\\&", 3) == 0) ||
           (left >= 4 && memcmp(at, "\\\\\\&", 4) == 0);
}

static void push_replacement(struct awk *awk, const struct substitution *substitution) {
    const char *end = substitution->replacement->data + substitution->replacement->size;
    bool is_second_pair = false;
    for (const char *at = substitution->replacement->data; at < end; at++) {
        bool has_escape = *at == '\\' && at + 1 < end;
        if (*at == '&') {
            push_group(awk, substitution, 0);
        } else if (has_escape && substitution->has_groups && is_digit(at[1])) {
            push_group(awk, substitution, *++at - '0');
        } else {
            at += has_escape && (substitution->has_groups || is_escape(at, end, &is_second_pair));
            scratch_push(awk, at, 1);
        }
    }
}

// Returns the number of replacements, and the new string if there were any.
static int64_t substitute(struct awk *awk, struct substitution *substitution,
                          struct string **result) {
    const struct text *subject = substitution->subject;
    const struct regex_group *match = substitution->groups;
    size_t group_count = substitution->has_groups ? NAMED_GROUPS : 1;
    size_t mark = scratch_mark(awk);
    size_t copied = 0;
    ptrdiff_t last_end = -1;
    int64_t found = 0;
    int64_t replaced = 0;
    for (size_t at = 0;
         (substitution->which == EVERY || replaced == 0) &&
         awk_search(awk, substitution->regex, subject, at, substitution->groups, group_count);) {
        if (match->end > last_end &&
            (++found == substitution->which || substitution->which == EVERY)) {
            scratch_push(awk, subject->data + copied, (size_t)match->start - copied);
            push_replacement(awk, substitution);
            copied = (size_t)match->end;
            replaced++;
        }
        last_end = match->end;
        at = match->end > match->start ? (size_t)match->end
                                       : characters_step(awk->program.utf8, subject->data,
                                                         subject->size, (size_t)match->end);
    }
    if (replaced > 0) {
        scratch_push(awk, subject->data + copied, subject->size - copied);
        *result = scratch_pop_string(awk, mark);
    }
    return replaced;
}

static struct view substitute_in_place(struct awk *awk, const struct node *call, int64_t which) {
    AUTO_TEXT struct text source = awk_regex_source(awk, call->first);
    AUTO_TEXT struct text replacement = awk_text(awk, argument_at(call, 1));
    struct node *target = argument_at(call, 2);
    bool is_constant = target && !is_assignable(target);
    struct place place = target && !is_constant ? awk_place(awk, target) : (struct place){0};
    struct view view = is_constant ? awk_view(awk, target) : awk_load(awk, &place);
    AUTO_TEXT struct text subject = awk_view_to_text(awk, &view);
    struct substitution substitution = {awk_regex_from(awk, call->first, &source), &subject,
                                        &replacement, .which = which};
    struct string *result;
    int64_t count = substitute(awk, &substitution, &result);
    if (count > 0 && is_constant) {
        string_release(result);
    } else if (count > 0) {
        awk_store(awk, &place, string_value(result));
    }
    return number_view((double)count);
}

struct view awk_builtin_sub(struct awk *awk, const struct node *call) {
    return substitute_in_place(awk, call, 1);
}

struct view awk_builtin_gsub(struct awk *awk, const struct node *call) {
    return substitute_in_place(awk, call, EVERY);
}

struct view awk_builtin_gensub(struct awk *awk, const struct node *call) {
    AUTO_TEXT struct text source = awk_regex_source(awk, call->first);
    AUTO_TEXT struct text replacement = awk_text(awk, argument_at(call, 1));
    AUTO_TEXT struct text how = awk_text(awk, argument_at(call, 2));
    struct node *target = argument_at(call, 3);
    struct text subject = target ? awk_text(awk, target) : awk_field_text(awk, 0);
    int64_t number = clamped(bytes_to_number(how.data, how.size));
    bool is_global = how.size > 0 && (how.data[0] == 'g' || how.data[0] == 'G');
    struct substitution substitution = {awk_regex_from(awk, call->first, &source), &subject,
                                        &replacement,
                                        .which = is_global    ? EVERY
                                                 : number > 1 ? number
                                                              : 1,
                                        .has_groups = true};
    struct string *result;
    if (substitute(awk, &substitution, &result) == 0) {
        return (struct view){VALUE_STRING, .text = subject};
    }
    text_release(&subject);
    return string_view(result);
}

static double characters_between(const struct awk *awk, const struct text *text, ptrdiff_t start,
                                 ptrdiff_t end) {
    return (double)characters_count(awk->program.utf8, text->data + start, (size_t)(end - start));
}

static void set_detail(struct awk *awk, struct array *array, size_t group, const char *name,
                       double number) {
    size_t mark = scratch_mark(awk);
    awk_push_number(awk, (double)group, VARIABLE_CONVFMT);
    scratch_push_setting(awk, VARIABLE_SUBSEP);
    scratch_push(awk, name, strlen(name));
    struct piece key = scratch_pop(awk, mark);
    awk_array_set(array, awk_key(key.data, key.size), number_value(number));
}

static void keep_groups(struct awk *awk, struct regex *regex, const struct text *text, size_t start,
                        struct array *array) {
    size_t count = regex_group_count(regex);
    AUTO_FREE struct regex_group *groups = memory_zeroed(count * sizeof *groups);
    awk_search(awk, regex, text, start, groups, count);
    for (size_t i = 0; i < count; i++) {
        const struct regex_group *group = &groups[i];
        if (group->start >= 0) {
            awk_array_set(
                array, integer_key((int64_t)i),
                input_value(text->data + group->start, (size_t)(group->end - group->start)));
            set_detail(awk, array, i, "start", characters_between(awk, text, 0, group->start) + 1);
            set_detail(awk, array, i, "length",
                       characters_between(awk, text, group->start, group->end));
        }
    }
}

struct view awk_builtin_match(struct awk *awk, const struct node *call) {
    AUTO_TEXT struct text text = awk_text(awk, call->first);
    AUTO_TEXT struct text source = awk_regex_source(awk, argument_at(call, 1));
    AUTO_ARRAY struct array *array = awk_emptied_array(awk, argument_at(call, 2));
    struct regex *regex = awk_regex_from(awk, argument_at(call, 1), &source);
    struct regex_group match;
    double start = 0;
    double length = -1;
    if (awk_search(awk, regex, &text, 0, &match, 1)) {
        start = characters_between(awk, &text, 0, match.start) + 1;
        length = characters_between(awk, &text, match.start, match.end);
        if (array) {
            keep_groups(awk, regex, &text, (size_t)match.start, array);
        }
    }
    awk_set_variable(awk, VARIABLE_RSTART, number_value(start));
    awk_set_variable(awk, VARIABLE_RLENGTH, number_value(length));
    return number_view(start);
}

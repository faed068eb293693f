// The commands that rewrite the pattern space: s, y and e.
#include "utilities/sed/sed.h"

#include "base/memory.h"
#include "base/utf8.h"

#include <wctype.h>

enum { NAMED_GROUPS = 10, ASCII_COUNT = 0x80 };

// How the next bytes of a replacement change their case.
struct casing {
    enum part_kind rest;
    enum part_kind first;
};

bool sed_search(struct sed *sed, struct regex *regex, size_t start, struct regex_group *groups,
                size_t count) {
    sed->last_regex = regex ? regex : sed->last_regex;
    if (!sed->last_regex) {
        sed_fail(sed, BAD_USAGE, 0, "no previous regular expression");
    }
    const struct buffer *text = &sed->pattern.text;
    enum regex_result result =
        regex_search(sed->last_regex, buffer_data(text), buffer_size(text), start, groups, count);
    if (result == REGEX_TOO_HARD) {
        sed_fail(sed, PANIC, 0, "a regular expression needs too much time or memory for this text");
    }
    return result == REGEX_MATCH;
}

static void adopt_scratch(struct sed *sed) {
    struct buffer old = sed->pattern.text;
    sed->pattern.text = sed->scratch;
    sed->scratch = old;
}

static void append_character(struct buffer *buffer, int32_t character) {
    char *room = buffer_reserve(buffer, UTF8_LONGEST);
    *room = (char)(character < 0 ? -character : character);
    buffer_commit(buffer, character < ASCII_COUNT ? 1 : utf8_encode(character, room));
}

static void append_cased(struct sed *sed, struct casing *casing, const char *at, size_t size) {
    const char *end = at + size;
    while (at < end && (casing->first != PART_AS_IS || casing->rest != PART_AS_IS)) {
        enum part_kind change = casing->first != PART_AS_IS ? casing->first : casing->rest;
        int32_t character = sed_take_character(&at, end, sed->settings.dialect.utf8);
        if (character >= 0) {
            bool is_upper = change == PART_UPPER || change == PART_UPPER_FIRST;
            character =
                (int32_t)(is_upper ? towupper((wint_t)character) : towlower((wint_t)character));
        }
        append_character(&sed->scratch, character);
        casing->first = PART_AS_IS;
    }
    buffer_append(&sed->scratch, at, (size_t)(end - at));
}

static void append_replacement(struct sed *sed, const struct command *command,
                               const struct regex_group *groups) {
    const struct part *parts = (void *)buffer_data(&command->substitution.parts);
    size_t count = buffer_size(&command->substitution.parts) / sizeof *parts;
    const char *text = buffer_data(&command->text);
    struct casing casing = {PART_AS_IS, PART_AS_IS};
    for (size_t i = 0; i < count; i++) {
        switch (parts[i].kind) {
        case PART_TEXT:
            append_cased(sed, &casing, text, parts[i].number);
            text += parts[i].number;
            break;
        case PART_GROUP: {
            const struct regex_group *group = &groups[parts[i].number];
            if (group->start >= 0) {
                append_cased(sed, &casing, buffer_data(&sed->pattern.text) + group->start,
                             (size_t)(group->end - group->start));
            }
            break;
        }
        case PART_UPPER_FIRST:
        case PART_LOWER_FIRST: casing.first = parts[i].kind; break;
        default: casing = (struct casing){parts[i].kind, PART_AS_IS};
        }
    }
}

static bool replace_matches(struct sed *sed, const struct command *command) {
    const struct substitution *substitution = &command->substitution;
    struct span text = pattern_of(sed);
    struct regex_group groups[NAMED_GROUPS];
    const struct regex_group *match = groups;
    size_t copied = 0;
    ptrdiff_t last_end = -1; // an empty match right after another does not count
    uint64_t found = 0;
    buffer_clear(&sed->scratch);
    for (size_t at = 0;
         (substitution->is_global || found < substitution->occurrence) &&
         sed_search(sed, substitution->regex, at, groups, substitution->group_count);) {
        if (match->end > last_end && ++found >= substitution->occurrence) {
            buffer_append(&sed->scratch, text.data + copied, (size_t)match->start - copied);
            append_replacement(sed, command, groups);
            copied = (size_t)match->end;
        }
        last_end = match->end;
        at = match->end > match->start ? (size_t)match->end
                                       : characters_step(sed->settings.dialect.utf8, text.data,
                                                         text.size, (size_t)match->end);
    }
    if (found < substitution->occurrence) {
        return false;
    }
    buffer_append(&sed->scratch, text.data + copied, text.size - copied);
    adopt_scratch(sed);
    return true;
}

void sed_evaluate_pattern(struct sed *sed) {
    *buffer_reserve(&sed->pattern.text, 1) = '\0';
    sed_capture(sed, buffer_data(&sed->pattern.text));
    adopt_scratch(sed);
    struct span output = pattern_of(sed);
    sed->pattern.text.end -=
        output.size > 0 && output.data[output.size - 1] == sed->settings.terminator;
}

void sed_substitute(struct sed *sed, const struct command *command) {
    const struct substitution *substitution = &command->substitution;
    if (!replace_matches(sed, command)) {
        return;
    }
    sed->has_replaced = true;
    if (substitution->prints_first) {
        sed_write_pattern(sed, sed->output);
    }
    if (substitution->evaluates) {
        sed_evaluate_pattern(sed);
    }
    if (substitution->prints && !substitution->prints_first) {
        sed_write_pattern(sed, sed->output);
    }
    if (command->file) {
        sed_write_pattern(sed, &command->file->output);
    }
}

static int32_t mapped(const struct command *command, int32_t character) {
    const struct mapping *mappings = (void *)buffer_data(&command->text);
    for (size_t i = 0; i < buffer_size(&command->text) / sizeof *mappings; i++) {
        if (mappings[i].from == character) {
            return mappings[i].to;
        }
    }
    return character;
}

// For each ASCII character the one that it becomes, or -1 where that is not ASCII.
static const signed char *ascii_table(struct command *command) {
    if (!command->table) {
        command->table = memory_zeroed(ASCII_COUNT);
        for (int32_t from = 0; from < ASCII_COUNT; from++) {
            int32_t to = mapped(command, from);
            command->table[from] = (signed char)(to >= 0 && to < ASCII_COUNT ? to : -1);
        }
    }
    return command->table;
}

void sed_transliterate(struct sed *sed, struct command *command) {
    const signed char *table = ascii_table(command);
    struct span text = pattern_of(sed);
    size_t done = 0;
    for (unsigned char byte;
         done < text.size && (byte = (unsigned char)text.data[done]) < ASCII_COUNT &&
         table[byte] >= 0;
         done++) {
        text.data[done] = (char)table[byte];
    }
    if (done == text.size) {
        return;
    }
    span_keep((struct span){text.data, done}, &sed->scratch);
    for (const char *at = text.data + done, *end = text.data + text.size; at < end;) {
        append_character(&sed->scratch,
                         mapped(command, sed_take_character(&at, end, sed->settings.dialect.utf8)));
    }
    adopt_scratch(sed);
}

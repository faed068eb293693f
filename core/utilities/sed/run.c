// The cycle: addresses, and the commands that they select.
#include "utilities/sed/sed.h"

#include "utilities/utility.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio_ext.h>
#include <unistd.h>

enum outcome {
    GO_ON,
    END_CYCLE,
    DELETE,
    RESTART, // with what is left of the pattern space
    QUIT,
    QUIT_SILENTLY,
};

void sed_fail(struct sed *sed, int status, int cause, const char *format, ...) {
    rewrite_abandon(&sed->edit.rewrite);
    fflush_unlocked(stdout);
    __fpurge(stdout);
    clearerr_unlocked(stdout);
    fprintf(stderr, "%s: ", program_invocation_name);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s%s\n", cause ? ": " : "", cause ? strerror(cause) : "");
    utility_exit(status);
}

void sed_rewind(struct sed *sed) {
    for (size_t i = 0; i < sed->script.count; i++) {
        struct command *command = &sed->script.commands[i];
        command->range = is_before_first_line(&command->first) ? RANGE_ACTIVE : RANGE_WAITING;
    }
    for (struct named_file *file = sed->files; file; file = file->next) {
        if (file->is_input && lseek(file->input.fd, 0, SEEK_SET) == 0) {
            buffer_clear(&file->input.unread);
            file->input.at_end = false;
        }
    }
}

static bool matches(struct sed *sed, const struct address *address) {
    switch (address->kind) {
    case ADDRESS_NONE: return true;
    case ADDRESS_LINE: return sed->line == address->line;
    case ADDRESS_LAST: return sed_is_at_last_line(sed);
    case ADDRESS_REGEX: return sed_search(sed, address->regex, 0, NULL, 0);
    case ADDRESS_EVERY:
        return sed->line >= address->line && (sed->line - address->line) % address->step == 0;
    default: return sed->line >= address->line;
    }
}

static bool continue_range(struct sed *sed, struct command *command) {
    const struct address *last = &command->second;
    bool is_over = last->kind == ADDRESS_LINE ? sed->line >= last->line : matches(sed, last);
    command->range = is_over ? RANGE_CLOSED : RANGE_ACTIVE;
    return last->kind != ADDRESS_LINE || sed->line <= last->line;
}

// A range from a numbered line starts even if that line was passed over.
static bool start_range(struct sed *sed, struct command *command) {
    const struct address *first = &command->first;
    bool is_numbered = first->kind == ADDRESS_LINE;
    if (is_numbered ? command->range == RANGE_CLOSED || sed->line < first->line
                    : !matches(sed, first)) {
        return false;
    }
    struct address *last = &command->second;
    if (last->kind == ADDRESS_REGEX) {
        command->range = RANGE_ACTIVE;
        return true;
    }
    if (last->kind == ADDRESS_FURTHER) {
        last->line = sed->line + last->step;
    } else if (last->kind == ADDRESS_MULTIPLE) {
        last->line = last->step > 0 ? sed->line + last->step - sed->line % last->step : sed->line;
    }
    return continue_range(sed, command) || !is_numbered || sed->line == first->line;
}

static bool is_selected(struct sed *sed, struct command *command) {
    if (command->second.kind == ADDRESS_NONE) {
        return is_before_first_line(&command->first) ? sed->line == 1
                                                     : matches(sed, &command->first);
    }
    return command->range == RANGE_ACTIVE ? continue_range(sed, command)
                                          : start_range(sed, command);
}

static void copy_space(struct space *to, const struct space *from) {
    span_keep(span_of_buffer(&from->text), &to->text);
    to->is_terminated = from->is_terminated;
}

static void append_space(const struct sed *sed, struct space *to, const struct space *from) {
    buffer_append(&to->text, &sed->settings.terminator, 1);
    buffer_append(&to->text, buffer_data(&from->text), buffer_size(&from->text));
    to->is_terminated = from->is_terminated;
}

static void exchange_spaces(struct sed *sed) {
    struct space pattern = sed->pattern;
    sed->pattern = sed->hold;
    sed->hold = pattern;
}

// Returns whether more follows it.
static bool find_first_line(const struct sed *sed, struct span *line) {
    *line = pattern_of(sed);
    const char *end = memchr(line->data, sed->settings.terminator, line->size);
    line->size = end ? (size_t)(end - line->data) : line->size;
    return end != NULL;
}

static void write_first_line(struct sed *sed, struct output *output) {
    struct span line;
    bool has_more = find_first_line(sed, &line);
    sed_write_line(sed, output, line, has_more || sed->pattern.is_terminated);
}

static enum outcome delete_first_line(struct sed *sed) {
    struct span line;
    if (!find_first_line(sed, &line)) {
        return DELETE;
    }
    buffer_consume(&sed->pattern.text, line.size + 1);
    return RESTART;
}

static void write_text(struct sed *sed, const struct command *command) {
    struct span text = span_of_buffer(&command->text);
    if (text.size > 0) {
        sed_write_line(sed, sed->output, (struct span){text.data, text.size - 1}, true);
    }
}

static void write_string(struct sed *sed, const char *string) {
    sed_write_line(sed, sed->output, span_of_text(string), true);
}

static void write_line_number(struct sed *sed) {
    char digits[sizeof "18446744073709551615"];
    snprintf(digits, sizeof digits, "%" PRIu64, sed->line);
    write_string(sed, digits);
}

static void auto_print(struct sed *sed) {
    if (!sed->settings.is_quiet) {
        sed_write_pattern(sed, sed->output);
    }
}

static enum outcome take_next_line(struct sed *sed, bool appends) {
    if (sed_is_at_last_line(sed)) {
        return appends && sed->settings.dialect.is_posix ? DELETE : END_CYCLE;
    }
    if (appends) {
        buffer_append(&sed->pattern.text, &sed->settings.terminator, 1);
    } else {
        auto_print(sed);
        buffer_clear(&sed->pattern.text);
    }
    sed_write_appended(sed);
    sed_read_line(sed);
    return GO_ON;
}

static void append_later(struct sed *sed, const struct command *command) {
    if (is_before_first_line(&command->first) && command->second.kind == ADDRESS_NONE) {
        sed_copy_file(sed, command->operand);
    } else {
        buffer_append(&sed->appended, &command, sizeof(struct command *));
    }
}

static void evaluate(struct sed *sed, const struct command *command) {
    if (*command->operand) {
        sed_capture(sed, command->operand);
        sed_write(sed, sed->output, span_of_buffer(&sed->scratch));
    } else {
        sed_evaluate_pattern(sed);
    }
}

static enum outcome perform(struct sed *sed, struct command *command, size_t *next) {
    switch (command->name) {
    case 's': sed_substitute(sed, command); break;
    case 'y': sed_transliterate(sed, command); break;
    case 'e': evaluate(sed, command); break;
    case 'p': sed_write_pattern(sed, sed->output); break;
    case 'P': write_first_line(sed, sed->output); break;
    case 'w': sed_write_pattern(sed, &command->file->output); break;
    case 'W': write_first_line(sed, &command->file->output); break;
    case 'l':
        sed_list(sed, command->number < 0 ? sed->settings.line_length : command->number);
        break;
    case '=': write_line_number(sed); break;
    case 'F': write_string(sed, sed->file_name); break;
    case 'i': write_text(sed, command); break;
    case 'a':
    case 'r':
    case 'R': append_later(sed, command); break;
    case 'c':
        if (command->range != RANGE_ACTIVE) {
            write_text(sed, command);
        }
        return DELETE;
    case 'd': return DELETE;
    case 'D': return delete_first_line(sed);
    case 'z': buffer_clear(&sed->pattern.text); break;
    case 'g': copy_space(&sed->pattern, &sed->hold); break;
    case 'h': copy_space(&sed->hold, &sed->pattern); break;
    case 'G': append_space(sed, &sed->pattern, &sed->hold); break;
    case 'H': append_space(sed, &sed->hold, &sed->pattern); break;
    case 'x': exchange_spaces(sed); break;
    case 'n':
    case 'N': return take_next_line(sed, command->name == 'N');
    case 'b': *next = command->target; break;
    case 't':
    case 'T':
        *next = sed->has_replaced == (command->name == 't') ? command->target : *next;
        sed->has_replaced = false;
        break;
    case 'q':
    case 'Q':
        sed->status = command->number > 0 && sed->status == 0 ? command->number : sed->status;
        return command->name == 'q' ? QUIT : QUIT_SILENTLY;
    default: break;
    }
    return GO_ON;
}

static enum outcome run_script(struct sed *sed) {
    for (size_t next = 0; next < sed->script.count;) {
        struct command *command = &sed->script.commands[next++];
        if (is_selected(sed, command) == command->is_negated) {
            next = command->name == '{' ? command->target : next;
            continue;
        }
        enum outcome outcome = perform(sed, command, &next);
        if (outcome == RESTART) {
            next = 0;
        } else if (outcome != GO_ON) {
            return outcome;
        }
    }
    return END_CYCLE;
}

int sed_run(struct sed *sed) {
    sed->standard = (struct output){stdout, .name = "stdout"};
    sed->output = &sed->standard;
    sed->hold.is_terminated = true;
    buffer_reserve(&sed->pattern.text, 1); // so that each has an address
    buffer_reserve(&sed->hold.text, 1);
    buffer_reserve(&sed->scratch, 1);
    sed_rewind(sed);
    sed_open_named_files(sed);
    for (enum outcome outcome = GO_ON; outcome < QUIT && sed_read_line(sed);
         buffer_clear(&sed->pattern.text)) {
        outcome = run_script(sed);
        if (outcome == END_CYCLE || outcome == QUIT) {
            auto_print(sed);
        }
        if (outcome == QUIT) {
            sed_write(sed, sed->output, (struct span){0});
        }
        if (outcome != QUIT_SILENTLY && buffer_size(&sed->appended) > 0) {
            sed_write_appended(sed);
        }
    }
    sed_close_file(sed);
    sed_flush(sed, &sed->standard);
    return sed->status;
}

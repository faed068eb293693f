// read and mapfile.
#include "base/clock.h"
#include "base/file.h"
#include "shell/builtins/builtins.h"
#include "shell/expansion/expansion.h"
#include "shell/support/quoting.h"

#include <poll.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

// What was read, with a flag for each byte that a backslash has quoted.
struct line {
    struct str text;
    struct str quoted;
};

static bool read_count(struct shell *sh, const char *text, const char *problem, int64_t *count) {
    if (text && (!integer_from_text(text, count) || *count < 0)) {
        shell_error(sh, "%s: %s", text, problem);
        return false;
    }
    return true;
}

static bool choose_input(struct shell *sh, const struct call *call, struct reading *input) {
    int64_t fd = STDIN_FILENO;
    if (!read_count(sh, flag(call, 'u'), "invalid file descriptor specification", &fd)) {
        return false;
    }
    bool is_known =
        fd == STDIN_FILENO || (fd == sh->read_ahead.fd && sh->read_ahead.kind != READING_UNKNOWN);
    if (!is_known && (fd > INT_MAX || !redirect_fd_is_open(sh, (int)fd))) {
        shell_error(sh, "%s: invalid file descriptor: Bad file descriptor", flag(call, 'u'));
        return false;
    }
    *input = (struct reading){(int)fd, flag(call, 'd') ? (unsigned char)*flag(call, 'd') : '\n',
                              SIZE_MAX, 0};
    return true;
}

static int finish_character(struct shell *sh, struct reading input, int first, struct str *text) {
    input.wanted = 1;
    for (int more = first >= 0xf0 ? 3 : first >= 0xe0 ? 2 : first >= 0xc2; more > 0; more--) {
        int c = reading_byte(sh, &input);
        if (c < 0) {
            return c;
        }
        str_add_char(text, c);
        if ((c & 0xc0) != 0x80) {
            break;
        }
    }
    return 0;
}

// Returns 0, or why it stopped short.
static int read_characters(struct shell *sh, struct reading input, bool raw, struct line *line) {
    bool is_counted = input.wanted != SIZE_MAX;
    for (bool escaped = false; input.wanted > 0;) {
        int c = reading_byte(sh, &input);
        if (c < 0 || (c == input.delimiter && !escaped)) {
            return c < 0 ? c : 0;
        }
        bool was_escaped = escaped;
        escaped = c == '\\' && !raw && !escaped;
        if (escaped || c == '\0' || (was_escaped && c == '\n')) {
            continue;
        }
        if (was_escaped) {
            str_add_repeated(&line->quoted, 0, line->text.size - line->quoted.size);
            str_add_char(&line->quoted, 1);
        }
        str_add_char(&line->text, c);
        input.wanted -= is_counted;
        int stop = is_counted && sh->utf8 ? finish_character(sh, input, c, &line->text) : 0;
        if (stop) {
            return stop;
        }
    }
    return 0;
}

static int read_line(struct shell *sh, const struct reading *input, const struct call *call,
                     struct line *line) {
    if (flag(call, 'r') && input->wanted == SIZE_MAX) {
        int stop = reading_line(sh, input, &line->text);
        str_truncate(&line->text, line->text.size - (stop == 0));
        str_drop_nuls(&line->text);
        return stop;
    }
    return read_characters(sh, *input, flag(call, 'r'), line);
}

// On a terminal, it prompts, and turns off echo and line editing where the options ask for it.
static int read_from_user(struct shell *sh, const struct reading *input, const struct call *call,
                          struct line *line) {
    bool by_key = input->wanted != SIZE_MAX || input->delimiter != '\n';
    struct termios before;
    if (!(flag(call, 'p') || flag(call, 's') || (by_key && sh->read_ahead.kind != READING_FILE)) ||
        tcgetattr(input->fd, &before) < 0) {
        return read_line(sh, input, call, line);
    }
    struct termios during = before;
    during.c_lflag &= ~(tcflag_t)((flag(call, 's') ? ECHO : 0) | (by_key ? ICANON : 0));
    tcsetattr(input->fd, TCSADRAIN, &during);
    if (flag(call, 'p')) {
        file_write_all(STDERR_FILENO, flag(call, 'p'), strlen(flag(call, 'p')));
    }
    int stop = read_line(sh, input, call, line);
    tcsetattr(input->fd, TCSADRAIN, &before);
    return stop;
}

struct splitter {
    const struct separators *separators;
    const struct line *line;
    size_t at;
};

static enum separator_class class_at(const struct splitter *s, size_t at, size_t *length) {
    const struct line *line = s->line;
    enum separator_class class =
        separator_at(s->separators, line->text.data + at, line->text.size - at, length);
    return at < line->quoted.size && line->quoted.data[at] ? NOT_SEPARATOR : class;
}

// Passes over characters of one class, at most one of SEPARATOR_OTHER.
static void skip(struct splitter *s, enum separator_class class) {
    for (size_t length; s->at < s->line->text.size && class_at(s, s->at, &length) == class;) {
        s->at += length;
        if (class == SEPARATOR_OTHER) {
            return;
        }
    }
}

// Returns the field's size. The last takes the rest of the line, if that is more than one field.
static size_t next_field(struct splitter *s, bool is_last) {
    size_t start = s->at;
    skip(s, NOT_SEPARATOR);
    size_t end = s->at;
    skip(s, SEPARATOR_SPACE);
    skip(s, SEPARATOR_OTHER);
    skip(s, SEPARATOR_SPACE);
    if (is_last && s->at < s->line->text.size) {
        size_t length;
        for (end = s->line->text.size;
             end > start && class_at(s, end - 1, &length) == SEPARATOR_SPACE;) {
            end--;
        }
    }
    return end - start;
}

static bool assign_fields(struct shell *sh, struct call *call, const struct line *line) {
    static const struct separators NONE = {0};
    const char *text = line->text.data;
    if (call->count == 0 && !flag(call, 'a')) {
        return variable_set(sh, "REPLY", text);
    }
    struct splitter s = {flag(call, 'N') ? &NONE : separators_current(sh), line, 0};
    skip(&s, SEPARATOR_SPACE);
    if (flag(call, 'a')) {
        struct array *array = variable_fill_array(sh, flag(call, 'a'), false);
        for (size_t start; array && (start = s.at) < line->text.size;) {
            array_push(array, text + start, next_field(&s, false));
        }
        return array;
    }
    for (const char *name; (name = call_shift(call));) {
        const char *start = text + s.at;
        size_t size = next_field(&s, call->count == 0);
        struct place place;
        if (!place_of_text(sh, name, &place) ||
            !place_set(sh, &place, pool_copy(&sh->scratch, start, size), size, false)) {
            return false;
        }
    }
    return true;
}

int builtin_read(struct shell *sh, struct call *call) {
    struct reading input;
    int64_t count = -1;
    if (!choose_input(sh, call, &input) ||
        !read_count(sh, flag(call, flag(call, 'N') ? 'N' : 'n'), "invalid number", &count)) {
        return 1;
    }
    input.wanted = (size_t)count;
    input.delimiter = flag(call, 'N') ? -1 : input.delimiter;
    const char *timeout = flag(call, 't');
    if (timeout) {
        if (timeout[strspn(timeout, "0123456789.")]) {
            return shell_error(sh, "%s: invalid timeout specification", timeout);
        }
        if (strtod(timeout, NULL) <= 0) {
            return poll(&(struct pollfd){.fd = input.fd, .events = POLLIN}, 1, 0) <= 0;
        }
        input.deadline = clock_seconds(CLOCK_MONOTONIC) + strtod(timeout, NULL);
    }
    struct line line = {scratch_str(sh), scratch_str(sh)};
    str_reserve(&line.text, 0);
    int stop = read_from_user(sh, &input, call, &line);
    if (stop == READING_FAILED) {
        return shell_system_error(sh, scratch_format(sh, "read error: %d", input.fd));
    }
    if (sh->unwind || !assign_fields(sh, call, &line)) {
        return 1;
    }
    return stop == READING_TIMED_OUT ? STATUS_SIGNAL + SIGALRM : stop != 0;
}

static void run_callback(struct shell *sh, const char *callback, int64_t index, const char *line) {
    struct str command = scratch_str(sh);
    str_format(&command, "%s %s ", callback, scratch_integer(sh, index));
    str_add_quoted(&command, line, QUOTING_SINGLE, sh->utf8);
    run_text(sh, command.data, "mapfile", false);
}

// The next line. `whole` holds all of the input, if it was read at once.
static bool next_line(struct shell *sh, const struct reading *input, struct str *whole,
                      struct str *line) {
    line->size = 0;
    if (!whole->data) {
        reading_line(sh, input, line);
        return line->size > 0;
    }
    const char *delimiter = memchr(whole->data, input->delimiter, whole->size);
    str_add(line, whole->data, delimiter ? (size_t)(delimiter - whole->data) + 1 : whole->size);
    whole->data += line->size;
    whole->size -= line->size;
    return line->size > 0;
}

int builtin_mapfile(struct shell *sh, struct call *call) {
    struct reading input;
    int64_t most = 0;
    int64_t origin = 0;
    int64_t skipped = 0;
    int64_t quantum = 5000;
    if (!choose_input(sh, call, &input) ||
        !read_count(sh, flag(call, 'n'), "invalid line count", &most) ||
        !read_count(sh, flag(call, 'O'), "invalid array origin", &origin) ||
        !read_count(sh, flag(call, 's'), "invalid line count", &skipped) ||
        !read_count(sh, flag(call, 'c'), "invalid callback quantum", &quantum)) {
        return 1;
    }
    if (quantum == 0) {
        return shell_error(sh, "0: invalid callback quantum");
    }
    const char *name = call->count > 0 ? *call->args : "MAPFILE";
    struct place place;
    if (!variable_fill_array(sh, name, flag(call, 'O')) || !place_of_text(sh, name, &place)) {
        return 1;
    }
    struct str whole = scratch_str(sh);
    struct str line = scratch_str(sh);
    if (most == 0 && !flag(call, 'C')) {
        str_reserve(&whole, 0);
        reading_line(sh, &(struct reading){input.fd, -1, SIZE_MAX, 0}, &whole);
    }
    while (skipped-- > 0 && next_line(sh, &input, &whole, &line)) {
    }
    place.is_element = true;
    for (int64_t count = 0;
         (most == 0 || count < most) && !sh->unwind && next_line(sh, &input, &whole, &line);
         count++) {
        if (flag(call, 't') && (unsigned char)line.data[line.size - 1] == input.delimiter) {
            str_truncate(&line, line.size - 1);
        }
        place.index = origin < INT64_MAX - count ? origin + count : INT64_MAX;
        if (flag(call, 'C') && (count + 1) % quantum == 0) {
            run_callback(sh, flag(call, 'C'), place.index, line.data);
        }
        if (!place_set(sh, &place, line.data, strlen(line.data), false)) {
            return 1;
        }
    }
    return 0;
}

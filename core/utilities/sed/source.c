// The lines of the input files.
#include "utilities/sed/sed.h"

#include <errno.h>
#include <error.h>

static void begin_edit(struct sed *sed) {
    struct edit *edit = &sed->edit;
    struct error error;
    int fd = rewrite_begin(&edit->rewrite, &sed->input, sed->settings.follows_links, &error);
    if (fd < 0) {
        sed_fail(sed, PANIC, error.number, "%s", error.what);
    }
    edit->output = (struct output){fdopen(fd, "w"), .name = sed->input.name};
    if (!edit->output.file) {
        sed_fail(sed, PANIC, errno, "couldn't edit %s", sed->input.name);
    }
    setvbuf(edit->output.file, edit->buffer, _IOFBF, sizeof edit->buffer);
    sed->output = &edit->output;
}

static void commit_edit(struct sed *sed) {
    struct edit *edit = &sed->edit;
    sed->output = &sed->standard;
    if (fclose(edit->output.file) != 0) {
        sed_fail(sed, PANIC, errno, "couldn't write to %s", edit->output.name);
    }
    struct error error;
    if (rewrite_commit(&edit->rewrite, sed->settings.backup, &error) < 0) {
        sed_fail(sed, PANIC, error.number, "%s", error.what);
    }
}

void sed_close_file(struct sed *sed) {
    if (!sed->is_open) {
        return;
    }
    sed->is_open = false;
    if (sed->input.failure) {
        sed_fail(sed, PANIC, sed->input.failure, "read error on %s", sed->input.name);
    }
    input_close(&sed->input);
    if (sed->settings.backup) {
        commit_edit(sed);
    }
}

static bool open_next_file(struct sed *sed) {
    sed_close_file(sed);
    while (*sed->operands && !sed->is_open) {
        const char *name = *sed->operands++;
        sed->is_open = input_open(&sed->input, name) == 0;
        if (!sed->is_open) {
            error(0, errno, "can't read %s", name);
            sed->status = BAD_INPUT;
        }
    }
    if (sed->is_open && sed->settings.backup) {
        begin_edit(sed);
    }
    if (sed->is_open && sed->settings.is_separate) {
        sed->line = 0;
        buffer_clear(&sed->hold.text);
        sed_rewind(sed);
    }
    return sed->is_open;
}

// With -u, what sed does not need stays for the next reader.
static bool has_more_in_file(struct sed *sed) {
    struct input *input = &sed->input;
    if (!sed->is_open || buffer_size(&input->unread) > 0) {
        return sed->is_open;
    }
    struct span byte;
    if (sed->settings.is_unbuffered && input_block_within(input, 1, &byte)) {
        buffer_append_byte(&input->unread, *byte.data);
        return true;
    }
    return input_read_more(input);
}

static bool find_more(struct sed *sed) {
    while (!has_more_in_file(sed)) {
        if (!open_next_file(sed)) {
            return false;
        }
    }
    return true;
}

bool sed_is_at_last_line(struct sed *sed) {
    return !(sed->settings.is_separate ? has_more_in_file(sed) : find_more(sed));
}

bool sed_read_line(struct sed *sed) {
    if (!find_more(sed)) {
        return false;
    }
    struct space *pattern = &sed->pattern;
    char terminator = sed->settings.terminator;
    struct span piece;
    do {
        if (sed->settings.is_unbuffered) {
            input_block(&sed->input, &piece);
        } else {
            input_line(&sed->input, terminator, &piece);
        }
        pattern->is_terminated = piece.data[piece.size - 1] == terminator;
        buffer_append(&pattern->text, piece.data, piece.size - pattern->is_terminated);
    } while (!pattern->is_terminated && has_more_in_file(sed));
    sed->file_name = sed->input.name;
    sed->line++;
    sed->has_replaced = false;
    return true;
}

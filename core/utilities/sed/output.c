#include "utilities/sed/sed.h"

#include "base/escape.h"
#include "base/memory.h"
#include "utilities/command.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

void sed_flush(struct sed *sed, struct output *output) {
    if (fflush_unlocked(output->file) != 0) {
        sed_fail(sed, PANIC, errno, "couldn't flush %s", output->name);
    }
}

static void put(struct sed *sed, struct output *output, struct span bytes) {
    if (output->owes_terminator) {
        putc_unlocked(sed->settings.terminator, output->file);
        output->owes_terminator = false;
    }
    if (bytes.size > 0) {
        fwrite_unlocked(bytes.data, 1, bytes.size, output->file);
    }
}

// Files of w are kept up to date, for r and for whoever watches them.
static void finish_write(struct sed *sed, struct output *output) {
    if (ferror_unlocked(output->file)) {
        sed_fail(sed, PANIC, errno, "couldn't write to %s", output->name);
    }
    if (sed->settings.is_unbuffered || (output != sed->output && output->file != stdout)) {
        sed_flush(sed, output);
    }
}

void sed_write(struct sed *sed, struct output *output, struct span bytes) {
    put(sed, output, bytes);
    finish_write(sed, output);
}

void sed_write_line(struct sed *sed, struct output *output, struct span line, bool is_terminated) {
    put(sed, output, line);
    if (is_terminated) {
        putc_unlocked(sed->settings.terminator, output->file);
    }
    output->owes_terminator = !is_terminated;
    finish_write(sed, output);
}

static int spell(unsigned char byte, char spelling[static sizeof "\\000"]) {
    if (byte == '\\' || escape_letter(byte)) {
        return sprintf(spelling, "\\%c", byte == '\\' ? byte : escape_letter(byte));
    }
    return byte >= ' ' && byte <= '~' ? sprintf(spelling, "%c", byte)
                                      : sprintf(spelling, "\\%03o", byte);
}

void sed_list(struct sed *sed, int width) {
    struct span pattern = pattern_of(sed);
    struct buffer *listing = &sed->scratch;
    buffer_clear(listing);
    int column = 0;
    for (size_t i = 0; i < pattern.size; i++) {
        char spelling[sizeof "\\000"];
        int size = spell((unsigned char)pattern.data[i], spelling);
        if (width > 0 && size >= width - column) {
            buffer_append(listing, (char[]){'\\', sed->settings.terminator}, 2);
            column = 0;
        }
        buffer_append(listing, spelling, (size_t)size);
        column += width > 0 ? size : 0;
    }
    buffer_append(listing, "$", 1);
    sed_write_line(sed, sed->output, span_of_buffer(listing), true);
}

// A file that cannot be read counts as empty.
void sed_copy_file(struct sed *sed, const char *name) {
    struct input input;
    sed_write(sed, sed->output, (struct span){0});
    if (input_open_aliased(&input, name) < 0) {
        return;
    }
    for (struct span block; input_block(&input, &block);) {
        sed_write(sed, sed->output, block);
    }
    if (input.failure) {
        sed_fail(sed, PANIC, input.failure, "read error on %s", name);
    }
    input_close(&input);
}

void sed_write_appended(struct sed *sed) {
    const struct command *const *commands = (void *)buffer_data(&sed->appended);
    size_t count = buffer_size(&sed->appended) / sizeof(struct command *);
    for (size_t i = 0; i < count; i++) {
        const struct command *command = commands[i];
        struct span line;
        if (command->name == 'a') {
            sed_write(sed, sed->output, span_of_buffer(&command->text));
        } else if (command->name == 'r') {
            sed_copy_file(sed, command->operand);
        } else if (command->file->input.fd >= 0 &&
                   input_line(&command->file->input, sed->settings.terminator, &line)) {
            sed_write(sed, sed->output, line);
        }
    }
    buffer_clear(&sed->appended);
}

static struct named_file *open_named_file(struct sed *sed, const char *name, bool is_input) {
    for (struct named_file *file = sed->files; file; file = file->next) {
        if (file->is_input == is_input && strcmp(file->name, name) == 0) {
            return file;
        }
    }
    struct named_file *file = memory_zeroed(sizeof *file);
    *file = (struct named_file){name, is_input, .output.name = name, .next = sed->files};
    sed->files = file;
    if (is_input) {
        input_open_aliased(&file->input, name);
        return file;
    }
    file->output.file = strcmp(name, "/dev/stdout") == 0   ? stdout
                        : strcmp(name, "/dev/stderr") == 0 ? stderr
                                                           : fopen(name, "we");
    if (!file->output.file) {
        sed_fail(sed, PANIC, errno, "couldn't open file %s", name);
    }
    return file;
}

void sed_open_named_files(struct sed *sed) {
    for (size_t i = 0; i < sed->script.count; i++) {
        struct command *command = &sed->script.commands[i];
        if (command->operand && strchr("RWsw", command->name)) {
            command->file = open_named_file(sed, command->operand, command->name == 'R');
        }
    }
}

void sed_capture(struct sed *sed, const char *command) {
    sed_flush(sed, &sed->standard);
    sed_flush(sed, sed->output);
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (child < 0) {
        sed_fail(sed, PANIC, errno, "cannot run `%s'", command);
    }
    if (child == 0) {
        command_become_shell(command, ends[1], STDOUT_FILENO, environ);
    }
    close(ends[1]);
    struct input input = {.name = "pipe", .fd = ends[0]};
    span_keep(input_rest(&input), &sed->scratch);
    input_close(&input);
    TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

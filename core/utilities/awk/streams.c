// The files and commands that print and getline name.
#include "utilities/awk/awk.h"

#include "base/ascii.h"
#include "base/memory.h"
#include "utilities/awk/builtins.h"

#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <unistd.h>

struct stream {
    struct string *name;
    struct input input;
    FILE *output; // NULL too for a file that was closed to spare its descriptor
    pid_t command;
    bool is_input;
};

void awk_set_errno(struct awk *awk, int number) {
    const char *message = number ? strerror(number) : "";
    awk_set_variable(awk, VARIABLE_ERRNO, string_value(awk_string_new(message, strlen(message))));
}

static struct stream *stream_at(const struct array *streams, size_t position) {
    const struct value *value = &streams->entries[position].value;
    return value->type == VALUE_HANDLE ? value->handle : NULL;
}

static struct stream *find_stream(const struct array *streams, const struct text *name) {
    struct key key = awk_key(name->data, name->size);
    const struct value *known = awk_array_find(streams, &key);
    return known ? known->handle : NULL;
}

static struct stream *add_stream(struct array *streams, struct stream stream) {
    struct stream *kept = memory_zeroed(sizeof *kept);
    *kept = stream;
    awk_array_set(streams, awk_key(stream.name->data, stream.name->size),
                  (struct value){VALUE_HANDLE, .handle = kept});
    return kept;
}

static bool is_standard(const FILE *file) {
    return file == stdout || file == stderr;
}

static int close_output(struct awk *awk, struct stream *stream) {
    FILE *file = stream->output;
    stream->output = NULL;
    if (!file || (is_standard(file) ? fflush_unlocked(file) : fclose(file)) == 0) {
        return 0;
    }
    error(0, errno, "cannot write to `%s'", stream->name->data);
    awk->status = awk->status ? awk->status : EXIT_FAILURE;
    return -1;
}

static int close_stream(struct awk *awk, struct array *streams, struct stream *stream) {
    struct key key = awk_key(stream->name->data, stream->name->size);
    awk_array_delete(streams, &key);
    int result = 0;
    if (stream->is_input) {
        stream->input.failure = 0; // getline has told of it
        input_close(&stream->input);
    } else {
        result = close_output(awk, stream);
    }
    result = stream->command ? awk_wait(stream->command) : result;
    string_release(stream->name);
    free(stream);
    return result;
}

// The newest first. Closing one may move the others down.
static void close_all(struct awk *awk, struct array *streams) {
    for (size_t i = streams->used; i-- > 0;) {
        struct stream *stream = i < streams->used ? stream_at(streams, i) : NULL;
        if (stream) {
            close_stream(awk, streams, stream);
        }
    }
}

void awk_close_streams(struct awk *awk) {
    close_all(awk, awk->outputs);
    close_all(awk, awk->inputs);
}

static void flush_all(const struct awk *awk) {
    fflush_unlocked(stdout);
    for (size_t i = 0; i < awk->outputs->used; i++) {
        const struct stream *stream = stream_at(awk->outputs, i);
        if (stream && stream->output) {
            fflush_unlocked(stream->output);
        }
    }
}

// Returns our end of a pipe to the command's descriptor `target`.
static int start_command(struct awk *awk, struct stream *stream, int target) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0) {
        awk_fail(awk, "cannot open pipe `%s': %s", stream->name->data, strerror(errno));
    }
    flush_all(awk);
    int theirs = target == STDIN_FILENO ? 0 : 1;
    stream->command = awk_spawn(awk, stream->name->data, ends[theirs], target);
    close(ends[theirs]);
    return ends[!theirs];
}

// A program may write to more files than can be open at once.
static bool spare_descriptors(struct awk *awk) {
    bool has_spared = false;
    for (size_t i = 0; i < awk->outputs->used; i++) {
        struct stream *stream = stream_at(awk->outputs, i);
        if (stream && stream->output && !stream->command && !is_standard(stream->output)) {
            close_output(awk, stream);
            has_spared = true;
        }
    }
    return has_spared;
}

static FILE *open_file(struct awk *awk, const char *name, const char *mode) {
    if (strcmp(name, "/dev/stdout") == 0 || strcmp(name, "/dev/fd/1") == 0 ||
        strcmp(name, "-") == 0) {
        return stdout;
    }
    if (strcmp(name, "/dev/stderr") == 0 || strcmp(name, "/dev/fd/2") == 0) {
        return stderr;
    }
    FILE *file = fopen(name, mode);
    if (!file && errno == EMFILE && spare_descriptors(awk)) {
        file = fopen(name, mode);
    }
    if (!file) {
        awk_fail(awk, "cannot redirect to `%s': %s", name, strerror(errno));
    }
    return file;
}

static struct text stream_name(struct awk *awk, const struct node *node) {
    struct text name = awk_text(awk, node->second);
    if (name.size == 0) {
        awk_fail(awk, "expression for a redirection has null string value");
    }
    return name;
}

static FILE *destination(struct awk *awk, const struct node *statement) {
    AUTO_TEXT struct text name = stream_name(awk, statement);
    struct stream *known = find_stream(awk->outputs, &name);
    if (known) {
        return known->output ? known->output
                             : (known->output = open_file(awk, known->name->data, "ae"));
    }
    struct stream stream = {.name = awk_string_new(name.data, name.size)};
    if (statement->redirection != REDIRECT_TO_COMMAND) {
        stream.output = open_file(awk, stream.name->data,
                                  statement->redirection == REDIRECT_APPEND ? "ae" : "we");
    } else if (!(stream.output = fdopen(start_command(awk, &stream, STDIN_FILENO), "w"))) {
        awk_fail(awk, "cannot open pipe `%s': %s", stream.name->data, strerror(errno));
    }
    return add_stream(awk->outputs, stream)->output;
}

static void push_print(struct awk *awk, struct node *arguments) {
    if (!arguments) {
        AUTO_TEXT struct text record = awk_field_text(awk, 0);
        scratch_push(awk, record.data, record.size);
    }
    for (; arguments; arguments = arguments->next) {
        scratch_push_node(awk, arguments, VARIABLE_OFMT);
        if (arguments->next) {
            scratch_push_setting(awk, VARIABLE_OFS);
        }
    }
    scratch_push_setting(awk, VARIABLE_ORS);
}

void awk_print(struct awk *awk, const struct node *statement) {
    size_t mark = scratch_mark(awk);
    if (statement->kind == NODE_PRINT) {
        push_print(awk, statement->first);
    } else {
        awk_push_printf(awk, statement->first);
    }
    FILE *file = statement->second ? destination(awk, statement) : stdout;
    struct piece output = scratch_pop(awk, mark);
    if (fwrite_unlocked(output.data, 1, output.size, file) < output.size) {
        awk_fail(awk, "print failed: %s", strerror(errno));
    }
}

// NULL if it cannot be opened.
static struct input *source(struct awk *awk, const struct node *node) {
    AUTO_TEXT struct text name = stream_name(awk, node);
    struct stream *known = find_stream(awk->inputs, &name);
    if (known) {
        return &known->input;
    }
    struct stream stream = {.name = awk_string_new(name.data, name.size), .is_input = true};
    if (node->redirection == REDIRECT_FROM_COMMAND) {
        stream.input =
            (struct input){.name = "pipe", .fd = start_command(awk, &stream, STDOUT_FILENO)};
    } else if (input_open_aliased(&stream.input, stream.name->data) < 0) {
        awk_set_errno(awk, errno);
        string_release(stream.name);
        return NULL;
    }
    return &add_stream(awk->inputs, stream)->input;
}

// 1 for a record, 0 at the end and -1 for a failure.
static int read_for(struct awk *awk, const struct node *node, struct piece *record) {
    if (node->redirection == REDIRECT_NONE) {
        return awk_next_record(awk, record);
    }
    struct input *input = source(awk, node);
    if (!input) {
        return -1;
    }
    if (awk_read_record(awk, input, record)) {
        return 1;
    }
    if (input->failure) {
        awk_set_errno(awk, input->failure);
    }
    return input->failure ? -1 : 0;
}

double awk_getline(struct awk *awk, const struct node *node) {
    struct piece record;
    int result = read_for(awk, node, &record);
    if (result > 0 && node->first) {
        struct value value = input_value(record.data, record.size);
        struct place place = awk_place(awk, node->first);
        awk_store(awk, &place, value);
    } else if (result > 0) {
        awk_set_record(awk, record.data, record.size);
    }
    return result;
}

struct view awk_builtin_close(struct awk *awk, const struct node *call) {
    AUTO_TEXT struct text name = awk_text(awk, call->first);
    struct array *streams = find_stream(awk->outputs, &name) ? awk->outputs : awk->inputs;
    struct stream *stream = find_stream(streams, &name);
    if (stream && stream->command) {
        fflush_unlocked(stdout);
    }
    return number_view(stream ? close_stream(awk, streams, stream) : -1);
}

struct view awk_builtin_fflush(struct awk *awk, const struct node *call) {
    AUTO_TEXT struct text name =
        call->first ? awk_text(awk, call->first) : text_of(string_retain(awk->empty));
    const struct stream *stream = find_stream(awk->outputs, &name);
    if (stream) {
        return number_view(stream->output ? fflush_unlocked(stream->output) : 0);
    }
    flush_all(awk);
    return number_view(name.size == 0 || has_prefix(name.data, "/dev/std") ? 0 : -1);
}

struct view awk_builtin_system(struct awk *awk, const struct node *call) {
    struct string *command = awk_string_from_text(awk_text(awk, call->first));
    flush_all(awk);
    int status = command->size > 0 ? awk_wait(awk_spawn(awk, command->data, -1, -1)) : 0;
    string_release(command);
    return number_view(status);
}

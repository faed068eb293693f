#include "utilities/formats/jq_input.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "utilities/utility.h"

static bool open_next(struct jq_inputs *inputs) {
    while (*inputs->names) {
        const char *name = *inputs->names++;
        if (input_open(&inputs->file, name) == 0) {
            inputs->line = 0;
            return true;
        }
        fprintf(stderr, "jq: error: Could not open file %s: %s\n", name, strerror(errno));
        inputs->failed = true;
    }
    return false;
}

// Going by lines lets an error name the line of its input.
static bool next_line(struct jq_inputs *inputs, struct span *line) {
    while (inputs->is_open || (inputs->is_open = open_next(inputs))) {
        if (input_line(&inputs->file, '\n', line)) {
            if (line->size > INT_MAX / 2) {
                utility_fail("error: a line of input is over the limit of 1 GiB");
            }
            inputs->line += line->data[line->size - 1] == '\n';
            return true;
        }
        inputs->failed |= !input_close(&inputs->file);
        inputs->is_open = false;
    }
    return false;
}

// A file's last line goes on in the next file unless it has its newline.
static jv next_text(struct jq_inputs *inputs) {
    jv text = inputs->slurp ? jv_string("") : jv_invalid();
    for (struct span line; next_line(inputs, &line);) {
        bool is_whole = !inputs->slurp && line.data[line.size - 1] == '\n';
        int size = (int)line.size - is_whole;
        text = jv_is_valid(text) ? jv_string_append_buf(text, line.data, size)
                                 : jv_string_sized(line.data, size);
        if (is_whole) {
            break;
        }
    }
    return text;
}

static void feed_parser(struct jq_inputs *inputs) {
    struct span line;
    inputs->is_exhausted = !next_line(inputs, &line);
    if (inputs->is_exhausted) {
        jv_parser_set_buf(inputs->parser, "", 0, false);
    } else {
        jv_parser_set_buf(inputs->parser, line.data, (int)line.size, true);
    }
}

static jv next_value(struct jq_inputs *inputs) {
    if (!inputs->parser) {
        inputs->parser = jv_parser_new(inputs->parser_flags);
        feed_parser(inputs);
    }
    for (;;) {
        jv value = jv_parser_next(inputs->parser);
        if (jv_is_valid(value) || jv_invalid_has_msg(jv_copy(value)) || inputs->is_exhausted) {
            return value;
        }
        if (jv_parser_remaining(inputs->parser) == 0) {
            feed_parser(inputs);
        }
    }
}

static jv all_values(struct jq_inputs *inputs) {
    jv all = jv_array();
    jv value;
    while (jv_is_valid(value = next_value(inputs))) {
        all = jv_array_append(all, value);
    }
    if (jv_invalid_has_msg(jv_copy(value))) {
        jv_free(all);
        return value;
    }
    return all;
}

jv jq_inputs_next(struct jq_inputs *inputs) {
    if (inputs->has_slurped) {
        return jv_invalid();
    }
    inputs->has_slurped = inputs->slurp;
    if (inputs->raw) {
        return next_text(inputs);
    }
    return inputs->slurp ? all_values(inputs) : next_value(inputs);
}

jv jq_inputs_file_name(const struct jq_inputs *inputs) {
    const char *name = inputs->file.name;
    return name ? jv_string(strcmp(name, "-") == 0 ? "<stdin>" : name) : jv_null();
}

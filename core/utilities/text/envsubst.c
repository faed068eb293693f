#include "base/ascii.h"
#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/input.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/utility.h"

struct reference {
    struct span before;
    struct span whole;
    struct span name; // empty if there is none
};

// Takes the text up to and including the next $NAME or ${NAME}, or else all of it.
static struct reference take_reference(struct span *text) {
    struct reference found = {.before = *text};
    for (size_t at = 0; at + 1 < text->size; at++) {
        bool has_braces = text->data[at + 1] == '{';
        size_t start = at + 1 + has_braces;
        size_t end = start;
        while (text->data[at] == '$' && end < text->size &&
               (end > start ? is_name_part : is_name_start)(text->data[end])) {
            end++;
        }
        if (end > start && (!has_braces || (end < text->size && text->data[end] == '}'))) {
            found = (struct reference){{text->data, at},
                                       {text->data + at, end + has_braces - at},
                                       {text->data + start, end - start}};
            break;
        }
    }
    *text = span_after(*text, found.before.size + found.whole.size);
    return found;
}

static bool mentions(struct span list, struct span name) {
    while (list.size > 0) {
        if (span_compare(take_reference(&list).name, name) == 0) {
            return true;
        }
    }
    return false;
}

// `only`, unless NULL, mentions the variables that are wanted.
static void substitute(struct span text, const char *only) {
    while (text.size > 0) {
        struct reference found = take_reference(&text);
        output_bytes(found.before.data, found.before.size);
        if (found.name.size > 0 && (!only || mentions(span_of_text(only), found.name))) {
            AUTO_FREE char *name = memory_copy_part(found.name.data, found.name.size);
            const char *value = getenv(name);
            output_text(value ? value : "");
        } else {
            output_bytes(found.whole.data, found.whole.size);
        }
    }
}

static int envsubst_main(int argc, char **argv) {
    static const struct option words[] = {{"variables", no_argument, NULL, 'v'}, {0}};
    bool only_lists = false;
    while (option_next(argc, argv, "v", words)) {
        only_lists = true;
    }
    option_expect_operands(argc, argv, only_lists, 1);
    if (only_lists) {
        for (struct span list = span_of_text(argv[optind]), name;
             (name = take_reference(&list).name).size > 0;) {
            output_line(name, '\n');
        }
        return EXIT_SUCCESS;
    }
    struct input input;
    input_require(&input, "-");
    for (struct span lines; input_lines(&input, '\n', &lines);) {
        substitute(lines, argv[optind]);
    }
    return !input_close(&input);
}

UTILITY("envsubst", envsubst_main);

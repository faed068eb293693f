#include "base/file.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/utility.h"

#include <error.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NUMBER_WIDTH = 6, DELETE = 127, META = 128 };

struct cat {
    bool numbers;
    bool skips_blank; // gives empty lines no number
    bool squeezes;
    bool shows_ends;
    bool shows_tabs;
    bool shows_controls;

    uint64_t number;
    bool mid_line; // a line may go on in the next file
    bool after_blank;
};

static void show_byte(const struct cat *cat, unsigned char byte) {
    if (!(byte == '\t' ? cat->shows_tabs : cat->shows_controls)) {
        output_byte((char)byte);
        return;
    }
    if (byte >= META) {
        output_text("M-");
        byte -= META;
    }
    if (byte < ' ' || byte == DELETE) {
        output_byte('^');
        byte ^= '@';
    }
    output_byte((char)byte);
}

static void show_line(struct cat *cat, struct span line) {
    bool is_whole = line.data[line.size - 1] == '\n';
    size_t size = line.size - is_whole;
    bool is_blank = size == 0 && !cat->mid_line;
    if (is_blank && cat->after_blank && cat->squeezes) {
        return;
    }
    if (cat->numbers && !cat->mid_line && !(is_blank && cat->skips_blank)) {
        output_number(++cat->number, NUMBER_WIDTH);
        output_byte('\t');
    }
    cat->after_blank = is_blank;
    cat->mid_line = !is_whole;
    bool shows_return = cat->shows_ends && is_whole && size > 0 && line.data[size - 1] == '\r';
    size -= shows_return;
    if (cat->shows_controls || cat->shows_tabs) {
        for (size_t i = 0; i < size; i++) {
            show_byte(cat, (unsigned char)line.data[i]);
        }
    } else {
        output_bytes(line.data, size);
    }
    if (is_whole) {
        output_text(shows_return ? "^M$\n" : cat->shows_ends ? "$\n" : "\n");
    }
}

// Copying it would never end.
static bool is_the_output(const struct input *input, const struct stat *output) {
    struct stat status;
    return S_ISREG(output->st_mode) && fstat(input->fd, &status) == 0 &&
           is_same_file(&status, output) && lseek(input->fd, 0, SEEK_CUR) < status.st_size;
}

static int cat_main(int argc, char **argv) {
    static const struct option words[] = {
        {"show-all", no_argument, NULL, 'A'},         {"number-nonblank", no_argument, NULL, 'b'},
        {"show-ends", no_argument, NULL, 'E'},        {"number", no_argument, NULL, 'n'},
        {"squeeze-blank", no_argument, NULL, 's'},    {"show-tabs", no_argument, NULL, 'T'},
        {"show-nonprinting", no_argument, NULL, 'v'}, {0}};
    struct cat cat = {0};
    bool is_plain = true;
    for (int option; (option = option_next(argc, argv, "AbeEnstTuv", words));) {
        is_plain &= option == 'u';
        cat.numbers |= option == 'n' || option == 'b';
        cat.skips_blank |= option == 'b';
        cat.squeezes |= option == 's';
        cat.shows_ends |= strchr("AeE", option) != NULL;
        cat.shows_tabs |= strchr("AtT", option) != NULL;
        cat.shows_controls |= strchr("Aetv", option) != NULL;
    }
    struct stat output;
    if (fstat(STDOUT_FILENO, &output) < 0) {
        output_fail();
    }
    struct inputs files = {.names = argv + optind};
    while (inputs_next(&files)) {
        if (is_the_output(&files.current, &output)) {
            error(0, 0, "%s: input file is output file", files.current.name);
            files.failed = true;
        } else if (is_plain) {
            output_rest(&files.current);
        } else {
            for (struct span line; input_line(&files.current, '\n', &line);) {
                show_line(&cat, line);
            }
        }
    }
    return files.failed;
}

UTILITY("cat", cat_main);

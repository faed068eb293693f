// Fills paragraphs. Of all ways to break one, it takes the one with the lowest cost.
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/utility.h"

#include <ctype.h>

enum { USUAL_WIDTH = 75, WIDEST = 2500, TAB_WIDTH = 8, GOAL_PER_200 = 187 };

// These weights give the same breaks as GNU's fmt.
enum {
    FOR_LINE = 4900,
    FOR_COLUMN_SQUARED = 100,
    AFTER_SENTENCE = -2500,
    AFTER_ABBREVIATION = 360000,
    AT_PUNCTUATION = -1600,
    FOR_LONE_FIRST_WORD = 40000,
    FOR_LONE_LAST_WORD = 22500,
};

struct word {
    size_t offset; // in the paragraph's text
    int64_t size;
    int64_t gap; // after it
    bool opens, has_punctuation, has_stop, ends_sentence;

    // The best way to set the rest, if a line starts here.
    int64_t cost;
    int64_t line_width;
    size_t next_line;
};

struct filler {
    int64_t width, goal;
    bool only_splits, evens_gaps, uses_tabs;
    int64_t indent;
    struct buffer text;
    struct buffer words;
};

static int64_t cost_of_start(const struct word *words, size_t index) {
    const struct word *word = &words[index];
    int64_t cost = FOR_LINE;
    if (index > 0 && word[-1].has_stop) {
        cost += word[-1].ends_sentence ? AFTER_SENTENCE : AFTER_ABBREVIATION;
    } else if (index > 0 && word[-1].has_punctuation) {
        cost += AT_PUNCTUATION;
    } else if (index > 1 && word[-2].ends_sentence) {
        cost += FOR_LONE_FIRST_WORD / (word[-1].size + 2);
    }
    return cost + (word->opens           ? AT_PUNCTUATION
                   : word->ends_sentence ? FOR_LONE_LAST_WORD / (word->size + 2)
                                         : 0);
}

static int64_t cost_of_difference(int64_t columns) {
    return FOR_COLUMN_SQUARED * columns * columns;
}

// A line should be near the goal, and near the next line. The last may have any width.
static int64_t cost_of_rest(const struct filler *filler, int64_t width, const struct word *next,
                            size_t count) {
    return next->cost + cost_of_difference(filler->goal - width) +
           (next->next_line < count ? cost_of_difference(width - next->line_width) / 2 : 0);
}

static void choose_breaks(const struct filler *filler, struct word *words, size_t count) {
    for (size_t first = count; first-- > 0;) {
        struct word *start = &words[first];
        int64_t width = filler->indent + start->size;
        start->cost = INT64_MAX;
        for (size_t next = first + 1; next == first + 1 || width < filler->width; next++) {
            int64_t cost = next < count ? cost_of_rest(filler, width, &words[next], count) : 0;
            if (cost < start->cost) {
                start->cost = cost;
                start->line_width = width;
                start->next_line = next;
            }
            if (next == count) {
                break;
            }
            width += words[next - 1].gap + words[next].size;
        }
        start->cost += cost_of_start(words, first);
    }
}

static void print_gap(const struct filler *filler, int64_t column, int64_t size) {
    int64_t end = column + size;
    if (filler->uses_tabs && column + 1 < end - end % TAB_WIDTH) {
        output_repeated('\t', end / TAB_WIDTH - column / TAB_WIDTH);
        size = end % TAB_WIDTH;
    }
    output_repeated(' ', size);
}

static void end_paragraph(struct filler *filler) {
    struct word *words = (void *)buffer_data(&filler->words);
    size_t count = buffer_size(&filler->words) / sizeof *words;
    if (count == 0) {
        return;
    }
    words[count - 1].has_stop = words[count - 1].ends_sentence = true;
    choose_breaks(filler, words, count);
    for (size_t i = 0; i < count;) {
        int64_t column = 0;
        int64_t gap = filler->indent;
        for (size_t end = words[i].next_line; i < end; gap = words[i++].gap) {
            print_gap(filler, column, gap);
            output_bytes(buffer_data(&filler->text) + words[i].offset, (size_t)words[i].size);
            column += gap + words[i].size;
        }
        output_byte('\n');
    }
    buffer_clear(&filler->words);
    buffer_clear(&filler->text);
}

// Returns the column after the blanks that start `line`.
static int64_t take_blanks(struct filler *filler, struct span *line, int64_t column) {
    for (; line->size > 0 && isblank((unsigned char)*line->data); *line = span_after(*line, 1)) {
        filler->uses_tabs |= *line->data == '\t';
        column += *line->data == '\t' ? TAB_WIDTH - column % TAB_WIDTH : 1;
    }
    return column;
}

static struct word take_word(struct filler *filler, struct span *line) {
    const char *text = line->data;
    size_t size = 1;
    while (size < line->size && !isspace((unsigned char)text[size])) {
        size++;
    }
    size_t last = size - 1;
    while (last > 0 && strchr(")]'\"", text[last])) {
        last--;
    }
    struct word word = {.offset = buffer_size(&filler->text),
                        .size = (int64_t)size,
                        .opens = strchr("(['`\"", *text),
                        .has_punctuation = ispunct((unsigned char)text[size - 1]),
                        .has_stop = strchr(".?!", text[last])};
    buffer_append(&filler->text, text, size);
    *line = span_after(*line, size);
    return word;
}

static void add_line(struct filler *filler, struct span line) {
    int64_t column = take_blanks(filler, &line, 0);
    if (line.size == 0 || column != filler->indent || filler->only_splits) {
        end_paragraph(filler);
    }
    filler->indent = column;
    output_repeated('\n', line.size == 0);
    while (line.size > 0) {
        struct word word = take_word(filler, &line);
        int64_t end = column + word.size;
        column = take_blanks(filler, &line, end);
        word.ends_sentence = word.has_stop && (line.size == 0 || column - end > 1);
        word.gap = line.size == 0 || filler->evens_gaps ? 1 + word.ends_sentence : column - end;
        buffer_append(&filler->words, &word, sizeof word);
    }
}

static int fmt_main(int argc, char **argv) {
    static const struct option words[] = {{"goal", required_argument, NULL, 'g'},
                                          {"split-only", no_argument, NULL, 's'},
                                          {"uniform-spacing", no_argument, NULL, 'u'},
                                          {"width", required_argument, NULL, 'w'},
                                          {0}};
    struct filler filler = {.width = -1, .goal = -1};
    option_rewrite_numbers(argv, 'w');
    for (int option; (option = option_next(argc, argv, "g:suw:", words));) {
        switch (option) {
        case 'g': filler.goal = option_int(0, "width"); break;
        case 's': filler.only_splits = true; break;
        case 'u': filler.evens_gaps = true; break;
        default: filler.width = option_int(0, "width");
        }
    }
    filler.width = filler.width >= 0  ? filler.width
                   : filler.goal >= 0 ? filler.goal + 10
                                      : USUAL_WIDTH;
    filler.goal = filler.goal >= 0 ? filler.goal : filler.width * GOAL_PER_200 / 200;
    if (filler.width > WIDEST || filler.goal > filler.width) {
        utility_fail("the width may be %d at most, and no less than the goal", WIDEST);
    }
    struct inputs files = {.names = argv + optind};
    while (inputs_next(&files)) {
        filler.uses_tabs = false;
        for (struct span line; input_bare_line(&files.current, '\n', &line);) {
            add_line(&filler, line);
        }
        end_paragraph(&filler);
    }
    utility_exit(files.failed);
}

UTILITY("fmt", fmt_main);

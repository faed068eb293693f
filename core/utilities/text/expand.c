// expand and unexpand.
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/utility.h"

enum { FIRST_ONLY = OPTION_LONG, DEFAULT_INTERVAL = 8 };

struct tabs {
    struct buffer stops;
    size_t interval; // after the last of the stops; 0 for none
    bool counts_from_last;
    bool only_leading;

    size_t column; // a line may go on in the next file
    bool is_done;  // with this line
    size_t blanks_from;
    char first_blank;
    bool has_blanks;
};

static void add_stops(struct tabs *tabs, char *list) {
    size_t last = 0;
    for (char *rest = list; (optarg = strsep(&rest, ", \t"));) {
        if (*optarg == '/' || *optarg == '+') {
            tabs->counts_from_last = *optarg++ == '+';
            tabs->interval = (size_t)option_int(1, "tab size");
        } else if (*optarg) {
            size_t stop = (size_t)option_int(1, "tab size");
            if (stop <= last || tabs->interval) {
                utility_fail("tab sizes must be ascending");
            }
            buffer_append(&tabs->stops, &stop, sizeof stop);
            last = stop;
        }
    }
}

// 0 where there is none after `column`.
static size_t next_stop(const struct tabs *tabs, size_t column) {
    const size_t *stops = (const size_t *)buffer_data(&tabs->stops);
    size_t count = buffer_size(&tabs->stops) / sizeof *stops;
    for (size_t i = 0; i < count; i++) {
        if (stops[i] > column) {
            return stops[i];
        }
    }
    size_t interval = tabs->interval ? tabs->interval
                      : count == 0   ? DEFAULT_INTERVAL
                      : count == 1   ? stops[0]
                                     : 0;
    size_t origin = tabs->counts_from_last && count > 0 ? stops[count - 1] : 0;
    return interval ? column + interval - (column - origin) % interval : 0;
}

static void pass_byte(struct tabs *tabs, char byte) {
    output_byte(byte);
    if (byte == '\n') {
        tabs->column = 0;
        tabs->is_done = false;
    } else {
        tabs->column = byte == '\b' ? tabs->column - (tabs->column > 0) : tabs->column + 1;
        tabs->is_done |= tabs->only_leading && byte != ' ';
    }
}

static void expand_byte(struct tabs *tabs, char byte) {
    if (byte != '\t' || tabs->is_done) {
        pass_byte(tabs, byte);
        return;
    }
    size_t stop = next_stop(tabs, tabs->column);
    stop = stop ? stop : tabs->column + 1;
    output_repeated(' ', (int64_t)(stop - tabs->column));
    tabs->column = stop;
}

// A run of blanks becomes tabs as far as it can, but a lone space within a line stays.
static void end_blanks(struct tabs *tabs) {
    if (!tabs->has_blanks) {
        return;
    }
    tabs->has_blanks = false;
    size_t at = tabs->blanks_from;
    bool is_lone = at > 0 && tabs->column == at + 1 && tabs->first_blank == ' ';
    for (size_t stop; !is_lone && (stop = next_stop(tabs, at)) && stop <= tabs->column; at = stop) {
        output_byte('\t');
    }
    output_repeated(' ', (int64_t)(tabs->column - at));
}

static void unexpand_byte(struct tabs *tabs, char byte) {
    bool is_blank = (byte == ' ' || byte == '\t') && !tabs->is_done;
    size_t stop = is_blank ? next_stop(tabs, tabs->column) : 0;
    if (!stop) {
        end_blanks(tabs);
        pass_byte(tabs, byte);
        return;
    }
    if (!tabs->has_blanks) {
        tabs->has_blanks = true;
        tabs->blanks_from = tabs->column;
        tabs->first_blank = byte;
    }
    tabs->column = byte == '\t' ? stop : tabs->column + 1;
}

static inline int convert(struct tabs *tabs, char **names, void (*take)(struct tabs *, char)) {
    struct inputs files = {.names = names};
    while (inputs_next(&files)) {
        for (struct span block; input_block(&files.current, &block);) {
            for (size_t i = 0; i < block.size; i++) {
                take(tabs, block.data[i]);
            }
        }
    }
    end_blanks(tabs);
    buffer_free(&tabs->stops);
    return files.failed;
}

static int expand_main(int argc, char **argv) {
    static const struct option words[] = {
        {"initial", no_argument, NULL, 'i'}, {"tabs", required_argument, NULL, 't'}, {0}};
    struct tabs tabs = {0};
    option_rewrite_numbers(argv, 't');
    for (int option; (option = option_next(argc, argv, "it:", words));) {
        tabs.only_leading |= option == 'i';
        if (option == 't') {
            add_stops(&tabs, optarg);
        }
    }
    return convert(&tabs, argv + optind, expand_byte);
}

static int unexpand_main(int argc, char **argv) {
    static const struct option words[] = {{"all", no_argument, NULL, 'a'},
                                          {"first-only", no_argument, NULL, FIRST_ONLY},
                                          {"tabs", required_argument, NULL, 't'},
                                          {0}};
    struct tabs tabs = {0};
    bool takes_all = false;
    for (int option; (option = option_next(argc, argv, "at:", words));) {
        tabs.only_leading |= option == FIRST_ONLY;
        takes_all |= option != FIRST_ONLY;
        if (option == 't') {
            add_stops(&tabs, optarg);
        }
    }
    tabs.only_leading |= !takes_all;
    return convert(&tabs, argv + optind, unexpand_byte);
}

UTILITY("expand", expand_main);
UTILITY("unexpand", unexpand_main);

#include "utilities/output.h"
#include "utilities/text/pairing.h"
#include "utilities/utility.h"

#include <error.h>

enum { JOINER = PAIRING_OPTIONS_END, TOTAL };
enum { BOTH = 2, COLUMNS };

struct side {
    struct input input;
    struct span line;
    bool has_line;
    struct buffer previous;
    bool was_out_of_order; // the last line that was read
};

struct comm {
    struct side sides[2];
    struct order_check check;
    bool hides[COLUMNS];
    struct span joiner;
    char delimiter;
};

static void advance(struct comm *comm, int index) {
    struct side *side = &comm->sides[index];
    span_keep(side->line, &side->previous);
    side->has_line = input_bare_line(&side->input, comm->delimiter, &side->line);
    if (side->has_line) {
        side->was_out_of_order = span_compare(span_of_buffer(&side->previous), side->line) > 0;
    }
    if (side->was_out_of_order && order_is_checked(&comm->check, index)) {
        error(0, 0, "file %d is not in sorted order", index + 1);
        order_note_fault(&comm->check, index);
    }
}

static void compare_files(struct comm *comm, uint64_t totals[COLUMNS]) {
    const struct side *sides = comm->sides;
    advance(comm, 0);
    advance(comm, 1);
    while (sides[0].has_line || sides[1].has_line) {
        int order = sides[0].has_line && sides[1].has_line
                        ? span_compare(sides[0].line, sides[1].line)
                        : sides[1].has_line - sides[0].has_line;
        int column = order == 0 ? BOTH : order > 0;
        totals[column]++;
        comm->check.has_unpaired |= column != BOTH;
        if (!comm->hides[column]) {
            for (int before = 0; before < column; before++) {
                output_bytes(comm->joiner.data, comm->hides[before] ? 0 : comm->joiner.size);
            }
            output_line(sides[column % 2].line, comm->delimiter);
        }
        for (int index = 0; index < 2; index++) {
            if (column == index || column == BOTH) {
                advance(comm, index);
            }
        }
    }
}

static int comm_main(int argc, char **argv) {
    static const struct option words[] = {PAIRING_WORDS,
                                          {"output-delimiter", required_argument, NULL, JOINER},
                                          {"total", no_argument, NULL, TOTAL},
                                          {0}};
    struct comm comm = {.joiner = {"\t", 1}, .delimiter = '\n'};
    bool shows_totals = false;
    for (int option; (option = option_next(argc, argv, "123z", words));) {
        switch (option) {
        case CHECK_ORDER:
        case NOCHECK_ORDER: comm.check.option = option; break;
        case JOINER: comm.joiner = (struct span){optarg, *optarg ? strlen(optarg) : 1}; break;
        case TOTAL: shows_totals = true; break;
        case 'z': comm.delimiter = '\0'; break;
        default: comm.hides[option - '1'] = true;
        }
    }
    option_expect_operands(argc, argv, 2, 2);
    input_require(&comm.sides[0].input, argv[optind]);
    input_require(&comm.sides[1].input, argv[optind + 1]);
    uint64_t totals[COLUMNS] = {0};
    compare_files(&comm, totals);
    if (shows_totals) {
        for (int column = 0; column < COLUMNS; column++) {
            output_number(totals[column], 0);
            output_bytes(comm.joiner.data, comm.joiner.size);
        }
        printf("total%c", comm.delimiter);
    }
    order_finish(&comm.check,
                 !input_close(&comm.sides[0].input) || !input_close(&comm.sides[1].input));
}

UTILITY("comm", comm_main);

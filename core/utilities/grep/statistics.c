#include "utilities/grep/statistics.h"

#include "base/clock.h"
#include "utilities/grep/json.h"
#include "utilities/time/moment.h"

#include <inttypes.h>
#include <stdio.h>

void statistics_start(struct query *query) {
    query->started_at = clock_ns(CLOCK_MONOTONIC);
}

void statistics_add(const struct printer *printer, struct tally file, int64_t first_nul) {
    struct tally *total = &printer->query->total;
    if (printer->query->prints_json) {
        if (!printer->has_printed && file.lines == 0) {
            return; // as in ripgrep, a file without a message does not count
        }
        if (printer->has_printed) {
            json_print_end(printer, &file, first_nul);
        }
    }
    total->matches += file.matches;
    total->lines += file.lines;
    total->searches += file.searches;
    total->searches_with_match += file.searches_with_match;
    total->bytes += file.bytes;
    total->nanoseconds += file.nanoseconds;
}

void statistics_print(const struct query *query) {
    const struct tally *total = &query->total;
    int64_t elapsed = clock_ns(CLOCK_MONOTONIC) - query->started_at;
    if (query->prints_json) {
        json_print_summary(total, elapsed);
    } else if (query->shows_statistics) {
        printf("\n%" PRId64 " matches\n%" PRId64 " matched lines\n%" PRId64
               " files contained matches\n%" PRId64 " files searched\n%" PRId64 " bytes searched\n",
               total->matches, total->lines, total->searches_with_match, total->searches,
               total->bytes);
        printf("%.6f seconds spent searching\n%.6f seconds\n",
               (double)total->nanoseconds / NANOSECONDS, (double)elapsed / NANOSECONDS);
    }
}

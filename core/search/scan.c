#include "search/scan.h"

#include "base/bytes.h"
#include "base/utf8.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { READ_STEP = 64 << 10, LARGEST_WINDOW = 64 << 20 };

// Offsets are into the window, which starts at the start of a line.
struct scan {
    const struct search *search;
    const char *path;
    struct finding *finding;
    struct buffer *window;
    size_t searched; // every line before this has been tried
    size_t shown;    // no line before this may be shown as context
    size_t counted;  // the start of the line whose number is `number`
    int64_t number;
    int64_t last_shown; // a line's number; 0 before the first
    int64_t owed;       // lines of context that are still to follow
    int64_t matches;
};

static void count_up_to(struct scan *scan, size_t offset) {
    const char *uncounted = buffer_data(scan->window) + scan->counted;
    scan->number += (int64_t)bytes_count(uncounted, offset - scan->counted, '\n');
    scan->counted = offset;
}

static bool is_full(const struct scan *scan) {
    return scan->finding->weight > scan->search->most_bytes;
}

static void show(struct scan *scan, char kind, struct line line) {
    const char *text = buffer_data(scan->window);
    count_up_to(scan, (size_t)(line.start - text));
    scan->shown = (size_t)(line.next - text);
    if (is_full(scan)) {
        return;
    }
    if (scan->search->context > 0 && (!scan->last_shown || scan->number > scan->last_shown + 1)) {
        finding_add_row(scan->finding, ROW_BREAK, "", "", 0);
    }
    scan->last_shown = scan->number;
    char head[PATH_MAX + 32];
    char mark = kind == ROW_MATCH ? ':' : '-';
    snprintf(head, sizeof head, "%s%c%" PRId64 "%c", scan->path, mark, scan->number, mark);
    finding_add_row(scan->finding, kind, head, line.start, (size_t)(line.end - line.start));
}

// Shows up to `count` lines from `start`, and returns how many of those were not there.
static int64_t show_context(struct scan *scan, const char *start, const char *limit,
                            int64_t count) {
    for (; count > 0 && start < limit; count--) {
        struct line line = line_at(start, limit);
        show(scan, ROW_CONTEXT, line);
        start = line.next;
    }
    return count;
}

// The start of the context that a match at `start` would have.
static const char *context_start(const struct scan *scan, const char *start) {
    const char *floor = buffer_data(scan->window) + scan->shown;
    for (int64_t left = scan->search->context; left > 0 && start > floor; left--) {
        start = line_start(floor, start - 1);
    }
    return start;
}

static bool wants_matches(const struct scan *scan) {
    switch (scan->search->output) {
    case SEARCH_PATHS: return scan->matches == 0;
    case SEARCH_LINES: return scan->matches < scan->search->most_lines && !is_full(scan);
    default: return true;
    }
}

// Tries the whole lines up to `limit`. False where one was too hard.
static bool search_lines(struct scan *scan, struct matcher *matcher, const char *limit) {
    const char *text = buffer_data(scan->window);
    for (const char *start = text + scan->searched;;) {
        struct line line;
        enum match match =
            wants_matches(scan) ? matcher_next(matcher, start, limit, &line) : MATCH_NONE;
        scan->owed =
            show_context(scan, start, match == MATCH_FOUND ? line.start : limit, scan->owed);
        if (match != MATCH_FOUND) {
            scan->searched = (size_t)(limit - text);
            return match == MATCH_NONE;
        }
        scan->matches++;
        if (scan->search->output == SEARCH_LINES) {
            show_context(scan, context_start(scan, line.start), line.start, INT64_MAX);
            show(scan, ROW_MATCH, line);
            scan->owed = scan->search->context;
        }
        start = line.next;
    }
}

// Drops the lines that can no longer be shown.
static void slide(struct scan *scan) {
    const char *text = buffer_data(scan->window);
    size_t dropped = scan->searched;
    if (scan->search->output == SEARCH_LINES) {
        dropped = (size_t)(context_start(scan, text + scan->searched) - text);
        count_up_to(scan, dropped);
    }
    buffer_consume(scan->window, dropped);
    scan->searched -= dropped;
    scan->shown = scan->counted = 0;
}

// Reads a whole step, or what is left of the file. Returns how much that was.
static ssize_t fill(struct buffer *window, int fd) {
    char *room = buffer_reserve(window, READ_STEP);
    ssize_t filled = 0;
    ssize_t count = 0;
    while (filled < READ_STEP && (count = read(fd, room + filled, READ_STEP - filled)) > 0) {
        filled += count;
    }
    buffer_commit(window, (size_t)filled);
    return count < 0 ? -1 : filled;
}

static bool starts_with(const struct buffer *window, const char *mark) {
    return buffer_size(window) >= strlen(mark) &&
           memcmp(buffer_data(window), mark, strlen(mark)) == 0;
}

static enum scan_result search_windows(struct scan *scan, struct matcher *matcher, int fd) {
    struct buffer *window = scan->window;
    for (bool first = true; wants_matches(scan) || scan->owed > 0; first = false) {
        ssize_t count = fill(window, fd);
        if (count < 0) {
            return SCAN_UNREADABLE;
        }
        const char *end = buffer_data(window) + buffer_size(window);
        if (first && (starts_with(window, "\xFF\xFE") || starts_with(window, "\xFE\xFF"))) {
            return SCAN_UTF16;
        }
        if (memchr(end - count, '\0', (size_t)count)) {
            return SCAN_BINARY;
        }
        if (first && starts_with(window, UTF8_BYTE_ORDER_MARK)) {
            scan->searched = scan->shown = scan->counted = 3;
        }
        bool at_end = count < READ_STEP;
        const char *limit = at_end ? end : line_start(end - count, end);
        if (at_end || limit > end - count) {
            if (!search_lines(scan, matcher, limit)) {
                return SCAN_TOO_HARD;
            }
            if (at_end) {
                break;
            }
            slide(scan);
        }
        if (buffer_size(window) > LARGEST_WINDOW) {
            return SCAN_LONG_LINE;
        }
    }
    return SCAN_DONE;
}

enum scan_result scan_file(struct scanner *scanner, int fd, const char *path,
                           struct finding *finding) {
    const struct search *search = scanner->search;
    struct scan scan = {search, path, finding, &scanner->window, .number = 1};
    buffer_clear(scan.window);
    enum scan_result result = search_windows(&scan, scanner->matcher, fd);
    if (scan.matches > 0 && search->output != SEARCH_LINES) {
        char count[24] = "";
        if (search->output == SEARCH_COUNTS) {
            snprintf(count, sizeof count, ":%" PRId64, scan.matches);
        }
        finding_add_row(finding, ROW_MATCH, path, count, strlen(count));
    }
    return result;
}

const char *scan_cause(enum scan_result result) {
    switch (result) {
    case SCAN_BINARY: return "it is a binary file";
    case SCAN_UTF16: return "it is UTF-16, not UTF-8";
    case SCAN_LONG_LINE: return "it has a line of over 64 MiB";
    case SCAN_TOO_HARD: return "the pattern backtracks too much on it";
    default: return strerrordesc_np(errno);
    }
}

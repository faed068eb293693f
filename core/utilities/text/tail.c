#include "base/ascii.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"
#include "utilities/count.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/text/ends.h"
#include "utilities/utility.h"

#include <error.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>

enum { BACKWARD_STEP = 16 << 10, DEFAULT_PAUSE_MS = 50 };
enum { RETRY = OPTION_LONG, PID };
enum follow { FOLLOW_DESCRIPTOR, FOLLOW_NAME, FOLLOW_NOTHING };

struct tail {
    struct ends ends;
    enum follow follow;
    bool retries;
    pid_t writer;
    int pause_ms;
};

struct followed {
    struct input input; // its descriptor is -1 while the file is missing
    bool is_wanted;
};

// The offset of the last lines, or of `start` where a read fails: the next one reports it.
static off_t find_last_lines(const struct ends *ends, int fd, off_t start, off_t end) {
    char block[BACKWARD_STEP];
    int64_t left = ends->count;
    for (end--; end > start;) {
        size_t size = MIN(sizeof block, (size_t)(end - start));
        end -= (off_t)size;
        if (pread(fd, block, size, end) != (ssize_t)size) {
            break;
        }
        for (char *at; (at = memrchr(block, ends->delimiter, size)); size = (size_t)(at - block)) {
            if (--left == 0) {
                return end + (at - block) + 1;
            }
        }
    }
    return start;
}

static void show_last(const struct ends *ends, struct input *input) {
    struct stat status;
    off_t start = lseek(input->fd, 0, SEEK_CUR);
    if (start < 0 || fstat(input->fd, &status) < 0 || !S_ISREG(status.st_mode) ||
        status.st_size <= start) {
        ends_split(ends, input, true);
        return;
    }
    start = ends->in_bytes || ends->count == 0
                ? MAX(start, status.st_size - ends->count)
                : find_last_lines(ends, input->fd, start, status.st_size);
    lseek(input->fd, start, SEEK_SET);
    output_rest(input);
}

static void show_tail(const struct ends *ends, struct input *input) {
    if (ends->sign != '+') {
        show_last(ends, input);
        return;
    }
    int64_t skipped = MAX(ends->count - 1, 0);
    if (ends->in_bytes) {
        input_skip(input, skipped);
    } else {
        for (struct span block; input_through(input, ends->delimiter, &skipped, &block);) {
        }
    }
    output_rest(input);
}

static void show_growth(struct ends *ends, struct input *input) {
    struct stat status;
    if (fstat(input->fd, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_size < lseek(input->fd, 0, SEEK_CUR)) {
        error(0, 0, "%s: file truncated", input->name);
        lseek(input->fd, 0, SEEK_SET);
    }
    input->at_end = false;
    for (struct span block; input_block(input, &block);) {
        ends_show_header(ends, input->name);
        output_block(block);
    }
}

// Turns to the file that now has the name.
static void reopen(const struct tail *tail, struct followed *file) {
    struct input *input = &file->input;
    struct stat named;
    struct stat opened;
    bool was_open = input->fd >= 0;
    if (stat(input->name, &named) < 0) {
        if (was_open) {
            error(0, errno, "'%s' has become inaccessible", input->name);
            input_close(input);
            input->fd = -1;
            file->is_wanted = tail->retries;
        }
        return;
    }
    if (was_open) {
        if (fstat(input->fd, &opened) < 0 || is_same_file(&opened, &named)) {
            return;
        }
        input_close(input);
    }
    if (input_open(input, input->name) == 0) {
        error(0, 0, "'%s' has %s;  following new file", input->name,
              was_open ? "been replaced" : "appeared");
    }
}

static bool check(struct tail *tail, struct followed *file) {
    if (file->is_wanted && file->input.fd >= 0) {
        show_growth(&tail->ends, &file->input);
    }
    if (file->is_wanted && (tail->follow == FOLLOW_NAME || file->input.fd < 0)) {
        reopen(tail, file);
    }
    return file->is_wanted;
}

static int follow(struct tail *tail, struct followed *files, size_t count) {
    for (;;) {
        bool is_last_turn = tail->writer && kill(tail->writer, 0) < 0 && errno == ESRCH;
        bool any = false;
        for (size_t i = 0; i < count; i++) {
            any |= check(tail, &files[i]);
        }
        if (!any) {
            utility_fail("no files remaining");
        }
        if (is_last_turn) {
            return EXIT_SUCCESS;
        }
        fflush_unlocked(stdout);
        // With no events asked for, this wakes only when the reader of a pipe has gone.
        if (poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, tail->pause_ms) > 0) {
            raise(SIGPIPE);
            return EXIT_FAILURE;
        }
    }
}

static void read_options(struct tail *tail, int argc, char **argv) {
    static const char *const follows[] = {"descriptor", "name", NULL};
    static const struct option words[] = {ENDS_WORDS,
                                          {"follow", optional_argument, NULL, 'f'},
                                          {"retry", no_argument, NULL, RETRY},
                                          {"pid", required_argument, NULL, PID},
                                          {"sleep-interval", required_argument, NULL, 's'},
                                          {0}};
    for (int option; (option = option_next(argc, argv, ENDS_LETTERS "fFs:", words));) {
        switch (option) {
        case 'f':
            tail->follow = option_has_argument() ? option_choice(follows, 1) : FOLLOW_DESCRIPTOR;
            break;
        case 'F': tail->follow = FOLLOW_NAME; // fall through
        case RETRY: tail->retries = true; break;
        case PID: tail->writer = (pid_t)(count_require(optarg, 0, "PID") & INT_MAX); break;
        case 's': tail->pause_ms = (int)fmin(count_require_seconds(optarg) * 1000, INT_MAX); break;
        default: ends_take_option(&tail->ends, option, optarg);
        }
    }
}

// The old form goes with one file at most.
static bool has_old_count(int argc, char **argv) {
    return (argc == 2 || (argc == 3 && (argv[2][0] != '-' || !argv[2][1])) ||
            ((argc == 3 || argc == 4) && strcmp(argv[2], "--") == 0)) &&
           (argv[1][0] == '-' || argv[1][0] == '+') && is_digit(argv[1][1]);
}

static bool is_piped_in(const struct input *input) {
    struct stat status;
    return strcmp(input->name, "-") == 0 && fstat(input->fd, &status) == 0 &&
           !S_ISREG(status.st_mode);
}

static int tail_main(int argc, char **argv) {
    struct tail tail = {ENDS_DEFAULTS, FOLLOW_NOTHING, .pause_ms = DEFAULT_PAUSE_MS};
    if (has_old_count(argc, argv)) {
        const char *rest = ends_take_old_count(&tail.ends, argv[1]);
        if (*rest && strcmp(rest, "f") != 0) {
            utility_fail("invalid trailing option -- %c", *rest);
        }
        tail.follow = *rest ? FOLLOW_DESCRIPTOR : FOLLOW_NOTHING;
        argv[1] = argv[0];
        argv++;
        argc--;
    }
    read_options(&tail, argc, argv);
    AUTO_FREE struct followed *files = memory_zeroed((size_t)argc * sizeof *files);
    size_t count = 0;
    bool failed = false;
    for (char **name = ends_operands(&tail.ends, argv + optind); *name; name++) {
        struct followed *file = &files[count];
        bool is_open = ends_open(&file->input, *name);
        if (is_open) {
            ends_show_header(&tail.ends, *name);
            show_tail(&tail.ends, &file->input);
        }
        failed |= !is_open;
        file->is_wanted = is_open ? !file->input.failure : tail.retries;
        bool is_followed = tail.follow != FOLLOW_NOTHING && !is_piped_in(&file->input);
        count += is_followed;
        if (is_open && !(is_followed && file->is_wanted)) {
            failed |= !ends_close(&file->input);
        }
    }
    return count > 0 ? follow(&tail, files, count) | failed : failed;
}

UTILITY("tail", tail_main);

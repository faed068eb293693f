#include "base/cleanup.h"
#include "base/escape.h"
#include "utilities/command.h"
#include "utilities/count.h"
#include "utilities/options.h"
#include "utilities/quote.h"
#include "utilities/system/xargs_input.h"
#include "utilities/utility.h"

#include <error.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

enum { SOME_FAILED = 123, ONE_ABORTED = 124, ONE_KILLED = 125, ABORTING_STATUS = 255 };

struct xargs {
    struct item_reader reader;
    const char *file;
    char **command;
    const char *mark;   // of -I
    int64_t most_items; // 0 sets no limit, here and in the next two
    int64_t most_lines;
    int64_t most_running;
    size_t most_bytes;
    bool must_fit;
    bool skip_if_empty;
    bool trace;
    const char *child_input;
    struct words words;
    int64_t running;
    int status;
    bool stopped;
};

static const struct option LONG_OPTIONS[] = {
    {"arg-file", required_argument, NULL, 'a'},  {"delimiter", required_argument, NULL, 'd'},
    {"eof", optional_argument, NULL, 'e'},       {"exit", no_argument, NULL, 'x'},
    {"max-args", required_argument, NULL, 'n'},  {"max-chars", required_argument, NULL, 's'},
    {"max-lines", optional_argument, NULL, 'l'}, {"max-procs", required_argument, NULL, 'P'},
    {"no-run-if-empty", no_argument, NULL, 'r'}, {"null", no_argument, NULL, '0'},
    {"open-tty", no_argument, NULL, 'o'},        {"replace", optional_argument, NULL, 'i'},
    {"verbose", no_argument, NULL, 't'},         {0},
};

static int parse_delimiter(const char *text) {
    if (strlen(text) == 1 || strcmp(text, "\\\\") == 0) {
        return (unsigned char)*text;
    }
    const char *rest = text + 1;
    int byte = *text == '\\' ? escape_take(&rest, strchr(rest, '\0')) : -1;
    if (byte < 0 || *rest) {
        utility_fail("the delimiter %s is neither one character nor an escape sequence",
                     quote_value(text));
    }
    return byte;
}

// -I, -L and -n exclude each other.
static void set_grouping(struct xargs *xargs, const char *mark, int64_t lines, int64_t items) {
    if (xargs->mark && items == 1) {
        return;
    }
    if ((xargs->mark && !mark) || (xargs->most_lines && !lines) || (xargs->most_items && !items)) {
        error(0, 0, "warning: -I, -L and -n are mutually exclusive, ignoring the previous one");
    }
    xargs->mark = mark;
    xargs->most_lines = lines;
    xargs->most_items = items;
}

static void parse_options(struct xargs *xargs, int argc, char **argv) {
    for (int option;
         (option = option_next(argc, argv, "+0a:d:E:e::I:i::L:l::n:oP:rs:tx", LONG_OPTIONS));) {
        switch (option) {
        case '0': xargs->reader.delimiter = '\0'; break;
        case 'a': xargs->file = optarg; break;
        case 'd': xargs->reader.delimiter = parse_delimiter(optarg); break;
        case 'E':
        case 'e': xargs->reader.end_word = optarg && *optarg ? optarg : NULL; break;
        case 'I':
        case 'i': set_grouping(xargs, optarg ? optarg : "{}", 0, 0); break;
        case 'L':
        case 'l':
            set_grouping(xargs, NULL, optarg ? count_require(optarg, 1, "number for -L") : 1, 0);
            break;
        case 'n': set_grouping(xargs, NULL, 0, count_require(optarg, 1, "number for -n")); break;
        case 'o': xargs->child_input = "/dev/tty"; break;
        case 'P': xargs->most_running = count_require(optarg, 0, "number for -P"); break;
        case 'r': xargs->skip_if_empty = true; break;
        case 's': xargs->most_bytes = (size_t)count_require(optarg, 1, "number for -s"); break;
        case 't': xargs->trace = true; break;
        case 'x': xargs->must_fit = true; break;
        }
    }
}

static void stop(struct xargs *xargs, int status) {
    xargs->status = xargs->stopped ? xargs->status : status;
    xargs->stopped = true;
}

static bool reap(struct xargs *xargs, int flags) {
    int status;
    pid_t child = xargs->running > 0 ? waitpid(-1, &status, flags) : 0;
    if (child <= 0) {
        return false;
    }
    xargs->running--;
    if (WIFSIGNALED(status)) {
        error(0, 0, "%s: terminated by signal %d", *xargs->command, WTERMSIG(status));
        stop(xargs, ONE_KILLED);
    } else if (WEXITSTATUS(status) == ABORTING_STATUS) {
        error(0, 0, "%s: exited with status 255; aborting", *xargs->command);
        stop(xargs, ONE_ABORTED);
    } else if (WEXITSTATUS(status) != 0 && !xargs->stopped) {
        xargs->status = SOME_FAILED;
    }
    return true;
}

static void trace(const struct words *words) {
    AUTO_FREE char **list = words_list(words);
    for (char **word = list; *word; word++) {
        fprintf(stderr, "%s%c", quote_as(QUOTE_SHELL, *word), word[1] ? ' ' : '\n');
    }
}

static void run(struct xargs *xargs) {
    if (xargs->trace) {
        trace(&xargs->words);
    }
    struct command_setting setting = {.input = xargs->child_input};
    pid_t child;
    while ((child = command_start(&xargs->words, setting, xargs->running > 0)) < 0 &&
           errno == EAGAIN && reap(xargs, 0)) {
    }
    if (child < 0) {
        stop(xargs, errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
    } else {
        xargs->running++;
    }
    words_clear(&xargs->words);
    while (reap(xargs, xargs->running == xargs->most_running ? 0 : WNOHANG)) {
    }
}

static void run_for_each(struct xargs *xargs) {
    while (!xargs->stopped && item_read(&xargs->reader)) {
        words_add(&xargs->words, *xargs->command);
        for (char **word = xargs->command + 1; *word; word++) {
            words_add_filled(&xargs->words, *word, xargs->mark, buffer_data(&xargs->reader.item));
        }
        run(xargs);
    }
}

static void begin_command(struct xargs *xargs) {
    for (char **word = xargs->command; *word; word++) {
        words_add(&xargs->words, *word);
    }
}

static void run_in_groups(struct xargs *xargs) {
    struct item_reader *reader = &xargs->reader;
    begin_command(xargs);
    size_t fixed = buffer_size(&xargs->words.text);
    reader->longest = fixed < xargs->most_bytes ? xargs->most_bytes - fixed : 0;
    bool runs_if_empty = !xargs->skip_if_empty;
    int64_t items = 0;
    int64_t lines = 0;
    while (!xargs->stopped && item_read(reader)) {
        runs_if_empty = false;
        if (buffer_size(&xargs->words.text) + buffer_size(&reader->item) > xargs->most_bytes) {
            if (xargs->most_lines || (xargs->must_fit && xargs->most_items)) {
                reader->problem = "argument list too long";
                return;
            }
            run(xargs);
            begin_command(xargs);
            items = 0;
        }
        words_add(&xargs->words, buffer_data(&reader->item));
        lines += reader->ends_line;
        if (!xargs->stopped &&
            (++items == xargs->most_items || (lines > 0 && lines == xargs->most_lines))) {
            run(xargs);
            begin_command(xargs);
            items = lines = 0;
        }
    }
    if (!xargs->stopped && (items > 0 || (runs_if_empty && !reader->problem))) {
        run(xargs);
    }
}

static int xargs_main(int argc, char **argv) {
    struct xargs xargs = {.reader.delimiter = SPLIT_AT_BLANKS,
                          .file = "-",
                          .most_running = 1,
                          .most_bytes = COMMAND_USUAL_SIZE};
    struct item_reader *reader = &xargs.reader;
    parse_options(&xargs, argc, argv);
    char *echo[] = {"echo", NULL};
    xargs.command = optind < argc ? argv + optind : echo;
    if (!xargs.child_input && strcmp(xargs.file, "-") == 0) {
        xargs.child_input = "/dev/null";
    }
    if (input_open(&reader->input, xargs.file) < 0) {
        error(EXIT_FAILURE, errno, "Cannot open input file %s", quote_value(xargs.file));
    }
    signal(SIGCHLD, SIG_DFL);
    if (xargs.mark) {
        reader->delimiter =
            reader->delimiter == SPLIT_AT_BLANKS ? SPLIT_AT_LINES : reader->delimiter;
        reader->longest = xargs.most_bytes;
        run_for_each(&xargs);
    } else {
        run_in_groups(&xargs);
    }
    while (reap(&xargs, 0)) {
    }
    if (reader->problem) {
        error(0, 0, "%s", reader->problem);
    }
    if (!input_close(&reader->input) || reader->problem) {
        stop(&xargs, EXIT_FAILURE);
    }
    buffer_free(&reader->item);
    words_clear(&xargs.words);
    return xargs.status;
}

UTILITY("xargs", xargs_main);

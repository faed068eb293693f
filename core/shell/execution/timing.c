// The keyword `time`.
#include "base/clock.h"
#include "base/file.h"
#include "shell/execution/execution.h"

#include <math.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

struct durations {
    double real;
    double user;
    double system;
};

static double seconds_of(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static struct durations read_clocks(void) {
    struct rusage own = {0};
    struct rusage children = {0};
    getrusage(RUSAGE_SELF, &own);
    getrusage(RUSAGE_CHILDREN, &children);
    return (struct durations){clock_seconds(CLOCK_MONOTONIC),
                              seconds_of(own.ru_utime) + seconds_of(children.ru_utime),
                              seconds_of(own.ru_stime) + seconds_of(children.ru_stime)};
}

// Adds what the % before `format` stands for, and returns the last character of it.
static const char *add_duration(struct str *out, const char *format,
                                const struct durations *spent) {
    int digits = is_digit(*format) ? *format++ - '0' : 3;
    digits = MIN(digits, 3);
    bool with_minutes = *format == 'l';
    format += with_minutes;
    double seconds = *format == 'R' ? spent->real : *format == 'U' ? spent->user : spent->system;
    seconds = floor(seconds * pow(10, digits)) / pow(10, digits);
    if (*format == 'P') {
        str_format(out, "%.2f",
                   spent->real > 0 ? 100 * (spent->user + spent->system) / spent->real : 0);
    } else if (!is_one_of(*format, "RUS")) {
        str_add_char(out, '%');
        return format - (*format != '%');
    } else if (with_minutes) {
        str_format(out, "%.0fm%.*fs", floor(seconds / 60), digits, fmod(seconds, 60));
    } else {
        str_format(out, "%.*f", digits, seconds);
    }
    return format;
}

int execute_timed(struct shell *sh, struct node *node) {
    struct durations start = read_clocks();
    int status = execute(sh, node->body, false);
    struct durations end = read_clocks();
    struct durations spent = {end.real - start.real, end.user - start.user,
                              end.system - start.system};
    const char *format =
        node->portable ? "real %2R\nuser %2U\nsys %2S" : variable_get(sh, "TIMEFORMAT");
    struct str report = scratch_str(sh);
    for (format = format ? format : "\nreal\t%3lR\nuser\t%3lU\nsys\t%3lS"; *format; format++) {
        if (*format == '%') {
            format = add_duration(&report, format + 1, &spent);
        } else {
            str_add_char(&report, *format);
        }
    }
    if (report.size > 0) {
        str_add_char(&report, '\n');
        file_write_all(STDERR_FILENO, report.data, report.size);
    }
    return status;
}

#include "base/cleanup.h"
#include "utilities/options.h"
#include "utilities/quote.h"
#include "utilities/time/moment.h"
#include "utilities/utility.h"

#include <error.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum { ACCESSED, MODIFIED };

struct options {
    bool chosen[2];
    bool no_create;
    bool no_follow;
    const char *date;
    const char *stamp;
    const char *reference;
};

static void choose_times(const struct options *options, struct timespec times[2]) {
    if (options->stamp && (options->date || options->reference)) {
        utility_fail("cannot specify times from more than one source");
    }
    times[ACCESSED] = times[MODIFIED] =
        options->date ? moment_now() : (struct timespec){.tv_nsec = UTIME_NOW};
    if (options->reference) {
        struct stat status;
        if ((options->no_follow ? lstat : stat)(options->reference, &status) < 0) {
            error(EXIT_FAILURE, errno, "failed to get attributes of %s",
                  quote_name(options->reference));
        }
        times[ACCESSED] = status.st_atim;
        times[MODIFIED] = status.st_mtim;
    }
    for (int i = ACCESSED; i <= MODIFIED; i++) {
        if ((options->date && !moment_parse(options->date, &times[i])) ||
            (options->stamp && !moment_parse_stamp(options->stamp, &times[i]))) {
            utility_fail("invalid date format %s",
                         quote_value(options->date ? options->date : options->stamp));
        }
        if (!options->chosen[i] && options->chosen[!i]) {
            times[i].tv_nsec = UTIME_OMIT;
        }
    }
}

static bool touch(const char *path, const struct options *options, const struct timespec times[2]) {
    bool is_output = strcmp(path, "-") == 0;
    bool creates = !options->no_create && !options->no_follow && !is_output;
    AUTO_CLOSE int fd =
        creates ? open(path, O_WRONLY | O_CREAT | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, DEFFILEMODE)
                : -1;
    int open_failure = creates && fd < 0 && errno != EISDIR ? errno : 0;
    int flags = options->no_follow ? AT_SYMLINK_NOFOLLOW : 0;
    int result = fd >= 0 || is_output ? futimens(is_output ? STDOUT_FILENO : fd, times)
                                      : utimensat(AT_FDCWD, path, times, flags);
    if (result == 0 || (options->no_create && errno == ENOENT)) {
        return true;
    }
    error(0, open_failure ? open_failure : errno, "%s %s",
          open_failure ? "cannot touch" : "setting times of", quote_name(path));
    return false;
}

static int touch_main(int argc, char **argv) {
    static const char *const kinds[] = {"atime", "access", "use", "mtime", "modify", NULL};
    static const struct option long_options[] = {
        {"date", required_argument, NULL, 'd'},         {"no-create", no_argument, NULL, 'c'},
        {"no-dereference", no_argument, NULL, 'h'},     {"reference", required_argument, NULL, 'r'},
        {"time", required_argument, NULL, OPTION_LONG}, {0},
    };
    struct options options = {0};
    for (int option; (option = option_next(argc, argv, "acd:fhmr:t:", long_options));) {
        switch (option) {
        case 'a': options.chosen[ACCESSED] = true; break;
        case 'm': options.chosen[MODIFIED] = true; break;
        case 'c': options.no_create = true; break;
        case 'd': options.date = optarg; break;
        case 'f': break; // means nothing to GNU either
        case 'h': options.no_follow = true; break;
        case 'r': options.reference = optarg; break;
        case 't': options.stamp = optarg; break;
        case OPTION_LONG:
            options.chosen[*kinds[option_choice(kinds, EXIT_FAILURE)] == 'm'] = true;
            break;
        }
    }
    if (optind == argc) {
        utility_fail("missing file operand");
    }
    struct timespec times[2];
    choose_times(&options, times);
    bool ok = true;
    for (int i = optind; i < argc; i++) {
        ok &= touch(argv[i], &options, times);
    }
    return !ok;
}

UTILITY("touch", touch_main);

#include "utilities/options.h"
#include "utilities/path.h"
#include "utilities/quote.h"
#include "utilities/utility.h"

#include <errno.h>
#include <error.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

struct options {
    bool parents;
    bool ignore_non_empty;
    bool verbose;
};

static bool remove_folder(char *path, const struct options *options) {
    for (const char *kind = "";; kind = "directory ") {
        if (options->verbose) {
            printf("rmdir: removing directory, %s\n", quote_name(path));
        }
        if (rmdir(path) < 0) {
            if (options->ignore_non_empty && errno == ENOTEMPTY) {
                return true;
            }
            error(0, errno, "failed to remove %s%s", kind, quote_name(path));
            return false;
        }
        if (!options->parents || path_last(path) == path) {
            return true;
        }
        path[path_last(path) - path] = '\0';
        path[path_trimmed_size(path)] = '\0';
    }
}

static int rmdir_main(int argc, char **argv) {
    static const struct option long_options[] = {
        {"ignore-fail-on-non-empty", no_argument, NULL, OPTION_LONG},
        {"parents", no_argument, NULL, 'p'},
        {"verbose", no_argument, NULL, 'v'},
        {0},
    };
    struct options options = {0};
    for (int option; (option = option_next(argc, argv, "pv", long_options));) {
        switch (option) {
        case 'p': options.parents = true; break;
        case 'v': options.verbose = true; break;
        case OPTION_LONG: options.ignore_non_empty = true; break;
        }
    }
    option_expect_operands(argc, argv, 1, INT_MAX);
    bool ok = true;
    for (int i = optind; i < argc; i++) {
        ok &= remove_folder(argv[i], &options);
    }
    return !ok;
}

UTILITY("rmdir", rmdir_main);

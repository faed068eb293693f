// realpath and readlink.
#include "base/cleanup.h"
#include "utilities/options.h"
#include "utilities/path.h"
#include "utilities/quote.h"
#include "utilities/utility.h"

#include <error.h>
#include <limits.h>
#include <stdio.h>

enum { RELATIVE_TO = OPTION_LONG, RELATIVE_BASE };

struct options {
    enum path_need need;
    int links; // 'P' resolves them, 'L' does so after "..", and 's' leaves them
    bool quiet;
    char end;
};

static enum path_need need_of(int option) {
    return option == 'e' ? PATH_NEEDS_ALL : option == 'm' ? PATH_NEEDS_NOTHING : PATH_NEEDS_FOLDER;
}

static char *resolve(const char *path, const struct options *options) {
    char *resolved = path_resolve(path, options->need, options->links == 'P');
    if (resolved && options->links == 'L') {
        AUTO_FREE char *logical = resolved;
        resolved = path_resolve(logical, options->need, true);
    }
    if (!resolved && !options->quiet) {
        error(0, errno, "%s", quote_if_needed(path));
    }
    return resolved;
}

static int print_resolved(char **paths, const struct options *options, const char *relative_to,
                          const char *relative_base) {
    AUTO_FREE char *start = relative_to ? resolve(relative_to, options) : NULL;
    AUTO_FREE char *limit = relative_base ? resolve(relative_base, options) : NULL;
    if ((relative_to && !start) || (relative_base && !limit)) {
        return EXIT_FAILURE;
    }
    int status = EXIT_SUCCESS;
    for (; *paths; paths++) {
        AUTO_FREE char *path = resolve(*paths, options);
        if (!path) {
            status = EXIT_FAILURE;
            continue;
        }
        bool is_relative =
            start && (!limit || (path_is_within(path, limit) && path_is_within(start, limit)));
        AUTO_FREE char *relative = is_relative ? path_relative(path, start) : NULL;
        printf("%s%c", relative ? relative : path, options->end);
    }
    return status;
}

static int realpath_main(int argc, char **argv) {
    static const struct option long_options[] = {
        {"canonicalize-existing", no_argument, NULL, 'e'},
        {"canonicalize-missing", no_argument, NULL, 'm'},
        {"logical", no_argument, NULL, 'L'},
        {"no-symlinks", no_argument, NULL, 's'},
        {"physical", no_argument, NULL, 'P'},
        {"quiet", no_argument, NULL, 'q'},
        {"relative-base", required_argument, NULL, RELATIVE_BASE},
        {"relative-to", required_argument, NULL, RELATIVE_TO},
        {"strip", no_argument, NULL, 's'},
        {"zero", no_argument, NULL, 'z'},
        {0},
    };
    struct options options = {.need = PATH_NEEDS_FOLDER, .links = 'P', .end = '\n'};
    const char *relative_to = NULL;
    const char *relative_base = NULL;
    for (int option; (option = option_next(argc, argv, "emLPqsz", long_options));) {
        switch (option) {
        case 'e':
        case 'm': options.need = need_of(option); break;
        case 'L':
        case 'P':
        case 's': options.links = option; break;
        case 'q': options.quiet = true; break;
        case 'z': options.end = '\0'; break;
        case RELATIVE_TO: relative_to = optarg; break;
        case RELATIVE_BASE: relative_base = optarg; break;
        }
    }
    option_expect_operands(argc, argv, 1, INT_MAX);
    return print_resolved(argv + optind, &options, relative_to ? relative_to : relative_base,
                          relative_base);
}

static int readlink_main(int argc, char **argv) {
    static const struct option long_options[] = {
        {"canonicalize", no_argument, NULL, 'f'},
        {"canonicalize-existing", no_argument, NULL, 'e'},
        {"canonicalize-missing", no_argument, NULL, 'm'},
        {"no-newline", no_argument, NULL, 'n'},
        {"quiet", no_argument, NULL, 'q'},
        {"silent", no_argument, NULL, 's'},
        {"verbose", no_argument, NULL, 'v'},
        {"zero", no_argument, NULL, 'z'},
        {0},
    };
    struct options options = {.quiet = true, .end = '\n'};
    bool has_end = true;
    for (int option; (option = option_next(argc, argv, "efmnqsvz", long_options));) {
        switch (option) {
        case 'e':
        case 'f':
        case 'm':
            options.need = need_of(option);
            options.links = 'P';
            break;
        case 'n': has_end = false; break;
        case 'q':
        case 's':
        case 'v': options.quiet = option != 'v'; break;
        case 'z': options.end = '\0'; break;
        }
    }
    option_expect_operands(argc, argv, 1, INT_MAX);
    if (!has_end && argc - optind > 1) {
        error(0, 0, "ignoring --no-newline with multiple arguments");
        has_end = true;
    }
    int status = EXIT_SUCCESS;
    for (int i = optind; i < argc; i++) {
        AUTO_FREE char *path =
            options.links ? path_resolve(argv[i], options.need, true) : path_read_link(argv[i]);
        if (path) {
            fputs_unlocked(path, stdout);
            fwrite_unlocked(&options.end, 1, has_end, stdout);
        } else if (!options.quiet) {
            error(0, errno, "%s", quote_if_needed(argv[i]));
        }
        status |= !path;
    }
    return status;
}

UTILITY("realpath", realpath_main);
UTILITY("readlink", readlink_main);

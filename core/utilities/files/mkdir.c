// mkdir and mkfifo.
#include "utilities/files/folders.h"
#include "utilities/files/mode.h"
#include "utilities/options.h"
#include "utilities/quote.h"
#include "utilities/utility.h"

#include <errno.h>
#include <error.h>
#include <limits.h>
#include <stdlib.h>

static mode_t require_mode(const char *text, mode_t mode) {
    if (!mode_change(text, mode_umask(), &mode)) {
        utility_fail("invalid mode %s", quote_value(text));
    }
    return mode & ALLPERMS;
}

static int mkdir_main(int argc, char **argv) {
    static const struct option long_options[] = {
        {"mode", required_argument, NULL, 'm'},
        {"parents", no_argument, NULL, 'p'},
        {"verbose", no_argument, NULL, 'v'},
        {0},
    };
    struct folder_options options = {0};
    for (int option; (option = option_next(argc, argv, "m:pv", long_options));) {
        switch (option) {
        case 'm':
            options.has_mode = true;
            options.mode = require_mode(optarg, S_IFDIR | ACCESSPERMS);
            break;
        case 'p': options.parents = true; break;
        case 'v': options.announcement = "mkdir: created directory"; break;
        }
    }
    option_expect_operands(argc, argv, 1, INT_MAX);
    bool ok = true;
    for (int i = optind; i < argc; i++) {
        ok &= folder_make(argv[i], &options);
    }
    return !ok;
}

static int mkfifo_main(int argc, char **argv) {
    static const struct option long_options[] = {{"mode", required_argument, NULL, 'm'}, {0}};
    mode_t mode = DEFFILEMODE & ~mode_umask();
    while (option_next(argc, argv, "m:", long_options)) {
        mode = require_mode(optarg, DEFFILEMODE);
    }
    option_expect_operands(argc, argv, 1, INT_MAX);
    if (mode & ~ACCESSPERMS) {
        utility_fail("mode must specify only file permission bits");
    }
    umask(0);
    int status = EXIT_SUCCESS;
    for (int i = optind; i < argc; i++) {
        if (mkfifo(argv[i], mode) < 0) {
            error(0, errno, "cannot create fifo %s", quote_name(argv[i]));
            status = EXIT_FAILURE;
        }
    }
    return status;
}

UTILITY("mkdir", mkdir_main);
UTILITY("mkfifo", mkfifo_main);

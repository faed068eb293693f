// basename and dirname.
#include "base/cleanup.h"
#include "utilities/options.h"
#include "utilities/path.h"
#include "utilities/utility.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

static int basename_main(int argc, char **argv) {
    static const struct option long_options[] = {
        {"multiple", no_argument, NULL, 'a'},
        {"suffix", required_argument, NULL, 's'},
        {"zero", no_argument, NULL, 'z'},
        {0},
    };
    bool multiple = false;
    const char *suffix = "";
    char end = '\n';
    for (int option; (option = option_next(argc, argv, "+as:z", long_options));) {
        switch (option) {
        case 's': suffix = optarg; // fall through
        case 'a': multiple = true; break;
        case 'z': end = '\0'; break;
        }
    }
    option_expect_operands(argc, argv, 1, multiple ? INT_MAX : 2);
    if (!multiple && argc - optind == 2) {
        suffix = argv[--argc];
    }
    for (int i = optind; i < argc; i++) {
        AUTO_FREE char *base = path_base(argv[i]);
        size_t size = strlen(base);
        if (size > strlen(suffix) && strcmp(base + size - strlen(suffix), suffix) == 0) {
            size -= strlen(suffix);
        }
        printf("%.*s%c", (int)size, base, end);
    }
    return EXIT_SUCCESS;
}

static int dirname_main(int argc, char **argv) {
    static const struct option long_options[] = {{"zero", no_argument, NULL, 'z'}, {0}};
    char end = '\n';
    while (option_next(argc, argv, "z", long_options)) {
        end = '\0';
    }
    option_expect_operands(argc, argv, 1, INT_MAX);
    for (int i = optind; i < argc; i++) {
        AUTO_FREE char *folder = path_folder(argv[i]);
        printf("%s%c", folder, end);
    }
    return EXIT_SUCCESS;
}

UTILITY("basename", basename_main);
UTILITY("dirname", dirname_main);

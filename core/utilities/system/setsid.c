#include "utilities/command.h"
#include "utilities/options.h"
#include "utilities/utility.h"

#include <errno.h>
#include <error.h>
#include <getopt.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

static int setsid_main(int argc, char **argv) {
    static const struct option options[] = {{"fork", no_argument, NULL, 'f'}, {0}};
    bool forks = getpgrp() == getpid(); // a group's leader cannot start a session
    while (option_next(argc, argv, "+f", options)) {
        forks = true;
    }
    if (optind == argc) {
        utility_fail("no command specified");
    }
    pid_t child = forks ? fork() : 0;
    if (child > 0) {
        return EXIT_SUCCESS;
    }
    if (child < 0 || setsid() < 0) {
        error(EXIT_FAILURE, errno, "cannot start a session");
    }
    command_become(argv + optind);
}

UTILITY("setsid", setsid_main);

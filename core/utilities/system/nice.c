#include "utilities/command.h"
#include "utilities/count.h"
#include "utilities/options.h"
#include "utilities/utility.h"

#include <errno.h>
#include <error.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>

enum { USUAL_STEP = 10, WHOLE_RANGE = PRIO_MAX - PRIO_MIN };

static int nice_main(int argc, char **argv) {
    static const struct option words[] = {{"adjustment", required_argument, NULL, 'n'}, {0}};
    utility_set_trouble_status(STATUS_OWN_FAILURE);
    if (argc > 1) { // the command's own -5 must stay
        option_rewrite_number(&argv[1], 'n');
    }
    const char *given = NULL;
    while (option_next(argc, argv, "+n:", words)) {
        given = optarg;
    }
    int present = getpriority(PRIO_PROCESS, 0);
    if (optind == argc && !given) {
        printf("%d\n", present);
        return 0;
    }
    int64_t step = given ? count_require_signed(given, "adjustment") : USUAL_STEP;
    option_expect_operands(argc, argv, 1, argc);
    if (setpriority(PRIO_PROCESS, 0, present + (int)MAX(MIN(step, WHOLE_RANGE), -WHOLE_RANGE)) <
        0) {
        error(0, errno, "cannot set niceness");
    }
    command_become(argv + optind);
}

UTILITY("nice", nice_main);

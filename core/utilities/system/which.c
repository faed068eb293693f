#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/options.h"
#include "utilities/path.h"
#include "utilities/utility.h"

#include <stdio.h>
#include <string.h>

enum { STATUS_MISUSED = 2 };

static bool print_if_program(const char *path) {
    return access(path, X_OK) == 0 && !path_is_folder(path) && puts(path) != EOF;
}

static bool print_matches(const char *name, bool all) {
    if (strchr(name, '/')) {
        return print_if_program(name);
    }
    const char *variable = getenv("PATH");
    AUTO_FREE char *folders = memory_copy_text(variable ? variable : "/usr/bin:/bin");
    bool found = false;
    for (char *rest = folders; rest && (all || !found);) {
        const char *folder = strsep(&rest, ":");
        AUTO_FREE char *path = path_join(*folder ? folder : ".", name);
        found |= print_if_program(path);
    }
    return found;
}

static int which_main(int argc, char **argv) {
    utility_set_trouble_status(STATUS_MISUSED);
    bool all = false;
    while (option_next(argc, argv, "+a", NULL)) {
        all = true;
    }
    bool ok = optind < argc;
    for (int i = optind; i < argc; i++) {
        ok &= print_matches(argv[i], all);
    }
    return !ok;
}

UTILITY("which", which_main);

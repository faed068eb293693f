// The virtual sandbox's utilities as an ordinary program, for debuggers and profilers.
// usage: utilities [NAME [ARG]...], or a link called NAME. With no name it lists them.
#include "utilities/utility.h"

#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    utilities_init();
    if (strcmp(basename(argv[0]), "utilities") == 0) {
        argc--;
        argv++;
    }
    if (argc == 0) {
        for (size_t i = 0; i < utility_count(); i++) {
            puts(utility_at(i)->name);
        }
        return 0;
    }
    const struct utility *utility = utility_find(basename(argv[0]));
    if (!utility) {
        fprintf(stderr, "there is no utility %s\n", argv[0]);
        return 127;
    }
    utility_exit(utility_run(utility, argc, argv));
}

// uname, arch, hostname and nproc.
#include "base/memory.h"
#include "utilities/count.h"
#include "utilities/options.h"
#include "utilities/utility.h"

#include <errno.h>
#include <error.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

static struct utsname describe_machine(void) {
    struct utsname machine;
    if (uname(&machine) < 0) {
        error(EXIT_FAILURE, errno, "cannot get system name");
    }
    return machine;
}

static int uname_main(int argc, char **argv) {
    static const char letters[] = "snrvmpioa";
    static const struct option long_options[] = {
        {"all", no_argument, NULL, 'a'},
        {"hardware-platform", no_argument, NULL, 'i'},
        {"kernel-name", no_argument, NULL, 's'},
        {"kernel-release", no_argument, NULL, 'r'},
        {"kernel-version", no_argument, NULL, 'v'},
        {"machine", no_argument, NULL, 'm'},
        {"nodename", no_argument, NULL, 'n'},
        {"operating-system", no_argument, NULL, 'o'},
        {"processor", no_argument, NULL, 'p'},
        {0},
    };
    struct utsname machine = describe_machine();
    const char *const fields[] = {machine.sysname, machine.nodename, machine.release,
                                  machine.version, machine.machine,  "unknown",
                                  "unknown",       "GNU/Linux"};
    unsigned chosen = 0;
    for (int option; (option = option_next(argc, argv, letters, long_options));) {
        chosen |= 1U << (strchr(letters, option) - letters);
    }
    option_expect_operands(argc, argv, 0, 0);
    bool all = chosen >> COUNT_OF(fields);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (all ? strcmp(fields[i], "unknown") != 0 : chosen ? chosen >> i & 1 : i == 0) {
            bool is_last = all ? i + 1 == COUNT_OF(fields) : chosen >> (i + 1) == 0;
            printf("%s%c", fields[i], is_last ? '\n' : ' ');
        }
    }
    return EXIT_SUCCESS;
}

static int arch_main(int argc, char **argv) {
    option_expect_only_operands(argc, argv, 0, 0);
    struct utsname machine = describe_machine();
    puts(machine.machine);
    return EXIT_SUCCESS;
}

static int hostname_main(int argc, char **argv) {
    static const struct option long_options[] = {
        {"fqdn", no_argument, NULL, 'f'},
        {"long", no_argument, NULL, 'f'},
        {"short", no_argument, NULL, 's'},
        {0},
    };
    struct utsname machine = describe_machine();
    const char *ends = "";
    for (int option; (option = option_next(argc, argv, "fs", long_options));) {
        ends = option == 's' ? "." : "";
    }
    if (optind < argc) {
        utility_fail("the host name cannot be changed");
    }
    printf("%.*s\n", (int)strcspn(machine.nodename, ends), machine.nodename);
    return EXIT_SUCCESS;
}

static int nproc_main(int argc, char **argv) {
    static const struct option long_options[] = {
        {"all", no_argument, NULL, 'a'},
        {"ignore", required_argument, NULL, 'i'},
        {0},
    };
    int64_t ignored = 0;
    for (int option; (option = option_next(argc, argv, "", long_options));) {
        switch (option) {
        case 'a': break; // those that it may use are all that a sandbox has
        case 'i': ignored = count_require(optarg, 0, "number"); break;
        }
    }
    option_expect_operands(argc, argv, 0, 0);
    cpu_set_t processors;
    if (sched_getaffinity(0, sizeof processors, &processors) < 0) {
        error(EXIT_FAILURE, errno, "cannot count the processors");
    }
    int count = CPU_COUNT(&processors);
    printf("%d\n", count > ignored ? count - (int)ignored : 1);
    return EXIT_SUCCESS;
}

UTILITY("uname", uname_main);
UTILITY("arch", arch_main);
UTILITY("hostname", hostname_main);
UTILITY("nproc", nproc_main);

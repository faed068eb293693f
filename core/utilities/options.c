#include "utilities/options.h"

#include "base/ascii.h"
#include "base/memory.h"
#include "utilities/count.h"
#include "utilities/utility.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

int option_next(int argc, char **argv, const char *letters, const struct option *words) {
    int option = getopt_long(argc, argv, letters, words ? words : &(struct option){0}, NULL);
    if (option == '?') {
        utility_exit(utility_trouble_status());
    }
    return option < 0 ? 0 : option;
}

bool option_has_argument(void) {
    return optarg != NULL;
}

int option_choice(const char *const *choices, int status) {
    int chosen = 0;
    int candidates = 0;
    for (int i = 0; choices[i]; i++) {
        if (strcmp(choices[i], optarg) == 0) {
            return i;
        }
        if (has_prefix(choices[i], optarg)) {
            chosen = i;
            candidates++;
        }
    }
    if (candidates != 1) {
        utility_refuse(status, "%s argument '%s'", candidates ? "ambiguous" : "invalid", optarg);
    }
    return chosen;
}

int option_int(int least, const char *what) {
    int64_t number = count_require(optarg, least, what);
    if (number > INT_MAX) {
        utility_fail("invalid %s: '%s' is too large", what, optarg);
    }
    return (int)number;
}

void option_rewrite_number(char **word, char letter) {
    if (**word == '-' && is_digit((*word)[1])) {
        size_t size = strlen(*word) + 2;
        char *option = memory_zeroed(size);
        snprintf(option, size, "-%c%s", letter, *word + 1);
        *word = option;
    }
}

void option_rewrite_numbers(char **argv, char letter) {
    while (*++argv && strcmp(*argv, "--") != 0) {
        option_rewrite_number(argv, letter);
    }
}

void option_expect_operands(int argc, char **argv, int least, int most) {
    if (argc - optind < least) {
        utility_fail("missing operand");
    }
    if (argc - optind > most) {
        utility_fail("extra operand '%s'", argv[optind + most]);
    }
}

void option_expect_only_operands(int argc, char **argv, int least, int most) {
    option_next(argc, argv, "", NULL);
    option_expect_operands(argc, argv, least, most);
}

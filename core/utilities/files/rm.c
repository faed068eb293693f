#include "utilities/files/question.h"
#include "utilities/files/remove.h"
#include "utilities/options.h"
#include "utilities/utility.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { INTERACTIVE = OPTION_LONG, ONE_FILE_SYSTEM, PRESERVE_ROOT, NO_PRESERVE_ROOT };
enum { FEW_FILES = 3 };

static const struct option LONG_OPTIONS[] = {
    {"dir", no_argument, NULL, 'd'},
    {"force", no_argument, NULL, 'f'},
    {"interactive", optional_argument, NULL, INTERACTIVE},
    {"no-preserve-root", no_argument, NULL, NO_PRESERVE_ROOT},
    {"one-file-system", no_argument, NULL, ONE_FILE_SYSTEM},
    {"preserve-root", no_argument, NULL, PRESERVE_ROOT},
    {"recursive", no_argument, NULL, 'r'},
    {"verbose", no_argument, NULL, 'v'},
    {0},
};

// The letter that --interactive=WHEN stands for, with 'n' for never.
static int interactive_letter(void) {
    static const char *const names[] = {"never", "no", "none", "once", "always", "yes", NULL};
    return optarg ? "nnnIii"[option_choice(names, EXIT_FAILURE)] : 'i';
}

static int rm_main(int argc, char **argv) {
    struct remove_options options = {0};
    int asking = 0;
    for (int option; (option = option_next(argc, argv, "dfiIrRv", LONG_OPTIONS));) {
        switch (option) {
        case 'd': options.empty_folders = true; break;
        case 'f':
        case 'i':
        case 'I':
        case INTERACTIVE:
            asking = option == INTERACTIVE ? interactive_letter() : option;
            options.ignore_missing = asking == 'n' ? options.ignore_missing : asking == 'f';
            break;
        case 'r':
        case 'R': options.recursive = true; break;
        case 'v': options.verbose = true; break;
        case ONE_FILE_SYSTEM: options.one_file_system = true; break;
        case PRESERVE_ROOT:
        case NO_PRESERVE_ROOT: options.allow_root = option == NO_PRESERVE_ROOT; break;
        }
    }
    option_expect_operands(argc, argv, !options.ignore_missing, INT_MAX);
    if (asking == 'i') {
        options.questions = REMOVE_ASK_ALWAYS;
    } else if ((!asking || asking == 'I') && isatty(STDIN_FILENO)) {
        options.questions = REMOVE_ASK_IF_PROTECTED;
    }
    int count = argc - optind;
    if (asking == 'I' && (options.recursive || count > FEW_FILES) &&
        !user_agrees("remove %d argument%s%s", count, count == 1 ? "" : "s",
                     options.recursive ? " recursively" : "")) {
        return EXIT_SUCCESS;
    }
    bool ok = true;
    for (int i = optind; i < argc; i++) {
        ok &= remove_path(argv[i], &options);
    }
    return !ok;
}

UTILITY("rm", rm_main);

#include "base/cleanup.h"
#include "utilities/files/copy.h"
#include "utilities/files/folders.h"
#include "utilities/options.h"
#include "utilities/path.h"
#include "utilities/utility.h"

#include <string.h>

enum { PRESERVE = OPTION_LONG, NO_PRESERVE, PARENTS, REMOVE_DESTINATION, REFLINK, SPARSE };

static const struct option LONG_OPTIONS[] = {
    PLACEMENT_OPTIONS,
    {"archive", no_argument, NULL, 'a'},
    {"dereference", no_argument, NULL, 'L'},
    {"force", no_argument, NULL, 'f'},
    {"interactive", no_argument, NULL, 'i'},
    {"link", no_argument, NULL, 'l'},
    {"no-clobber", no_argument, NULL, 'n'},
    {"no-dereference", no_argument, NULL, 'P'},
    {"no-preserve", required_argument, NULL, NO_PRESERVE},
    {"one-file-system", no_argument, NULL, 'x'},
    {"parents", no_argument, NULL, PARENTS},
    {"preserve", optional_argument, NULL, PRESERVE},
    {"recursive", no_argument, NULL, 'r'},
    {"reflink", required_argument, NULL, REFLINK},
    {"remove-destination", no_argument, NULL, REMOVE_DESTINATION},
    {"sparse", required_argument, NULL, SPARSE},
    {"symbolic-link", no_argument, NULL, 's'},
    {"update", no_argument, NULL, 'u'},
    {0},
};

static unsigned parse_attributes(char *list) {
    static const char *const names[] = {"mode", "timestamps", "ownership", "links", "all", NULL};
    static const unsigned bits[] = {PRESERVE_MODE, PRESERVE_TIMES, PRESERVE_OWNER, PRESERVE_LINKS,
                                    PRESERVE_ALL};
    unsigned attributes = list ? 0 : PRESERVE_ALL & ~PRESERVE_LINKS;
    while (list) {
        optarg = strsep(&list, ",");
        attributes |= bits[option_choice(names, EXIT_FAILURE)];
    }
    return attributes;
}

static void parse_options(struct copier *copier, int argc, char **argv) {
    static const char *const automatic[] = {"auto", NULL};
    int links = 0;
    for (int option;
         (option = option_next(argc, argv, PLACEMENT_LETTERS "adfHilLnpPrRsux", LONG_OPTIONS));) {
        switch (option) {
        case 'a':
        case 'd':
            links = 'P';
            copier->preserve |= option == 'a' ? PRESERVE_ALL : PRESERVE_LINKS;
            copier->recursive |= option == 'a';
            break;
        case 'f': copier->force = true; break;
        case 'H':
        case 'L':
        case 'P': links = option; break;
        case 'l': copier->method = COPY_AS_HARD_LINK; break;
        case 's': copier->method = COPY_AS_SYMBOLIC_LINK; break;
        case 'p':
        case PRESERVE: copier->preserve |= parse_attributes(optarg); break;
        case NO_PRESERVE: {
            unsigned attributes = parse_attributes(optarg);
            copier->preserve &= ~attributes;
            copier->default_mode |= attributes & PRESERVE_MODE;
            break;
        }
        case 'r':
        case 'R': copier->recursive = true; break;
        case 'x': copier->one_file_system = true; break;
        case PARENTS: copier->placement.whole_paths = true; break;
        case REMOVE_DESTINATION: copier->remove_first = true; break;
        case REFLINK:
        case SPARSE: option_choice(automatic, EXIT_FAILURE); break;
        default: placement_option(&copier->placement, option);
        }
    }
    if (!links) {
        links = copier->recursive && copier->method != COPY_AS_HARD_LINK ? 'P' : 'L';
    }
    copier->follow = links == 'P'   ? WALK_FOLLOW_NONE
                     : links == 'H' ? WALK_FOLLOW_ROOT
                                    : WALK_FOLLOW_ALL;
}

static bool copy_operand(const char *source, const char *target, void *context) {
    struct copier *copier = context;
    struct stat status;
    if (copier->placement.whole_paths && lstat(source, &status) == 0) {
        AUTO_FREE char *folder = path_folder(target);
        if (!folder_make(folder, &(struct folder_options){.parents = true})) {
            return false;
        }
    }
    return copy_path(copier, source, target);
}

static int cp_main(int argc, char **argv) {
    struct copier copier = {0};
    parse_options(&copier, argc, argv);
    int status =
        placement_run(&copier.placement, argc - optind, argv + optind, copy_operand, &copier);
    file_set_free(&copier.linked);
    return status;
}

UTILITY("cp", cp_main);

// ln, link and unlink.
#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/files/placement.h"
#include "utilities/files/question.h"
#include "utilities/options.h"
#include "utilities/path.h"
#include "utilities/quote.h"
#include "utilities/utility.h"

#include <error.h>
#include <stdio.h>

struct linker {
    struct placement placement;
    bool symbolic;
    bool relative;
    bool force;
    bool follow;
};

// What the link is made from: its text, or the file that gets another name.
static char *link_source(const struct linker *linker, const char *source, const char *target) {
    if (linker->relative) {
        AUTO_FREE char *folder = path_folder(target);
        AUTO_FREE char *base = path_resolve(folder, PATH_NEEDS_NOTHING, true);
        AUTO_FREE char *resolved = path_resolve(source, PATH_NEEDS_NOTHING, true);
        return base && resolved ? path_relative(resolved, base) : NULL;
    }
    if (!linker->symbolic && linker->follow) {
        return path_resolve(source, PATH_NEEDS_ALL, true);
    }
    struct stat status;
    return linker->symbolic || lstat(source, &status) == 0 ? memory_copy_text(source) : NULL;
}

static bool create(const struct linker *linker, const char *source, const char *target,
                   bool replaces) {
    int (*make)(const char *, const char *) = linker->symbolic ? symlink : link;
    AUTO_FREE char *temporary = replaces ? path_temporary_beside(target) : NULL;
    bool ok = replaces ? make(source, temporary) == 0 && rename(temporary, target) == 0
                       : make(source, target) == 0;
    if (!ok) {
        error(0, errno, "failed to create %s link %s", linker->symbolic ? "symbolic" : "hard",
              quote_name(target));
    }
    if (replaces) {
        unlink(temporary); // it also stays if both were names of one file
    }
    return ok;
}

static bool make_link(const char *operand, const char *target, void *context) {
    const struct linker *linker = context;
    const struct placement *placement = &linker->placement;
    AUTO_FREE char *source = link_source(linker, operand, target);
    AUTO_FREE char *backup = NULL;
    struct stat old;
    if (!source) {
        error(0, errno, "failed to access %s", quote_name(operand));
        return false;
    }
    if (!linker->symbolic && lstat(source, &old) == 0 && S_ISDIR(old.st_mode)) {
        error(0, 0, "%s: hard link not allowed for directory", quote_if_needed(operand));
        return false;
    }
    bool asks = placement->overwriting == OVERWRITE_ASK;
    bool replaces = (linker->force || asks || placement->backup) && lstat(target, &old) == 0;
    if (replaces && S_ISDIR(old.st_mode)) {
        error(0, 0, "%s: cannot overwrite directory", quote_if_needed(target));
        return false;
    }
    if (replaces && placement_would_destroy(operand, target)) {
        error(0, 0, "%s and %s are the same file", quote_name(operand), quote_name(target));
        return false;
    }
    if (replaces && asks && !user_agrees("replace %s", quote_name(target))) {
        return true;
    }
    if (replaces && !placement_back_up(placement, operand, target, &backup)) {
        return false;
    }
    if (!create(linker, source, target, replaces)) {
        placement_restore(backup, target);
        return false;
    }
    if (placement->verbose) {
        printf("%s%s%s %s %s\n", backup ? quote_name(backup) : "", backup ? " ~ " : "",
               quote_name(target), linker->symbolic ? "->" : "=>",
               quote_name(linker->symbolic ? source : operand));
    }
    return true;
}

static int ln_main(int argc, char **argv) {
    static const struct option long_options[] = {
        PLACEMENT_OPTIONS,
        {"force", no_argument, NULL, 'f'},
        {"interactive", no_argument, NULL, 'i'},
        {"logical", no_argument, NULL, 'L'},
        {"no-dereference", no_argument, NULL, 'n'},
        {"physical", no_argument, NULL, 'P'},
        {"relative", no_argument, NULL, 'r'},
        {"symbolic", no_argument, NULL, 's'},
        {0},
    };
    struct linker linker = {0};
    struct placement *placement = &linker.placement;
    for (int option;
         (option = option_next(argc, argv, PLACEMENT_LETTERS "fiLnPrs", long_options));) {
        switch (option) {
        case 'f':
            linker.force = true;
            placement->overwriting = OVERWRITE_ALWAYS;
            break;
        case 'L':
        case 'P': linker.follow = option == 'L'; break;
        case 'n': placement->no_linked_folder = true; break;
        case 'r': linker.relative = true; break;
        case 's': linker.symbolic = true; break;
        default: placement_option(placement, option);
        }
    }
    if (linker.relative && !linker.symbolic) {
        utility_fail("cannot do --relative without --symbolic");
    }
    if (argc - optind == 1 && !placement->folder && !placement->no_folder) {
        placement->folder = ".";
    }
    return placement_run(placement, argc - optind, argv + optind, make_link, &linker);
}

static int link_main(int argc, char **argv) {
    option_expect_only_operands(argc, argv, 2, 2);
    if (link(argv[optind], argv[optind + 1]) < 0) {
        error(EXIT_FAILURE, errno, "cannot create link %s to %s", quote_name(argv[optind + 1]),
              quote_name(argv[optind]));
    }
    return EXIT_SUCCESS;
}

static int unlink_main(int argc, char **argv) {
    option_expect_only_operands(argc, argv, 1, 1);
    if (unlink(argv[optind]) < 0) {
        error(EXIT_FAILURE, errno, "cannot unlink %s", quote_name(argv[optind]));
    }
    return EXIT_SUCCESS;
}

UTILITY("ln", ln_main);
UTILITY("link", link_main);
UTILITY("unlink", unlink_main);

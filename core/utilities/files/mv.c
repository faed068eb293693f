#include "base/cleanup.h"
#include "base/file.h"
#include "utilities/files/copy.h"
#include "utilities/files/remove.h"
#include "utilities/options.h"
#include "utilities/path.h"
#include "utilities/quote.h"
#include "utilities/utility.h"

#include <error.h>
#include <stdio.h>

static bool fail(const char *source, const char *target) {
    if (errno == EINVAL) {
        error(0, 0, "cannot move %s to a subdirectory of itself, %s", quote_name(source),
              quote_name(target));
    } else {
        error(0, errno, "cannot move %s to %s", quote_name(source), quote_name(target));
    }
    return false;
}

// The target changes only once the copy is whole.
static bool copy_into_place(const char *source, const char *target) {
    static const struct remove_options discard = {.recursive = true, .ignore_missing = true};
    struct copier copier = {.preserve = PRESERVE_ALL, .recursive = true};
    AUTO_FREE char *temporary = path_temporary_beside(target);
    bool ok = copy_path(&copier, source, temporary) &&
              (rename(temporary, target) == 0 || fail(source, target));
    if (!ok && !access(temporary, F_OK)) {
        remove_path(temporary, &discard);
    }
    file_set_free(&copier.linked);
    return ok;
}

static enum verdict judge(const struct placement *placement, const char *source,
                          const struct stat *status, const char *target, char **backup) {
    struct stat old;
    if (lstat(target, &old) < 0) {
        return VERDICT_PROCEED;
    }
    if (placement->overwriting != OVERWRITE_NEVER &&
        (is_same_file(status, &old) ||
         (S_ISLNK(status->st_mode) && placement_would_destroy(source, target)))) {
        error(0, 0, "%s and %s are the same file", quote_name(source), quote_name(target));
        return VERDICT_FAILED;
    }
    enum verdict verdict = placement_judge(placement, source, status, target, &old);
    return verdict != VERDICT_PROCEED || placement_back_up(placement, source, target, backup)
               ? verdict
               : VERDICT_FAILED;
}

static bool move(const char *source, const char *target, void *context) {
    const struct placement *placement = context;
    struct stat status;
    if (lstat(source, &status) < 0) {
        error(0, errno, "cannot stat %s", quote_name(source));
        return false;
    }
    AUTO_FREE char *backup = NULL;
    enum verdict verdict = judge(placement, source, &status, target, &backup);
    if (verdict != VERDICT_PROCEED) {
        return verdict == VERDICT_SKIP;
    }
    bool is_renamed = rename(source, target) == 0;
    bool may_copy = !is_renamed && errno == EXDEV && !path_ends_in_dots(source);
    if (!is_renamed && !(may_copy ? copy_into_place(source, target) : fail(source, target))) {
        placement_restore(backup, target);
        return false;
    }
    placement_announce(placement, "renamed ", source, target, backup);
    return is_renamed || remove_path(source, &(struct remove_options){.recursive = true});
}

static int mv_main(int argc, char **argv) {
    static const struct option long_options[] = {
        PLACEMENT_OPTIONS,
        {"force", no_argument, NULL, 'f'},
        {"interactive", no_argument, NULL, 'i'},
        {"no-clobber", no_argument, NULL, 'n'},
        {"update", no_argument, NULL, 'u'},
        {0},
    };
    struct placement placement = {0};
    for (int option; (option = option_next(argc, argv, PLACEMENT_LETTERS "finu", long_options));) {
        if (option == 'f') {
            placement.overwriting = OVERWRITE_ALWAYS;
        } else {
            placement_option(&placement, option);
        }
    }
    return placement_run(&placement, argc - optind, argv + optind, move, &placement);
}

UTILITY("mv", mv_main);

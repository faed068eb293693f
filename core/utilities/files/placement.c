#include "utilities/files/placement.h"

#include "base/ascii.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "utilities/files/question.h"
#include "utilities/options.h"
#include "utilities/path.h"
#include "utilities/quote.h"
#include "utilities/utility.h"
#include "utilities/walk.h"

#include <error.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static enum backup choose_backup(char *method) {
    static const char *const names[] = {"none", "off",      "simple", "never", "existing",
                                        "nil",  "numbered", "t",      NULL};
    optarg = method ? method : getenv("VERSION_CONTROL");
    return optarg && *optarg ? option_choice(names, EXIT_FAILURE) / 2 : BACKUP_EXISTING;
}

void placement_option(struct placement *placement, int option) {
    switch (option) {
    case 'b': placement->backup = choose_backup(optarg); break;
    case 'S':
        placement->suffix = optarg;
        placement->backup = placement->backup ? placement->backup : choose_backup(NULL);
        break;
    case 't':
        if (placement->folder) {
            utility_fail("multiple target directories specified");
        }
        placement->folder = optarg;
        break;
    case 'T': placement->no_folder = true; break;
    case 'v': placement->verbose = true; break;
    case 'i': placement->overwriting = OVERWRITE_ASK; break;
    case 'n': placement->overwriting = OVERWRITE_NEVER; break;
    case 'u': placement->only_newer = true; break;
    }
}

static void check_operands(const struct placement *placement, int count, char **operands) {
    if (count == 0) {
        utility_fail("missing file operand");
    } else if (placement->folder && placement->no_folder) {
        utility_fail("cannot combine --target-directory (-t) and --no-target-directory (-T)");
    } else if (count == 1 && !placement->folder) {
        utility_fail("missing destination file operand after %s", quote_name(*operands));
    } else if (count > 2 && placement->no_folder) {
        utility_fail("extra operand %s", quote_name(operands[2]));
    } else if (placement->backup && placement->overwriting == OVERWRITE_NEVER) {
        utility_fail("options --backup and --no-clobber are mutually exclusive");
    } else if (placement->folder && !path_is_folder(placement->folder)) {
        error(EXIT_FAILURE, errno, "target directory %s", quote_name(placement->folder));
    }
}

static bool takes_sources(const struct placement *placement, const char *path) {
    struct stat status;
    bool is_link =
        placement->no_linked_folder && lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
    errno = ENOTDIR;
    return !placement->no_folder && !is_link && path_is_folder(path);
}

// Two sources of one name must not replace each other, so what is new or changed is noted.
static bool place_one_of_many(struct placement *placement, const char *source, const char *target,
                              placer *place, void *context) {
    struct stat status;
    bool ok = place(source, target, context);
    if (ok && lstat(target, &status) == 0) {
        file_set_add(&placement->placed, &status, source);
    }
    return ok;
}

int placement_run(struct placement *placement, int count, char **operands, placer *place,
                  void *context) {
    check_operands(placement, count, operands);
    if (!placement->folder) {
        const char *last = operands[--count];
        if (takes_sources(placement, last)) {
            placement->folder = last;
        } else if (count > 1) {
            error(EXIT_FAILURE, errno, "target %s", quote_name(last));
        } else if (placement->whole_paths) {
            utility_fail("with --parents, the destination must be a directory");
        } else {
            return !place(*operands, last, context);
        }
    }
    bool ok = true;
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *base = path_base(operands[i]);
        const char *name = placement->whole_paths ? operands[i] : strcmp(base, "..") ? base : ".";
        AUTO_FREE char *target = path_join(placement->folder, name);
        ok &= i + 1 < count ? place_one_of_many(placement, operands[i], target, place, context)
                            : place(operands[i], target, context);
    }
    file_set_free(&placement->placed);
    return !ok;
}

enum verdict placement_judge(const struct placement *placement, const char *source,
                             const struct stat *source_status, const char *target,
                             const struct stat *target_status) {
    bool is_folder = S_ISDIR(source_status->st_mode);
    if (placement->overwriting == OVERWRITE_NEVER ||
        (placement->only_newer && !is_folder &&
         timespec_compare(source_status->st_mtim, target_status->st_mtim) <= 0) ||
        (placement->overwriting == OVERWRITE_ASK &&
         !user_agrees("overwrite %s", quote_name(target)))) {
        return VERDICT_SKIP;
    }
    const char *placed = file_set_find(&placement->placed, target_status);
    if (is_folder && !S_ISDIR(target_status->st_mode)) {
        error(0, 0, "cannot overwrite non-directory %s with directory %s", quote_name(target),
              quote_name(source));
    } else if (!is_folder && S_ISDIR(target_status->st_mode)) {
        error(0, 0, "cannot overwrite directory %s with non-directory", quote_name(target));
    } else if (placed && strcmp(placed, source) == 0) {
        error(0, 0, "warning: source file %s specified more than once", quote_name(source));
        return VERDICT_SKIP;
    } else if (placed && strcmp(path_last(placed), path_last(source)) == 0 &&
               placement->backup != BACKUP_NUMBERED) {
        error(0, 0, "will not overwrite just-created %s with %s", quote_name(target),
              quote_name(source));
    } else {
        return VERDICT_PROCEED;
    }
    return VERDICT_FAILED;
}

bool placement_would_destroy(const char *source, const char *target) {
    AUTO_FREE char *from = path_resolve(source, PATH_NEEDS_ALL, true);
    AUTO_FREE char *to = path_resolve_folder(target);
    return from && to && strcmp(from, to) == 0;
}

static intmax_t last_backup_number(const char *target) {
    AUTO_FREE char *folder = path_folder(target);
    AUTO_FREE char *start = path_with_suffix(path_last(target), ".~");
    AUTO_LISTING struct listing listing = {0};
    listing_read(&listing, folder, false);
    intmax_t last = 0;
    for (size_t i = 0; i < listing.count; i++) {
        if (has_prefix(listing.names[i], start)) {
            char *end;
            intmax_t number = strtoimax(listing.names[i] + strlen(start), &end, 10);
            last = strcmp(end, "~") == 0 && number > last && number < INTMAX_MAX ? number : last;
        }
    }
    return last;
}

static char *backup_name(const struct placement *placement, const char *target) {
    intmax_t last = placement->backup == BACKUP_SIMPLE ? 0 : last_backup_number(target);
    if (last > 0 || placement->backup == BACKUP_NUMBERED) {
        char suffix[32];
        snprintf(suffix, sizeof suffix, ".~%jd~", last + 1);
        return path_with_suffix(target, suffix);
    }
    const char *suffix = placement->suffix ? placement->suffix : getenv("SIMPLE_BACKUP_SUFFIX");
    return path_with_suffix(target, suffix && *suffix && !strchr(suffix, '/') ? suffix : "~");
}

bool placement_back_up(const struct placement *placement, const char *source, const char *target,
                       char **backup) {
    if (!placement->backup) {
        return true;
    }
    *backup = backup_name(placement, target);
    if (placement_would_destroy(source, *backup)) {
        error(0, 0, "backing up %s might destroy source %s", quote_name(target),
              quote_name(source));
    } else if (rename(target, *backup) < 0) {
        error(0, errno, "cannot backup %s", quote_name(target));
    } else {
        return true;
    }
    return false;
}

void placement_restore(const char *backup, const char *target) {
    if (backup && rename(backup, target) < 0) {
        error(0, errno, "cannot un-backup %s", quote_name(target));
    }
}

void placement_announce(const struct placement *placement, const char *verb, const char *source,
                        const char *target, const char *backup) {
    if (placement->verbose) {
        printf("%s%s -> %s", verb, quote_name(source), quote_name(target));
        if (backup) {
            printf(" (backup: %s)", quote_name(backup));
        }
        putchar_unlocked('\n');
    }
}

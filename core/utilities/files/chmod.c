#include "base/cleanup.h"
#include "utilities/files/mode.h"
#include "utilities/options.h"
#include "utilities/quote.h"
#include "utilities/utility.h"
#include "utilities/walk.h"

#include <error.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

struct change {
    const char *text;
    struct buffer dashed; // modes such as -w, which look like options
    mode_t mask;
    bool recursive;
    bool quiet;
    bool shows_changed;
    bool shows_all;
};

static void announce(const struct change *change, const char *path, mode_t old, mode_t now) {
    char before[MODE_TEXT_SIZE];
    char after[MODE_TEXT_SIZE];
    if (old != now && change->shows_changed) {
        printf("mode of %s changed from %04o (%s) to %04o (%s)\n", quote_name(path), old & ALLPERMS,
               mode_text(old, before) + 1, now & ALLPERMS, mode_text(now, after) + 1);
    } else if (change->shows_all) {
        printf("mode of %s retained as %04o (%s)\n", quote_name(path), old & ALLPERMS,
               mode_text(old, before) + 1);
    }
}

// Under a umask, `chmod -w` does less than its user may think.
static bool is_as_expected(const struct change *change, const struct walk_entry *entry,
                           mode_t mode) {
    mode_t expected = entry->status.st_mode;
    mode_change(change->text, 0, &expected);
    if (mode & ~expected) {
        char actual[MODE_TEXT_SIZE];
        char wanted[MODE_TEXT_SIZE];
        error(0, 0, "%s: new permissions are %s, not %s", quote_if_needed(entry->path),
              mode_text(mode, actual) + 1, mode_text(expected, wanted) + 1);
    }
    return !(mode & ~expected);
}

static bool enter(struct walk *walk, struct walk_entry *entry) {
    const struct change *change = walk->context;
    if (entry->type == DT_LNK) {
        if (!entry->parent && !change->quiet) {
            error(0, 0, "cannot operate on dangling symlink %s", quote_name(entry->path));
        } else if (change->shows_all) {
            printf("neither symbolic link %s nor referent has been changed\n",
                   quote_name(entry->path));
        }
        walk->failed |= !entry->parent;
        return false;
    }
    if (!walk_status(walk, entry)) {
        return false;
    }
    mode_t mode = entry->status.st_mode;
    mode_change(change->text, change->mask, &mode);
    if (chmod(entry->path, mode & ALLPERMS) < 0) {
        walk->failed = true;
        if (!change->quiet) {
            error(0, errno, "changing permissions of %s", quote_name(entry->path));
        }
    } else {
        struct stat after; // the set-id bits may have been dropped
        bool is_checked =
            change->shows_changed && mode & (S_ISUID | S_ISGID) && stat(entry->path, &after) == 0;
        announce(change, entry->path, entry->status.st_mode, is_checked ? after.st_mode : mode);
        walk->failed |= buffer_size(&change->dashed) > 0 && !is_as_expected(change, entry, mode);
    }
    return change->recursive;
}

static void report_nothing(struct walk *walk, struct walk_entry *entry, enum walk_problem problem) {
    (void)walk, (void)entry, (void)problem;
}

static void add_dashed(struct change *change, const char *clause) {
    if (change->text) {
        buffer_data(&change->dashed)[buffer_size(&change->dashed) - 1] = ',';
    }
    buffer_append(&change->dashed, clause, strlen(clause) + 1);
    change->text = buffer_data(&change->dashed);
}

static int chmod_main(int argc, char **argv) {
    static const char letters[] =
        "cfvRr::w::x::X::s::t::u::g::o::a::,::+::=::0::1::2::3::4::5::6::7::";
    static const struct option long_options[] = {
        {"changes", no_argument, NULL, 'c'},
        {"quiet", no_argument, NULL, 'f'},
        {"recursive", no_argument, NULL, 'R'},
        {"reference", required_argument, NULL, OPTION_LONG},
        {"silent", no_argument, NULL, 'f'},
        {"verbose", no_argument, NULL, 'v'},
        {0},
    };
    struct change change = {.mask = mode_umask()};
    const char *reference = NULL;
    for (int option; (option = option_next(argc, argv, letters, long_options));) {
        switch (option) {
        case 'c':
        case 'v':
            change.shows_changed = true;
            change.shows_all = option == 'v';
            break;
        case 'f': change.quiet = true; break;
        case 'R': change.recursive = true; break;
        case OPTION_LONG: reference = optarg; break;
        default: add_dashed(&change, argv[optind - 1]);
        }
    }
    option_expect_operands(argc, argv, change.text || reference ? 1 : 2, INT_MAX);
    char octal[8];
    if (reference) {
        struct stat status;
        if (stat(reference, &status) < 0) {
            error(EXIT_FAILURE, errno, "failed to get attributes of %s", quote_name(reference));
        }
        snprintf(octal, sizeof octal, "=%o", status.st_mode & ALLPERMS);
        change.text = octal;
    } else if (!change.text) {
        change.text = argv[optind++];
    }
    if (!mode_change(change.text, 0, &(mode_t){0})) {
        utility_fail("invalid mode: %s", quote_value(change.text));
    }
    struct walk walk = {.follow = WALK_FOLLOW_ROOT,
                        .enter = enter,
                        .report = change.quiet ? report_nothing : NULL,
                        .context = &change};
    for (int i = optind; i < argc; i++) {
        walk_tree(&walk, argv[i]);
    }
    buffer_free(&change.dashed);
    return walk.failed;
}

UTILITY("chmod", chmod_main);

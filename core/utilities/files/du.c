#include "base/memory.h"
#include "utilities/count.h"
#include "utilities/files/describe.h"
#include "utilities/files/file_set.h"
#include "utilities/files/globs.h"
#include "utilities/options.h"
#include "utilities/utility.h"
#include "utilities/walk.h"

#include <stdio.h>
#include <stdlib.h>

enum { APPARENT_SIZE = OPTION_LONG, EXCLUDE, INODES, SI };

struct usage {
    struct size_format format;
    struct globs excluded;
    int64_t deepest;
    int64_t threshold; // a negative one is an upper bound
    bool all, apparent, inodes, counts_links, separate, shows_total;
    bool notes_all; // with several operands or links, anything may be met twice
    char end;
    struct file_set seen;
    int64_t total;
};

static const struct option LONG_OPTIONS[] = {
    {"all", no_argument, NULL, 'a'},
    {"apparent-size", no_argument, NULL, APPARENT_SIZE},
    {"block-size", required_argument, NULL, 'B'},
    {"bytes", no_argument, NULL, 'b'},
    {"count-links", no_argument, NULL, 'l'},
    {"dereference", no_argument, NULL, 'L'},
    {"dereference-args", no_argument, NULL, 'D'},
    {"exclude", required_argument, NULL, EXCLUDE},
    {"exclude-from", required_argument, NULL, 'X'},
    {"human-readable", no_argument, NULL, 'h'},
    {"inodes", no_argument, NULL, INODES},
    {"max-depth", required_argument, NULL, 'd'},
    {"no-dereference", no_argument, NULL, 'P'},
    {"null", no_argument, NULL, '0'},
    {"one-file-system", no_argument, NULL, 'x'},
    {"separate-dirs", no_argument, NULL, 'S'},
    {"si", no_argument, NULL, SI},
    {"summarize", no_argument, NULL, 's'},
    {"threshold", required_argument, NULL, 't'},
    {"total", no_argument, NULL, 'c'},
    {0},
};

static void print_line(const struct usage *usage, int64_t amount, const char *name) {
    char text[SIZE_TEXT_SIZE];
    printf("%s\t%s%c", describe_size(amount, &usage->format, text), name, usage->end);
}

static void settle(struct usage *usage, const struct walk_entry *entry, int64_t amount) {
    bool is_folder = entry->type == DT_DIR;
    if (entry->parent && !(is_folder && usage->separate)) {
        *(int64_t *)entry->parent->data += amount;
    }
    if ((is_folder || usage->all || !entry->parent) && (int64_t)entry->depth <= usage->deepest &&
        (usage->threshold < 0 ? amount <= -usage->threshold : amount >= usage->threshold)) {
        print_line(usage, amount, entry->path);
    }
}

static bool is_new(struct usage *usage, const struct stat *status) {
    if (usage->counts_links ||
        !(usage->notes_all || (status->st_nlink > 1 && !S_ISDIR(status->st_mode)))) {
        return true;
    }
    bool was_seen = file_set_find(&usage->seen, status);
    file_set_add(&usage->seen, status, "");
    return !was_seen;
}

static bool enter(struct walk *walk, struct walk_entry *entry) {
    struct usage *usage = walk->context;
    const struct stat *status =
        globs_match_tail(&usage->excluded, entry->path, 0) ? NULL : walk_status(walk, entry);
    if (!status || !is_new(usage, status) ||
        (walk->one_file_system && entry->parent &&
         status->st_dev != entry->parent->status.st_dev)) {
        return false;
    }
    int64_t amount = usage->inodes     ? 1
                     : usage->apparent ? status->st_size
                                       : status->st_blocks * STAT_BLOCK_SIZE;
    usage->total += amount;
    if (entry->type == DT_DIR) {
        entry->data = memory_zeroed(sizeof amount);
        *(int64_t *)entry->data = amount;
    } else {
        settle(usage, entry, amount);
    }
    return true;
}

static void leave(struct walk *walk, struct walk_entry *entry) {
    settle(walk->context, entry, *(int64_t *)entry->data);
    free(entry->data);
}

static void parse_options(struct usage *usage, struct walk *walk, int argc, char **argv) {
    bool summarizes = false;
    for (int option; (option = option_next(argc, argv, "0abB:cd:DhHklLmPsSt:xX:", LONG_OPTIONS));) {
        switch (option) {
        case '0': usage->end = '\0'; break;
        case 'a': usage->all = true; break;
        case 'b': usage->format = size_format_require("1"); // fall through
        case APPARENT_SIZE: usage->apparent = true; break;
        case 'B': usage->format = size_format_require(optarg); break;
        case 'c': usage->shows_total = true; break;
        case 'd': usage->deepest = count_require(optarg, 0, "maximum depth"); break;
        case 'D':
        case 'H': walk->follow = WALK_FOLLOW_ROOT; break;
        case 'h': usage->format = size_format_require("human-readable"); break;
        case 'k': usage->format = size_format_require("1K"); break;
        case 'l': usage->counts_links = true; break;
        case 'L': walk->follow = WALK_FOLLOW_ALL; break;
        case 'm': usage->format = size_format_require("1M"); break;
        case 'P': walk->follow = WALK_FOLLOW_NONE; break;
        case 's': summarizes = true; break;
        case 'S': usage->separate = true; break;
        case 't':
            usage->threshold = count_require_size(optarg + (*optarg == '-'), 0, "threshold") *
                               (*optarg == '-' ? -1 : 1);
            break;
        case 'x': walk->one_file_system = true; break;
        case EXCLUDE: globs_add(&usage->excluded, optarg); break;
        case 'X': globs_add_file(&usage->excluded, optarg); break;
        case INODES: usage->inodes = true; break;
        default: usage->format = size_format_require("si");
        }
    }
    if (summarizes && (usage->all || (usage->deepest > 0 && usage->deepest < INT64_MAX))) {
        utility_fail("cannot both summarize and show more entries");
    }
    usage->deepest = summarizes ? 0 : usage->deepest;
    usage->format.unit = usage->inodes ? 1 : usage->format.unit;
}

static int du_main(int argc, char **argv) {
    struct usage usage = {.format.unit = 1024, .deepest = INT64_MAX, .end = '\n'};
    struct walk walk = {.changes_nothing = true, .enter = enter, .leave = leave, .context = &usage};
    parse_options(&usage, &walk, argc, argv);
    usage.notes_all = argc - optind > 1 || walk.follow == WALK_FOLLOW_ALL;
    for (int i = optind; i < argc || i == optind; i++) {
        walk_tree(&walk, i < argc ? argv[i] : ".");
    }
    if (usage.shows_total) {
        print_line(&usage, usage.total, "total");
    }
    file_set_free(&usage.seen);
    globs_free(&usage.excluded);
    return walk.failed;
}

UTILITY("du", du_main);

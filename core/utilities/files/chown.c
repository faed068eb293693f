// chown and chgrp. The sandbox has one user, who can keep a file but not give it away.
#include "utilities/files/describe.h"
#include "utilities/options.h"
#include "utilities/quote.h"
#include "utilities/utility.h"
#include "utilities/walk.h"

#include <errno.h>
#include <error.h>
#include <string.h>

enum { UNCHANGED = -1 };

struct ownership {
    int64_t user, group;
    bool is_recursive;
};

static int64_t find_id(const char *name, bool is_group) {
    int64_t id = UNCHANGED;
    if (name && *name && !describe_find_id(name, is_group, &id)) {
        utility_fail("invalid %s: %s", is_group ? "group" : "user", quote_value(name));
    }
    return id;
}

static bool visit(struct walk *walk, struct walk_entry *entry) {
    const struct ownership *wanted = walk->context;
    const struct stat *status = walk_status(walk, entry);
    if (status && ((wanted->user != UNCHANGED && wanted->user != status->st_uid) ||
                   (wanted->group != UNCHANGED && wanted->group != status->st_gid))) {
        error(0, EPERM, "changing %s of %s", wanted->user == UNCHANGED ? "group" : "ownership",
              quote_name(entry->path));
        walk->failed = true;
    }
    return wanted->is_recursive;
}

static int run(bool is_chgrp, int argc, char **argv) {
    static const struct option words[] = {
        {"no-dereference", no_argument, NULL, 'h'}, {"recursive", no_argument, NULL, 'R'}, {0}};
    struct ownership wanted = {0};
    struct walk walk = {.follow = WALK_FOLLOW_ROOT, .enter = visit, .context = &wanted};
    for (int option; (option = option_next(argc, argv, "hR", words));) {
        wanted.is_recursive |= option == 'R';
        walk.follow = WALK_FOLLOW_NONE;
    }
    option_expect_operands(argc, argv, 2, argc);
    char *names = argv[optind++];
    wanted.user = is_chgrp ? UNCHANGED : find_id(strsep(&names, ":"), false);
    wanted.group = find_id(names, true);
    while (optind < argc) {
        walk_tree(&walk, argv[optind++]);
    }
    return walk.failed;
}

static int chown_main(int argc, char **argv) {
    return run(false, argc, argv);
}

static int chgrp_main(int argc, char **argv) {
    return run(true, argc, argv);
}

UTILITY("chown", chown_main);
UTILITY("chgrp", chgrp_main);

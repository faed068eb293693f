// id, groups and whoami. The sandbox's users are in one group each.
#include "utilities/count.h"
#include "utilities/files/describe.h"
#include "utilities/options.h"
#include "utilities/quote.h"
#include "utilities/utility.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct identity {
    uid_t user;
    gid_t group;
};

static struct identity find_identity(const char *name) {
    if (!name) {
        return (struct identity){geteuid(), getegid()};
    }
    int64_t number;
    const struct passwd *user = count_parse(name, &number) && number < UINT32_MAX
                                    ? getpwuid((uid_t)number)
                                    : getpwnam(name);
    if (!user) {
        utility_fail("%s: no such user", quote_value(name));
    }
    return (struct identity){user->pw_uid, user->pw_gid};
}

static int print_name(const char *name, const char *kind, id_t id) {
    if (!name) {
        utility_fail("cannot find name for %s ID %u", kind, id);
    }
    puts(name);
    return EXIT_SUCCESS;
}

static void print_labelled(const char *label, id_t id, const char *name) {
    printf("%s=%u", label, id);
    if (name) {
        printf("(%s)", name);
    }
}

static int id_main(int argc, char **argv) {
    static const struct option long_options[] = {
        {"group", no_argument, NULL, 'g'}, {"groups", no_argument, NULL, 'G'},
        {"name", no_argument, NULL, 'n'},  {"real", no_argument, NULL, 'r'},
        {"user", no_argument, NULL, 'u'},  {0},
    };
    int only = 0;
    bool by_name = false;
    bool real = false; // always the effective one too: nothing here changes ids
    for (int option; (option = option_next(argc, argv, "gGnru", long_options));) {
        switch (option) {
        case 'n': by_name = true; break;
        case 'r': real = true; break;
        default:
            if (only && only != option) {
                utility_fail("cannot print \"only\" of more than one choice");
            }
            only = option;
        }
    }
    option_expect_operands(argc, argv, 0, 1);
    struct identity who = find_identity(argv[optind]);
    if (!only && (by_name || real)) {
        utility_fail("cannot print only names or real IDs in default format");
    } else if (by_name) {
        return only == 'u' ? print_name(describe_user(who.user), "user", who.user)
                           : print_name(describe_group(who.group), "group", who.group);
    } else if (only) {
        printf("%u", only == 'u' ? who.user : who.group);
    } else {
        print_labelled("uid", who.user, describe_user(who.user));
        print_labelled(" gid", who.group, describe_group(who.group));
        print_labelled(" groups", who.group, describe_group(who.group));
    }
    putchar('\n');
    return EXIT_SUCCESS;
}

static int groups_main(int argc, char **argv) {
    option_expect_only_operands(argc, argv, 0, 1);
    gid_t group = find_identity(argv[optind]).group;
    if (argv[optind]) {
        printf("%s : ", argv[optind]);
    }
    return print_name(describe_group(group), "group", group);
}

static int whoami_main(int argc, char **argv) {
    option_expect_only_operands(argc, argv, 0, 0);
    return print_name(describe_user(geteuid()), "user", geteuid());
}

UTILITY("id", id_main);
UTILITY("groups", groups_main);
UTILITY("whoami", whoami_main);

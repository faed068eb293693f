// moonbox-tree: stores, makes and compares trees of files for moonbox.
#include "base/cleanup.h"
#include "base/file.h"
#include "base/id_maps.h"
#include "base/memory.h"
#include "tree/manifest.h"
#include "tree/operations.h"
#include "tree/pack.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static const char usage[] =
    "usage: moonbox-tree [OPTION]... VERB STORE FOLDER [NAME]...\n\n"
    "  save     store these entries of FOLDER in the empty folder STORE; print their digest and "
    "weight\n"
    "  check    print the digest if a workspace is as in STORE\n"
    "  unpack   make the entries of STORE in FOLDER, and write their index\n"
    "  compare  list how the entries differ from those in STORE\n"
    "  patch    the same for files that git would take, with their contents\n"
    "  sync     wait until STORE is on the disk; takes no FOLDER\n\n"
    "  --index FILE         the manifest whose stamps are those of the files in FOLDER\n"
    "  --share STORE        link to its packs in the place of storing their files again\n"
    "  --leave-out PATTERN  skip folders whose paths match\n"
    "  --workspace          NAME stands for FOLDER itself, less what git ignores; `save`\n"
    "                       has the caller clean git's own files\n"
    "  --host FOLDER        the real path of the folder that a patch is for\n"
    "  --owner UID:GID      give the unpacked files this owner\n"
    "  --upper PATH         compare only this folder, as it shows\n"
    "  --lower FOLDER       when it is laid over that one\n"
    "  --clone STORE        afterwards make a copy of it, of hard links,\n"
    "  --clone-to PATH      in this new folder\n"
    "  --uid-map MAP        work with root's rights over these users' files,\n"
    "  --gid-map MAP        and these groups'\n"
    "  --background         yield the processors to other work\n";

enum { STATUS_USAGE = 2, LOW_PRIORITY = 10 };

struct settings {
    const char *index;
    const char *upper;
    const char *lower;
    const char *host;
    const char *clone;
    const char *clone_to;
    const char *uid_map;
    const char *gid_map;
    int *shared;
    size_t shared_count;
    struct selection selection;
    struct owner owner;
    bool workspace;
};

static _Noreturn void misused(void) {
    fputs(usage, stderr);
    _exit(STATUS_USAGE);
}

static int open_folder(const char *path) {
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        char action[PATH_MAX];
        snprintf(action, sizeof action, "cannot open %s", path);
        tree_fail(action, NULL);
    }
    return fd;
}

static void open_workspace(struct tree *tree, const char *path) {
    *tree = (struct tree){
        .folder = open_folder(path), .path = realpath(path, NULL), .is_workspace = true};
    if (!tree->path) {
        tree_fail("cannot find the workspace", NULL);
    }
}

static struct owner parse_owner(const char *text) {
    char *colon;
    struct owner owner = {.given = true, .uid = (uid_t)strtoul(text, &colon, 10)};
    if (*colon != ':') {
        misused();
    }
    owner.gid = (gid_t)strtoul(colon + 1, NULL, 10);
    return owner;
}

static struct settings parse_options(int argc, char **argv) {
    static const struct option options[] = {
        {"index", required_argument, NULL, 'i'},     {"share", required_argument, NULL, 's'},
        {"leave-out", required_argument, NULL, 'l'}, {"workspace", no_argument, NULL, 'w'},
        {"owner", required_argument, NULL, 'o'},     {"upper", required_argument, NULL, 'U'},
        {"lower", required_argument, NULL, 'L'},     {"host", required_argument, NULL, 'H'},
        {"clone", required_argument, NULL, 'c'},     {"clone-to", required_argument, NULL, 't'},
        {"uid-map", required_argument, NULL, 'u'},   {"gid-map", required_argument, NULL, 'g'},
        {"background", no_argument, NULL, 'b'},      {0},
    };
    struct settings settings = {.shared = memory_zeroed(argc * sizeof(int))};
    char **left_out = settings.selection.left_out = memory_zeroed(argc * sizeof(char *));
    for (int option; (option = getopt_long(argc, argv, "+", options, NULL)) != -1;) {
        switch (option) {
        case 'i': settings.index = optarg; break;
        case 's': // one that is gone has nothing to share
            settings.shared[settings.shared_count++] = open(optarg, O_PATH | O_CLOEXEC);
            break;
        case 'l': *left_out++ = optarg; break;
        case 'U': settings.upper = optarg; break;
        case 'L': settings.lower = optarg; break;
        case 'H': settings.host = optarg; break;
        case 'c': settings.clone = optarg; break;
        case 't': settings.clone_to = optarg; break;
        case 'u': settings.uid_map = optarg; break;
        case 'g': settings.gid_map = optarg; break;
        case 'w': settings.workspace = true; break;
        case 'o': settings.owner = parse_owner(optarg); break;
        case 'b': setpriority(PRIO_PROCESS, 0, LOW_PRIORITY); break;
        default: misused();
        }
    }
    return settings;
}

static void scan(struct tree *tree, struct tree *index, const struct settings *settings) {
    bool indexed = settings->index && manifest_read(index, AT_FDCWD, settings->index);
    tree_scan(tree, indexed ? index : NULL, &settings->selection);
}

static void read_store(struct tree *tree, int store) {
    if (!manifest_read(tree, store, MANIFEST_NAME)) {
        tree_fail_as("DAMAGED", "the stored list of files is missing", NULL);
    }
}

static void print_summary(struct digest digest, const struct tree *tree) {
    uint64_t weight = 0;
    for (size_t i = 0; i < tree->count; i++) {
        weight += node_weight(tree->order[i]);
    }
    printf("%016" PRIx64 "%016" PRIx64 " %" PRIu64 "\n", digest.high, digest.low, weight);
}

static void run(const char *verb, const char *store_path, struct tree *tree,
                const struct settings *settings) {
    struct tree index = {0};
    int store = store_path[0] ? open_folder(store_path) : -1; // "" holds nothing
    if (strcmp(verb, "save") == 0) {
        scan(tree, &index, settings);
        tree_save(tree, store, settings->shared, settings->shared_count);
        print_summary(tree->digest, tree);
    } else if (strcmp(verb, "check") == 0) {
        read_store(tree, store);
        if (tree_is_unchanged(tree, &settings->selection)) {
            print_summary(tree->digest, tree);
        }
    } else if (strcmp(verb, "unpack") == 0 && settings->index) {
        read_store(tree, store);
        tree_unpack(tree, store, settings->owner);
        struct error error;
        file_make_parents(settings->index, S_IRWXU, &error); // a failure shows below
        manifest_write(tree, AT_FDCWD, settings->index);
    } else if (strcmp(verb, "compare") == 0 || strcmp(verb, "patch") == 0) {
        struct tree old = {0};
        if (store >= 0) {
            read_store(&old, store);
        }
        scan(tree, &index, settings);
        struct overlay overlay = {.upper = settings->upper};
        bool overlaid = settings->upper && settings->lower;
        if (overlaid) {
            open_workspace(&overlay.lower, settings->lower);
            tree_scan(&overlay.lower, NULL,
                      &(struct selection){(char *[]){"lower", NULL}, (char *[]){NULL}});
        }
        tree_compare(&old, store, tree, strcmp(verb, "patch") == 0, overlaid ? &overlay : NULL,
                     settings->host);
    } else {
        misused();
    }
}

static void sync_store(const char *path) {
    DIR *listing = fdopendir(open_folder(path));
    // All writing is under way before the first wait.
    for (int waits = 0; listing && waits <= 1; waits++, rewinddir(listing)) {
        for (const struct dirent *entry; (entry = readdir(listing));) {
            AUTO_CLOSE int fd = openat(dirfd(listing), entry->d_name, O_RDONLY | O_CLOEXEC);
            if (!waits) {
                sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
            } else if (fsync(fd) < 0) {
                tree_fail("cannot store the files", NULL);
            }
        }
    }
    if (!listing || closedir(listing) < 0) {
        tree_fail("cannot store the files", NULL);
    }
}

static void clone_store(const char *from_path, const char *to_path) {
    DIR *listing = fdopendir(open_folder(from_path));
    if (!listing || mkdir(to_path, S_IRWXU) < 0) {
        tree_fail("cannot store the files", NULL);
    }
    int to = open_folder(to_path);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        bool belongs = pack_is_name(entry->d_name) || strcmp(entry->d_name, MANIFEST_NAME) == 0;
        if (belongs && linkat(dirfd(listing), entry->d_name, to, entry->d_name, 0) < 0) {
            tree_fail("cannot store the files", NULL);
        }
    }
    closedir(listing);
    open_folder(from_path); // a store is renamed before it is removed, so this one was whole
}

// Its caller's locks are what keep others away from the folders that it writes.
static void end_with_caller(void) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, 0) > 0) {
        _exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv) {
    signal(SIGIO, SIG_IGN);   // sent when a writer opens a file that is leased
    signal(SIGXFSZ, SIG_IGN); // the call then fails with a cause
    umask(0);
    struct settings settings = parse_options(argc, argv);
    if (argc - optind == 2 && strcmp(argv[optind], "sync") == 0) {
        sync_store(argv[optind + 1]);
        _exit(EXIT_SUCCESS);
    }
    if (argc - optind < 3) {
        misused();
    }
    struct error error;
    if (settings.uid_map && settings.gid_map &&
        id_maps_acquire_rights(settings.uid_map, settings.gid_map, &error) < 0) {
        tree_fail_as("RIGHTS", error_text(&error, (char[ERROR_TEXT_SIZE]){0}), NULL);
    }
    end_with_caller();
    settings.selection.names = argv + optind + 3;
    struct tree tree = {0};
    if (settings.workspace) {
        open_workspace(&tree, argv[optind + 2]);
    } else {
        tree.folder = open_folder(argv[optind + 2]);
    }
    run(argv[optind], argv[optind + 1], &tree, &settings);
    if (settings.clone && settings.clone_to) {
        clone_store(settings.clone, settings.clone_to);
    }
    if (fflush(stdout) != 0) {
        tree_fail("cannot write the output", NULL);
    }
    _exit(EXIT_SUCCESS);
}

#include "base/cleanup.h"
#include "utilities/files/copy.h"
#include "utilities/files/folders.h"
#include "utilities/files/mode.h"
#include "utilities/options.h"
#include "utilities/path.h"
#include "utilities/quote.h"
#include "utilities/utility.h"

#include <error.h>
#include <limits.h>

struct installer {
    struct copier copier;
    const char *mode;
};

static bool set_mode(const struct installer *installer, const char *path, mode_t type) {
    mode_t mode = type;
    mode_change(installer->mode, 0, &mode);
    if (chmod(path, mode & ALLPERMS) < 0) {
        error(0, errno, "cannot change permissions of %s", quote_name(path));
        return false;
    }
    return true;
}

static bool install_file(const char *source, const char *target, void *context) {
    struct installer *installer = context;
    if (path_is_folder(source)) {
        error(0, 0, "omitting directory %s", quote_name(source));
        return false;
    }
    return copy_path(&installer->copier, source, target) && set_mode(installer, target, S_IFREG);
}

static bool make_folder(const struct installer *installer, const char *path) {
    const char *announcement =
        installer->copier.placement.verbose ? "install: creating directory" : NULL;
    return folder_make(path,
                       &(struct folder_options){.parents = true, .announcement = announcement});
}

static int install_main(int argc, char **argv) {
    static const struct option long_options[] = {
        PLACEMENT_OPTIONS,
        {"directory", no_argument, NULL, 'd'},
        {"mode", required_argument, NULL, 'm'},
        {"preserve-timestamps", no_argument, NULL, 'p'},
        {0},
    };
    struct installer installer = {{.follow = WALK_FOLLOW_ALL, .remove_first = true}, "755"};
    struct placement *placement = &installer.copier.placement;
    bool only_folders = false;
    bool makes_parents = false;
    for (int option;
         (option = option_next(argc, argv, PLACEMENT_LETTERS "cdDm:p", long_options));) {
        switch (option) {
        case 'c': break; // copying is all that it does anyway
        case 'd': only_folders = true; break;
        case 'D': makes_parents = true; break;
        case 'm': installer.mode = optarg; break;
        case 'p': installer.copier.preserve = PRESERVE_TIMES; break;
        default: placement_option(placement, option);
        }
    }
    if (!mode_change(installer.mode, 0, &(mode_t){0})) {
        utility_fail("invalid mode %s", quote_value(installer.mode));
    }
    option_expect_operands(argc, argv, 1, INT_MAX);
    umask(S_IWGRP | S_IWOTH);
    bool ok = true;
    if (only_folders) {
        for (int i = optind; i < argc; i++) {
            ok &= make_folder(&installer, argv[i]) && set_mode(&installer, argv[i], S_IFDIR);
        }
        return !ok;
    }
    if (makes_parents) {
        AUTO_FREE char *parent = path_folder(argv[argc - 1]);
        ok = make_folder(&installer, placement->folder ? placement->folder : parent);
    }
    return ok ? placement_run(placement, argc - optind, argv + optind, install_file, &installer)
              : EXIT_FAILURE;
}

UTILITY("install", install_main);

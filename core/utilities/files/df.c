#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/files/describe.h"
#include "utilities/options.h"
#include "utilities/path.h"
#include "utilities/quote.h"
#include "utilities/utility.h"

#include <error.h>
#include <stdio.h>
#include <sys/statvfs.h>

// The topmost folder above an absolute one that is on the same filesystem.
static char *top_of(const char *folder) {
    AUTO_FREE char *above = path_folder(folder);
    struct stat own;
    struct stat other;
    bool goes_on = strcmp(above, folder) != 0 && stat(folder, &own) == 0 &&
                   stat(above, &other) == 0 && own.st_dev == other.st_dev;
    return goes_on ? top_of(above) : memory_copy_text(folder);
}

static void print_size(fsblkcnt_t blocks, const struct statvfs *space,
                       const struct size_format *format) {
    printf(" %*s", format->scaling ? 5 : 10,
           describe_size((int64_t)(blocks * space->f_frsize), format, (char[SIZE_TEXT_SIZE]){0}));
}

static bool print_row(const char *path, const struct size_format *format) {
    AUTO_FREE char *resolved = path_resolve(path, PATH_NEEDS_ALL, true);
    AUTO_FREE char *parent = resolved && !path_is_folder(resolved) ? path_folder(resolved) : NULL;
    const char *folder = parent ? parent : resolved;
    struct statvfs space;
    if (!folder || statvfs(folder, &space) < 0) {
        error(0, errno, "%s", quote_if_needed(path));
        return false;
    }
    fsblkcnt_t used = space.f_blocks - space.f_bfree;
    fsblkcnt_t usable = used + space.f_bavail;
    AUTO_FREE char *top = top_of(folder);
    printf("%-14s", "virtual");
    print_size(space.f_blocks, &space, format);
    print_size(used, &space, format);
    print_size(space.f_bavail, &space, format);
    printf(" %3d%% %s\n", usable ? (int)((100 * used + usable - 1) / usable) : 0, top);
    return true;
}

static int df_main(int argc, char **argv) {
    static const struct option words[] = {{"human-readable", no_argument, NULL, 'h'},
                                          {"portability", no_argument, NULL, 'P'},
                                          {"si", no_argument, NULL, 'H'},
                                          {0}};
    const char *unit = "1K";
    for (int option; (option = option_next(argc, argv, "hHkmP", words));) {
        switch (option) {
        case 'h': unit = "human-readable"; break;
        case 'H': unit = "si"; break;
        case 'k': unit = "1K"; break;
        case 'm': unit = "1M"; break;
        default: break; // a row is always one line
        }
    }
    struct size_format format = size_format_require(unit);
    if (format.scaling) {
        puts("Filesystem      Size  Used Avail Use% Mounted on");
    } else {
        printf("Filesystem      %s-blocks       Used  Available Use%% Mounted on\n", unit);
    }
    bool ok = optind < argc || print_row("/", &format);
    while (optind < argc) {
        ok &= print_row(argv[optind++], &format);
    }
    return !ok;
}

UTILITY("df", df_main);

#include "base/cleanup.h"
#include "utilities/options.h"
#include "utilities/quote.h"
#include "utilities/utility.h"

#include <error.h>
#include <fcntl.h>

static bool flush(const char *path, int (*how)(int)) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || how(fd) < 0) {
        error(0, errno, "error %s %s", fd < 0 ? "opening" : "syncing", quote_name(path));
        return false;
    }
    return true;
}

static int sync_main(int argc, char **argv) {
    static const struct option words[] = {
        {"data", no_argument, NULL, 'd'}, {"file-system", no_argument, NULL, 'f'}, {0}};
    int (*how)(int) = fsync;
    for (int option; (option = option_next(argc, argv, "df", words));) {
        how = option == 'd' ? fdatasync : syncfs;
    }
    option_expect_operands(argc, argv, how == fdatasync, argc);
    bool ok =
        optind < argc || flush("/", syncfs); // the host's other filesystems are not its concern
    while (optind < argc) {
        ok &= flush(argv[optind++], how);
    }
    return !ok;
}

UTILITY("sync", sync_main);

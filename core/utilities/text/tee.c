#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"
#include "utilities/input.h"
#include "utilities/options.h"
#include "utilities/quote.h"
#include "utilities/utility.h"

#include <error.h>
#include <fcntl.h>
#include <signal.h>

struct copy {
    const char *name;
    int fd;
};

static int tee_main(int argc, char **argv) {
    static const struct option words[] = {
        {"append", no_argument, NULL, 'a'}, {"ignore-interrupts", no_argument, NULL, 'i'}, {0}};
    int mode = O_TRUNC;
    bool outlasts_readers = false;
    for (int option; (option = option_next(argc, argv, "aip", words));) {
        if (option == 'a') {
            mode = O_APPEND;
        } else {
            outlasts_readers |= option == 'p';
            signal(option == 'i' ? SIGINT : SIGPIPE, SIG_IGN);
        }
    }
    AUTO_FREE struct copy *copies = memory_zeroed((size_t)argc * sizeof *copies);
    size_t count = 0;
    bool failed = false;
    copies[count++] = (struct copy){"'standard output'", STDOUT_FILENO};
    for (char **name = argv + optind; *name; name++) {
        int fd = open(*name, O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0666);
        if (fd < 0) {
            error(0, errno, "%s", quote_if_needed(*name));
            failed = true;
        } else {
            copies[count++] = (struct copy){*name, fd};
        }
    }
    struct input input;
    input_open(&input, "-");
    size_t working = count;
    for (struct span block; working > 0 && input_block(&input, &block);) {
        for (struct copy *copy = copies; copy < copies + count; copy++) {
            if (copy->fd >= 0 && file_write_all(copy->fd, block.data, block.size) < 0) {
                if (errno != EPIPE || !outlasts_readers) {
                    error(0, errno, "%s", copy->name);
                    failed = true;
                }
                copy->fd = -1;
                working--;
            }
        }
    }
    return !input_close(&input) || failed;
}

UTILITY("tee", tee_main);

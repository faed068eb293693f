#include "base/ascii.h"
#include "base/cleanup.h"
#include "utilities/count.h"
#include "utilities/options.h"
#include "utilities/quote.h"
#include "utilities/utility.h"

#include <error.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

struct resizing {
    char operation; // one of + - < > / %, or = for a size as it stands
    int64_t amount;
    int64_t base; // the size to start from, or -1 for the file's own
    bool no_create;
};

static int64_t new_size(const struct resizing *resizing, int64_t size) {
    int64_t amount = resizing->amount;
    switch (resizing->operation) {
    case '+': return amount > INT64_MAX - size ? INT64_MAX : size + amount;
    case '-': return amount > size ? 0 : size - amount;
    case '<': return MIN(size, amount);
    case '>': return MAX(size, amount);
    case '/': return size - size % amount;
    case '%': return (int64_t)(((uint64_t)size + amount - 1) / amount * amount);
    default: return amount;
    }
}

static bool resize(const char *path, const struct resizing *resizing) {
    int flags = O_WRONLY | O_NONBLOCK | O_CLOEXEC | (resizing->no_create ? 0 : O_CREAT);
    AUTO_CLOSE int fd = open(path, flags, DEFFILEMODE);
    struct stat status;
    if (fd < 0 && resizing->no_create && errno == ENOENT) {
        return true;
    }
    if (fd < 0 || fstat(fd, &status) < 0) {
        error(0, errno, "cannot open %s for writing", quote_name(path));
        return false;
    }
    int64_t size = new_size(resizing, resizing->base < 0 ? status.st_size : resizing->base);
    if (ftruncate(fd, size) < 0) {
        error(0, errno, "failed to truncate %s at %jd bytes", quote_name(path), (intmax_t)size);
        return false;
    }
    return true;
}

static int truncate_main(int argc, char **argv) {
    static const struct option long_options[] = {
        {"no-create", no_argument, NULL, 'c'},
        {"reference", required_argument, NULL, 'r'},
        {"size", required_argument, NULL, 's'},
        {0},
    };
    struct resizing resizing = {.base = -1};
    struct stat reference;
    for (int option; (option = option_next(argc, argv, "cr:s:", long_options));) {
        switch (option) {
        case 'c': resizing.no_create = true; break;
        case 'r':
            if (stat(optarg, &reference) < 0) {
                error(EXIT_FAILURE, errno, "cannot stat %s", quote_name(optarg));
            }
            resizing.base = reference.st_size;
            break;
        case 's':
            resizing.operation = is_one_of(*optarg, "+-<>/%") ? *optarg++ : '=';
            resizing.amount =
                count_require_size(optarg, strchr("/%", resizing.operation) != NULL, "number");
            break;
        }
    }
    if (resizing.operation == (resizing.base < 0 ? '\0' : '=')) {
        utility_fail("you must specify either --size, or --reference with at most a relative size");
    }
    if (optind == argc) {
        utility_fail("missing file operand");
    }
    resizing.operation = resizing.operation ? resizing.operation : '+';
    bool ok = true;
    for (int i = optind; i < argc; i++) {
        ok &= resize(argv[i], &resizing);
    }
    return !ok;
}

UTILITY("truncate", truncate_main);

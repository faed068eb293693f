#include "base/cleanup.h"
#include "utilities/options.h"
#include "utilities/path.h"
#include "utilities/quote.h"
#include "utilities/utility.h"

#include <error.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { FEWEST_PLACES = 3, MOST_ATTEMPTS = 1000 };

struct options {
    bool is_folder;
    bool is_dry_run;
    bool quiet;
    bool in_folder;
    bool prefers_environment;
    const char *folder;
    const char *suffix;
};

static int create(const char *path, const struct options *options) {
    if (options->is_dry_run) {
        struct stat status;
        errno = lstat(path, &status) == 0 ? EEXIST : errno;
        return errno == ENOENT ? 0 : -1;
    }
    if (options->is_folder) {
        return mkdir(path, S_IRWXU);
    }
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd < 0 ? -1 : close(fd);
}

static bool create_unique(char *path, char *places, size_t count, const struct options *options) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    errno = EEXIST;
    for (int attempt = 0; attempt < MOST_ATTEMPTS && errno == EEXIST; attempt++) {
        for (size_t i = 0; i < count; i++) {
            places[i] = letters[arc4random_uniform(sizeof letters - 1)];
        }
        if (create(path, options) == 0) {
            return true;
        }
    }
    memset(places, 'X', count);
    return false;
}

static const char *choose_folder(const struct options *options) {
    const char *variable = getenv("TMPDIR");
    bool has_variable = variable && *variable;
    if (options->folder && *options->folder && !(options->prefers_environment && has_variable)) {
        return options->folder;
    }
    return has_variable ? variable : "/tmp";
}

static int make_from(const char *template, const struct options *options) {
    const char *last = strrchr(template, 'X');
    const char *tail = last ? last + 1 : template;
    size_t count = 0;
    while (tail - count > template && *(tail - count - 1) == 'X') {
        count++;
    }
    const char *suffix = options->suffix ? options->suffix : "";
    if (count < FEWEST_PLACES) {
        utility_fail("too few X's in template %s", quote_value(template));
    } else if (options->suffix && *tail) {
        utility_fail("with --suffix, template %s must end in X", quote_value(template));
    } else if (strchr(tail, '/') || strchr(suffix, '/') ||
               (options->prefers_environment && strchr(template, '/'))) {
        utility_fail("invalid template, %s, contains directory separator", quote_value(template));
    } else if (options->in_folder && *template == '/') {
        utility_fail("invalid template, %s; with --tmpdir, it may not be absolute",
                     quote_value(template));
    }
    AUTO_FREE char *name = path_with_suffix(template, suffix);
    AUTO_FREE char *path = path_join(options->in_folder ? choose_folder(options) : "", name);
    char *places = strchr(path, '\0') - strlen(suffix) - strlen(tail) - count;
    if (create_unique(path, places, count, options)) {
        puts(path);
        return EXIT_SUCCESS;
    }
    if (!options->quiet) {
        error(0, errno, "failed to create %s via template %s",
              options->is_folder ? "directory" : "file", quote_value(path));
    }
    return EXIT_FAILURE;
}

static int mktemp_main(int argc, char **argv) {
    static const struct option long_options[] = {
        {"directory", no_argument, NULL, 'd'},    {"dry-run", no_argument, NULL, 'u'},
        {"quiet", no_argument, NULL, 'q'},        {"suffix", required_argument, NULL, OPTION_LONG},
        {"tmpdir", optional_argument, NULL, 'p'}, {0},
    };
    struct options options = {0};
    for (int option; (option = option_next(argc, argv, "dp:qtu", long_options));) {
        switch (option) {
        case 'd': options.is_folder = true; break;
        case 'p':
            options.folder = optarg;
            options.in_folder = true;
            break;
        case 'q': options.quiet = true; break;
        case 't': options.in_folder = options.prefers_environment = true; break;
        case 'u': options.is_dry_run = true; break;
        case OPTION_LONG: options.suffix = optarg; break;
        }
    }
    if (argc - optind > 1) {
        utility_fail("too many templates");
    }
    options.in_folder |= optind == argc;
    return make_from(optind < argc ? argv[optind] : "tmp.XXXXXXXXXX", &options);
}

UTILITY("mktemp", mktemp_main);

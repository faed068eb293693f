// gzip, gunzip and zcat: which files they read, make and remove.
#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/formats/gzip_stream.h"
#include "utilities/options.h"
#include "utilities/utility.h"
#include "utilities/walk.h"

#include <error.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { STATUS_WARNING = 2, DEFAULT_LEVEL = 6 };

struct gzip {
    bool decompress, to_stdout, force, keep, no_name, quiet, verbose, recursive, test, list;
    int level;
    const char *suffix;
    int status;
    struct gzip_stream total;
    size_t listed;
};

static void fail(struct gzip *gzip, const char *name, const char *problem) {
    error(0, 0, "%s: %s", name, problem);
    gzip->status = EXIT_FAILURE;
}

static void warn(struct gzip *gzip, const char *name, const char *problem) {
    if (!gzip->quiet) {
        error(0, 0, "%s%s", name, problem);
    }
    gzip->status = gzip->status ? gzip->status : STATUS_WARNING;
}

// The size of the ending that marks a compressed file, or 0.
static size_t suffix_size(const struct gzip *gzip, const char *name) {
    const char *const suffixes[] = {gzip->suffix, ".gz", ".z", ".taz", ".tgz", "-gz", "-z", "_z"};
    const char *base = basename(name);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        size_t size = strlen(suffixes[i]);
        if (strlen(base) > size && strcasecmp(base + strlen(base) - size, suffixes[i]) == 0) {
            return size;
        }
    }
    return 0;
}

static void plain_name(const struct gzip *gzip, const char *name, char *result, size_t size) {
    size_t stem = strlen(name) - suffix_size(gzip, name);
    bool is_tar = strcasecmp(name + stem, ".tgz") == 0 || strcasecmp(name + stem, ".taz") == 0;
    snprintf(result, size, "%.*s%s", (int)stem, name, is_tar ? ".tar" : "");
}

static double percent_saved(const struct gzip_stream *stream) {
    double plain = (double)stream->plain_size;
    return plain == 0 ? 0
                      : 100 * (plain - (double)(stream->packed_size - stream->overhead)) / plain;
}

static void print_row(const struct gzip_stream *stream, const char *name) {
    printf("%19" PRIu64 " %19" PRIu64 " %5.1f%% %s\n", stream->packed_size, stream->plain_size,
           percent_saved(stream), name);
}

static void list(struct gzip *gzip, const struct gzip_stream *stream, const char *name) {
    char shown[PATH_MAX];
    plain_name(gzip, strcmp(name, "stdin") == 0 ? "stdout" : name, shown, sizeof shown);
    if (gzip->listed++ == 0 && !gzip->quiet) {
        printf("%19s %19s  ratio uncompressed_name\n", "compressed", "uncompressed");
    }
    print_row(stream, shown);
    gzip->total.packed_size += stream->packed_size;
    gzip->total.plain_size += stream->plain_size;
    gzip->total.overhead = stream->overhead;
}

// Closes the input. `made` is the name of the output, where that is a file.
static bool convert(struct gzip *gzip, struct input *input, int output, const char *made) {
    struct stat status;
    bool is_stdin = strcmp(input->name, "-") == 0;
    const char *name = is_stdin ? "stdin" : input->name;
    bool has_time = !gzip->no_name && fstat(input->fd, &status) == 0 && S_ISREG(status.st_mode);
    struct gzip_stream stream = {
        .input = input,
        .output = gzip->test ? -1 : output,
        .level = gzip->level,
        .name = is_stdin || gzip->no_name ? NULL : basename(name),
        .modified_at = has_time ? status.st_mtime : 0,
        .copies_other_data = gzip->force && !made && !gzip->test,
    };
    const char *problem = (gzip->decompress ? gzip_decompress : gzip_compress)(&stream);
    if (!input_close(input)) {
        gzip->status = EXIT_FAILURE;
        return false;
    }
    if (problem) {
        fail(gzip, name, problem);
        return false;
    }
    if (stream.has_trailing_garbage) {
        warn(gzip, name, ": decompression OK, trailing garbage ignored");
    }
    if (gzip->list) {
        list(gzip, &stream, name);
    } else if (gzip->verbose && gzip->test) {
        fprintf(stderr, "%s:\t OK\n", name);
    } else if (gzip->verbose) {
        fprintf(stderr, "%s:\t%5.1f%% -- %s %s\n", name, percent_saved(&stream),
                gzip->keep ? "created" : "replaced with", made ? made : "stdout");
    }
    return true;
}

// False for a file that is passed over.
static bool choose_target(struct gzip *gzip, const char *name, char *target, size_t size) {
    size_t suffix = suffix_size(gzip, name);
    bool says_nothing = gzip->quiet || (gzip->recursive && !gzip->verbose);
    if (gzip->decompress && suffix) {
        plain_name(gzip, name, target, size);
    } else if (!gzip->decompress && (!suffix || gzip->force)) {
        snprintf(target, size, "%s%s", name, gzip->suffix);
    } else if (says_nothing) {
        return false;
    } else if (gzip->decompress) {
        warn(gzip, name, ": unknown suffix -- ignored");
        return false;
    } else {
        error(0, 0, "%s already has %s suffix -- unchanged", name, name + strlen(name) - suffix);
        return false;
    }
    return true;
}

static int create_target(struct gzip *gzip, const char *target) {
    if (gzip->force) {
        unlink(target);
    }
    int fd = open(target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0 && errno == EEXIST) {
        warn(gzip, target, " already exists;\tnot overwritten");
    } else if (fd < 0) {
        fail(gzip, target, strerror(errno));
    }
    return fd;
}

// The original goes only once its replacement is whole.
static void replace(struct gzip *gzip, struct input *input, const struct stat *status) {
    const char *name = input->name;
    char target[2 * PATH_MAX];
    AUTO_CLOSE int output = -1;
    if (!S_ISREG(status->st_mode)) {
        warn(gzip, name, " is not a directory or a regular file - ignored");
    } else if (status->st_nlink > 1 && !gzip->force) {
        warn(gzip, name, " has other links -- file ignored");
    } else if (choose_target(gzip, name, target, sizeof target)) {
        output = create_target(gzip, target);
    }
    if (output < 0) {
        input_close(input);
    } else if (!convert(gzip, input, output, target)) {
        unlink(target);
    } else {
        fchmod(output, status->st_mode & ALLPERMS);
        futimens(output, (struct timespec[]){status->st_atim, status->st_mtim});
        if (close(fd_take(&output)) < 0) {
            fail(gzip, target, strerror(errno));
            unlink(target);
        } else if (!gzip->keep && unlink(name) < 0) {
            fail(gzip, name, strerror(errno));
        }
    }
}

static void treat_file(struct gzip *gzip, const char *name) {
    struct stat status;
    struct input input;
    bool replaces = !gzip->to_stdout && !gzip->test;
    if (replaces && !gzip->force && lstat(name, &status) == 0 && S_ISLNK(status.st_mode)) {
        fail(gzip, name, strerror(ELOOP));
    } else if (stat(name, &status) == 0 && S_ISDIR(status.st_mode)) {
        warn(gzip, name, " is a directory -- ignored");
    } else if (input_open(&input, name) < 0) {
        fail(gzip, name, strerror(errno));
    } else if (replaces) {
        replace(gzip, &input, &status);
    } else {
        convert(gzip, &input, STDOUT_FILENO, NULL);
    }
}

static bool visit(struct walk *walk, struct walk_entry *entry) {
    struct gzip *gzip = walk->context;
    if (entry->type != DT_DIR && !(gzip->test && !suffix_size(gzip, entry->path))) {
        treat_file(gzip, entry->path);
    }
    return true;
}

static void treat_stdin(struct gzip *gzip) {
    struct input input;
    if (!gzip->force && isatty(gzip->decompress ? STDIN_FILENO : STDOUT_FILENO)) {
        utility_fail("compressed data not %s a terminal. Use -f to force it.",
                     gzip->decompress ? "read from" : "written to");
    }
    input_open(&input, "-");
    convert(gzip, &input, STDOUT_FILENO, NULL);
}

static void treat(struct gzip *gzip, const char *name) {
    struct stat status;
    if (strcmp(name, "-") == 0) {
        treat_stdin(gzip);
    } else if (gzip->decompress && !suffix_size(gzip, name) && lstat(name, &status) < 0) {
        char completed[2 * PATH_MAX];
        snprintf(completed, sizeof completed, "%s%s", name, gzip->suffix);
        treat_file(gzip, completed);
    } else if (gzip->recursive) {
        struct walk walk = {.enter = visit, .context = gzip, .sorted = true};
        walk_tree(&walk, name);
        gzip->status = walk.failed ? EXIT_FAILURE : gzip->status;
    } else {
        treat_file(gzip, name);
    }
}

static void parse_options(struct gzip *gzip, int argc, char **argv) {
    static const struct option options[] = {
        {"stdout", no_argument, NULL, 'c'},     {"to-stdout", no_argument, NULL, 'c'},
        {"decompress", no_argument, NULL, 'd'}, {"uncompress", no_argument, NULL, 'd'},
        {"force", no_argument, NULL, 'f'},      {"keep", no_argument, NULL, 'k'},
        {"list", no_argument, NULL, 'l'},       {"no-name", no_argument, NULL, 'n'},
        {"quiet", no_argument, NULL, 'q'},      {"recursive", no_argument, NULL, 'r'},
        {"test", no_argument, NULL, 't'},       {"suffix", required_argument, NULL, 'S'},
        {"verbose", no_argument, NULL, 'v'},    {"fast", no_argument, NULL, '1'},
        {"best", no_argument, NULL, '9'},       {0},
    };
    for (int option; (option = option_next(argc, argv, "cdfklnqrtvS:123456789", options));) {
        switch (option) {
        case 'c': gzip->to_stdout = true; break;
        case 'd': gzip->decompress = true; break;
        case 'f': gzip->force = true; break;
        case 'k': gzip->keep = true; break;
        case 'l': gzip->list = gzip->test = gzip->decompress = true; break;
        case 'n': gzip->no_name = true; break;
        case 'q': gzip->quiet = true; break;
        case 'r': gzip->recursive = true; break;
        case 't': gzip->test = gzip->decompress = true; break;
        case 'v': gzip->verbose = true; break;
        case 'S': gzip->suffix = optarg; break;
        default: gzip->level = option - '0';
        }
    }
    if (!gzip->suffix[0] || strlen(gzip->suffix) > NAME_MAX) {
        utility_fail("invalid suffix '%s'", gzip->suffix);
    }
    if (gzip->list && gzip->verbose) {
        utility_fail("-v is not supported with -l");
    }
}

static int run(struct gzip gzip, int argc, char **argv) {
    gzip.level = DEFAULT_LEVEL;
    gzip.suffix = ".gz";
    program_invocation_name = "gzip";
    parse_options(&gzip, argc, argv);
    if (optind == argc) {
        treat_stdin(&gzip);
    }
    for (int i = optind; i < argc; i++) {
        treat(&gzip, argv[i]);
    }
    if (gzip.listed > 1 && !gzip.quiet) {
        print_row(&gzip.total, "(totals)");
    }
    return gzip.status;
}

static int gzip_main(int argc, char **argv) {
    return run((struct gzip){0}, argc, argv);
}

static int gunzip_main(int argc, char **argv) {
    return run((struct gzip){.decompress = true}, argc, argv);
}

static int zcat_main(int argc, char **argv) {
    return run((struct gzip){.decompress = true, .to_stdout = true}, argc, argv);
}

UTILITY("gzip", gzip_main);
UTILITY("gunzip", gunzip_main);
UTILITY("zcat", zcat_main);

#include "utilities/sed/sed.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "utilities/options.h"
#include "utilities/utility.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>

enum { USUAL_LINE_LENGTH = 70 };
enum { OPTION_FOLLOW = OPTION_LONG, OPTION_POSIX, OPTION_SANDBOX, OPTION_VERSION };

// One -e or -f, for the place of an error.
struct origin {
    size_t start;
    const char *file;
};

struct source {
    struct buffer text;
    struct origin *origins;
    size_t count;
};

static void add_text(struct source *source, const char *file, const char *text, size_t size) {
    if (source->count > 0) {
        buffer_append(&source->text, "\n", 1);
    }
    source->origins[source->count++] = (struct origin){buffer_size(&source->text), file};
    buffer_append(&source->text, text, size);
}

static void add_file(struct source *source, const char *name) {

    struct input input;
    if (input_open(&input, name) < 0) {
        utility_refuse(PANIC, "couldn't open file %s: %s", name, strerror(errno));
    }
    struct span text = span_without_mark(input_rest(&input));
    add_text(source, name, text.data, text.size);
    if (!input_close(&input)) {
        utility_exit(PANIC);
    }
}

static _Noreturn void refuse_script(const struct source *source, size_t offset,
                                    const char *message) {
    const struct origin *origin = source->origins;
    size_t expression = !origin->file;
    while (origin + 1 < source->origins + source->count && origin[1].start < offset) {
        expression += !(++origin)->file;
    }
    if (!origin->file) {
        utility_refuse(BAD_USAGE, "-e expression #%zu, char %zu: %s", expression,
                       offset - origin->start, message);
    }
    size_t size = offset > origin->start ? offset - 1 - origin->start : 0;
    size_t line = 1 + bytes_count(buffer_data(&source->text) + origin->start, size, '\n');
    utility_refuse(BAD_USAGE, "file %s line %zu: %s", origin->file, line, message);
}

static void read_options(struct settings *settings, struct source *source, int argc, char **argv) {
    static const struct option options[] = {
        {"binary", no_argument, NULL, 'b'},
        {"expression", required_argument, NULL, 'e'},
        {"file", required_argument, NULL, 'f'},
        {"follow-symlinks", no_argument, NULL, OPTION_FOLLOW},
        {"in-place", optional_argument, NULL, 'i'},
        {"line-length", required_argument, NULL, 'l'},
        {"null-data", no_argument, NULL, 'z'},
        {"posix", no_argument, NULL, OPTION_POSIX},
        {"quiet", no_argument, NULL, 'n'},
        {"regexp-extended", no_argument, NULL, 'E'},
        {"sandbox", no_argument, NULL, OPTION_SANDBOX},
        {"separate", no_argument, NULL, 's'},
        {"silent", no_argument, NULL, 'n'},
        {"unbuffered", no_argument, NULL, 'u'},
        {"version", no_argument, NULL, OPTION_VERSION},
        {"zero-terminated", no_argument, NULL, 'z'},
        {0},
    };
    for (int option; (option = option_next(argc, argv, "Ebe:f:i::l:nrsuz", options));) {
        const char *argument = optarg ? optarg : "";
        switch (option) {
        case 'E':
        case 'r': settings->dialect.is_extended = true; break;
        case 'b': break; // every file is binary here
        case 'e': add_text(source, NULL, argument, strlen(argument)); break;
        case 'f': add_file(source, argument); break;
        case 'i': settings->backup = argument; break;
        case 'l': settings->line_length = option_int(0, "line length"); break;
        case 'n': settings->is_quiet = true; break;
        case 's': settings->is_separate = true; break;
        case 'u': settings->is_unbuffered = true; break;
        case 'z': settings->terminator = '\0'; break;
        case OPTION_FOLLOW: settings->follows_links = true; break;
        case OPTION_POSIX: settings->dialect.is_posix = true; break;
        case OPTION_SANDBOX: settings->dialect.is_sandboxed = true; break;
        // Scripts tell GNU's -i from BSD's by this.
        case OPTION_VERSION:
            puts("sed (moonbox), compatible with GNU sed 4.9");
            utility_exit(EXIT_SUCCESS);
        }
    }
    settings->is_separate = settings->is_separate || settings->backup;
}

static void read_script(struct sed *sed, int argc, char **argv) {
    struct source source = {.origins = memory_zeroed((size_t)argc * sizeof *source.origins)};
    buffer_reserve(&source.text, 1);
    read_options(&sed->settings, &source, argc, argv);
    if (source.count == 0 && optind == argc) {
        utility_refuse(BAD_USAGE,
                       "usage: sed [OPTION]... {script | -e script | -f file} [file]...");
    }
    if (source.count == 0) {
        add_text(&source, NULL, argv[optind], strlen(argv[optind]));
        optind++;
    }
    struct span text = span_of_buffer(&source.text);
    if (text.size >= 2 && memcmp(text.data, "#n\n", text.size == 2 ? 2 : 3) == 0) {
        sed->settings.is_quiet = true;
    }
    struct error error;
    size_t offset;
    if (sed_parse(&sed->script, text.data, text.size, sed->settings.dialect, &error, &offset) < 0) {
        if (error.number == ENOENT) {
            utility_refuse(PANIC, "%s", error.what);
        }
        refuse_script(&source, offset, error.what);
    }
    buffer_free(&source.text);
    free(source.origins);
}

static int sed_main(int argc, char **argv) {
    struct sed *sed = memory_zeroed(sizeof *sed);
    sed->settings = (struct settings){
        .dialect.utf8 = utf8_is_enabled(), .terminator = '\n', .line_length = USUAL_LINE_LENGTH};
    read_script(sed, argc, argv);
    if (optind == argc && sed->settings.backup) {
        utility_refuse(PANIC, "no input files");
    }
    sed->operands = optind < argc ? argv + optind : (char *[]){"-", NULL};
    utility_exit(sed_run(sed));
}

UTILITY("sed", sed_main);

// getopt(1), which puts a script's options in order.
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/utility.h"

#include <sys/param.h>

enum { STATUS_USAGE = 2, STATUS_ENHANCED = 4, OPERAND = 1 };

struct request {
    const char *letters;
    struct buffer words; // struct option
    char *name;
    bool quotes, is_quiet, has_single_dashes;
};

static void add_words(struct request *request, char *list) {
    for (char *name; (name = strsep(&list, ", \t\n"));) {
        size_t size = strcspn(name, ":");
        int colons = (int)strspn(name + size, ":");
        name[size] = '\0';
        struct option word = {name, MIN(colons, optional_argument), NULL,
                              OPTION_LONG + (int)buffer_size(&request->words)};
        buffer_append(&request->words, &word, size > 0 ? sizeof word : 0);
    }
}

static void print_value(const struct request *request, const char *text) {
    output_text(request->quotes ? " '" : " ");
    for (; *text; text++) {
        output_byte(*text);
        output_text(request->quotes && *text == '\'' ? "\\''" : "");
    }
    output_text(request->quotes ? "'" : "");
}

static int reorder(struct request *request, int argc, char **argv) {
    buffer_append(&request->words, &(struct option){0}, sizeof(struct option));
    const struct option *words = (const void *)buffer_data(&request->words);
    bool failed = false;
    optind = 0;
    opterr = !request->is_quiet;
    for (int option, index; (option = (request->has_single_dashes ? getopt_long_only : getopt_long)(
                                 argc, argv, request->letters, words, &index)) != -1;) {
        bool has_value = option == OPERAND;
        if (option == '?' || option == ':') {
            failed = true;
        } else if (option >= OPTION_LONG) {
            printf(" --%s", words[index].name);
            has_value = words[index].has_arg;
        } else if (option != OPERAND) {
            printf(" -%c", option);
            has_value = strchrnul(request->letters, option)[1] == ':';
        }
        if (has_value) {
            print_value(request, optarg ? optarg : "");
        }
    }
    output_text(" --");
    while (optind < argc) {
        print_value(request, argv[optind++]);
    }
    output_byte('\n');
    return failed;
}

static int getopt_main(int argc, char **argv) {
    static const struct option words[] = {
        {"alternative", no_argument, NULL, 'a'}, {"longoptions", required_argument, NULL, 'l'},
        {"name", required_argument, NULL, 'n'},  {"options", required_argument, NULL, 'o'},
        {"quiet", no_argument, NULL, 'q'},       {"test", no_argument, NULL, 'T'},
        {"unquoted", no_argument, NULL, 'u'},    {0}};
    utility_set_trouble_status(STATUS_USAGE);
    // The old form starts with the letters, and quotes nothing.
    struct request request = {.name = argv[0], .quotes = argc > 1 && *argv[1] == '-'};
    for (int option; (option = option_next(argc, argv, "+al:n:o:qTu", words));) {
        switch (option) {
        case 'a': request.has_single_dashes = true; break;
        case 'l': add_words(&request, optarg); break;
        case 'n': request.name = optarg; break;
        case 'o': request.letters = optarg; break;
        case 'q': request.is_quiet = true; break;
        case 'T': utility_exit(STATUS_ENHANCED);
        default: request.quotes = false;
        }
    }
    if (!request.letters && optind == argc) {
        utility_fail("missing optstring argument");
    }
    request.letters = request.letters ? request.letters : argv[optind++];
    argv[optind - 1] = request.name;
    utility_exit(reorder(&request, argc - optind + 1, argv + optind - 1));
}

UTILITY("getopt", getopt_main);

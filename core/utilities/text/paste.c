#include "base/cleanup.h"
#include "base/escape.h"
#include "base/memory.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/utility.h"

struct paste {
    struct span separators; // a NUL stands for none
    char delimiter;
};

static struct span parse_separators(char *text) {
    struct span list = {text, 0};
    for (const char *at = text; *at; at++) {
        int byte = (unsigned char)*at;
        if (byte == '\\') {
            if (!*++at) {
                utility_fail("delimiter list ends with an unescaped backslash");
            }
            byte = *at == '0' ? 0 : escape_control(*at) >= 0 ? escape_control(*at) : *at;
        }
        list.data[list.size++] = (char)byte;
    }
    list.size += list.size == 0;
    return list;
}

static void separate(const struct paste *paste, size_t column) {
    char separator = paste->separators.data[column % paste->separators.size];
    if (separator) {
        output_byte(separator);
    }
}

static bool paste_serially(const struct paste *paste, char **names) {
    struct inputs files = {.names = names};
    while (inputs_next(&files)) {
        struct span line;
        for (size_t count = 0; input_bare_line(&files.current, paste->delimiter, &line); count++) {
            if (count > 0) {
                separate(paste, count - 1);
            }
            output_bytes(line.data, line.size);
        }
        output_byte(paste->delimiter);
    }
    return !files.failed;
}

struct column {
    struct input own;
    struct input *input; // the columns of standard input share one
};

static bool paste_row(const struct paste *paste, struct column *columns, size_t count) {
    size_t separated = 0;
    bool has_any = false;
    for (size_t i = 0; i < count; i++) {
        struct span line = {0};
        has_any |= input_bare_line(columns[i].input, paste->delimiter, &line);
        while (has_any && separated < i) {
            separate(paste, separated++);
        }
        output_bytes(line.data, line.size);
    }
    if (has_any) {
        output_byte(paste->delimiter);
    }
    return has_any;
}

static bool paste_in_parallel(const struct paste *paste, char **names, size_t most) {
    AUTO_FREE struct column *columns = memory_zeroed(most * sizeof *columns);
    struct input *standard = NULL;
    size_t count = 0;
    for (; names[count]; count++) {
        struct input *own = &columns[count].own;
        input_require(own, names[count]);
        bool is_standard = strcmp(names[count], "-") == 0;
        standard = is_standard && !standard ? own : standard;
        columns[count].input = is_standard ? standard : own;
    }
    while (paste_row(paste, columns, count)) {
    }
    bool is_whole = true;
    for (size_t i = 0; i < count; i++) {
        is_whole &= input_close(&columns[i].own);
    }
    return is_whole;
}

static int paste_main(int argc, char **argv) {
    static const struct option words[] = {{"delimiters", required_argument, NULL, 'd'},
                                          {"serial", no_argument, NULL, 's'},
                                          {"zero-terminated", no_argument, NULL, 'z'},
                                          {0}};
    struct paste paste = {{"\t", 1}, '\n'};
    bool is_serial = false;
    for (int option; (option = option_next(argc, argv, "d:sz", words));) {
        switch (option) {
        case 'd': paste.separators = parse_separators(optarg); break;
        case 's': is_serial = true; break;
        default: paste.delimiter = '\0';
        }
    }
    char **names = input_names(argv + optind);
    return is_serial ? !paste_serially(&paste, names)
                     : !paste_in_parallel(&paste, names, (size_t)argc);
}

UTILITY("paste", paste_main);

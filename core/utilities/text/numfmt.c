#include "base/ascii.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/quote.h"
#include "utilities/utility.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

enum { FROM = OPTION_LONG, TO, FIELD, HEADER, PADDING, SUFFIX };
enum { BAD_NUMBER = 2, LONGEST_NUMBER = 64 };
enum scale { NONE, SI, IEC, IEC_I, AUTO };

static const char PREFIXES[] = "KMGTPEZY";

struct numfmt {
    enum scale from, to;
    int64_t field;
    int64_t header_lines;
    int padding;
    char delimiter; // or NUL for runs of blanks
    const char *suffix;
};

// Sets `decimals` to the number of digits after the point, where there is no prefix.
static long double parse(const struct numfmt *numfmt, char *text, int *decimals) {
    char *end = text + (*text == '-');
    end += strspn(end, "0123456789");
    *decimals = *end == '.' ? (int)strspn(end + 1, "0123456789") : 0;
    end += *decimals + (*decimals > 0);
    if (end == text || !is_digit(end[-1])) {
        utility_refuse(BAD_NUMBER, "invalid number: %s", quote_value(text));
    }
    const char *prefix = *end && numfmt->from ? strchr(PREFIXES, *end) : NULL;
    bool has_i = prefix && end[1] == 'i' && numfmt->from >= IEC_I;
    const char *rest = end + (prefix != NULL) + has_i;
    if ((*rest && strcmp(rest, numfmt->suffix) != 0) || (numfmt->from == IEC_I && !has_i)) {
        utility_refuse(BAD_NUMBER, "invalid suffix in input %s", quote_value(text));
    }
    *end = '\0';
    *decimals = prefix ? 0 : *decimals;
    long double base = has_i || numfmt->from == IEC ? 1024 : 1000;
    return strtold(text, NULL) * powl(base, prefix ? prefix - PREFIXES + 1 : 0);
}

static long double round_outwards(long double value, int decimals) {
    long double step = powl(10, decimals);
    return copysignl(ceill(fabsl(value) * step - 1e-12L) / step, value);
}

static void format(const struct numfmt *numfmt, long double value, int decimals, char *text,
                   size_t size) {
    size_t power = 0;
    if (numfmt->to) {
        long double base = numfmt->to == SI ? 1000 : 1024;
        for (; power < strlen(PREFIXES) && round_outwards(fabsl(value), 0) >= base; power++) {
            value /= base;
        }
        value = round_outwards(value, fabsl(value) < 10);
        decimals = power > 0 && fabsl(value) < 10;
    } else {
        value = round_outwards(value, decimals);
    }
    snprintf(text, size, "%.*Lf%.*s%s", decimals, value, power > 0, PREFIXES + power - (power > 0),
             power > 0 && numfmt->to == IEC_I ? "i" : "");
}

// A field that has blanks before it keeps its width.
static void convert_field(const struct numfmt *numfmt, struct span field) {
    size_t blanks = 0;
    while (blanks < field.size && isblank((unsigned char)field.data[blanks])) {
        blanks++;
    }
    char text[2 * LONGEST_NUMBER] = "";
    if (field.size - blanks > LONGEST_NUMBER) {
        utility_refuse(BAD_NUMBER, "value too large to be converted");
    }
    memcpy(text, field.data + blanks, field.size - blanks);
    int decimals;
    long double value = parse(numfmt, text, &decimals);
    format(numfmt, value, decimals, text, sizeof text);
    bool keeps_width = !numfmt->delimiter && (blanks > 0 || numfmt->field > 1);
    int64_t width = numfmt->padding ? numfmt->padding : keeps_width ? (int64_t)field.size : 0;
    int64_t size = (int64_t)(strlen(text) + strlen(numfmt->suffix));
    output_repeated(' ', width - size);
    output_text(text);
    output_text(numfmt->suffix);
    output_repeated(' ', -width - size);
}

static size_t field_size(const struct numfmt *numfmt, struct span line) {
    size_t size = 0;
    while (!numfmt->delimiter && size < line.size && isblank((unsigned char)line.data[size])) {
        size++;
    }
    while (size < line.size && (numfmt->delimiter ? line.data[size] != numfmt->delimiter
                                                  : !isblank((unsigned char)line.data[size]))) {
        size++;
    }
    return size;
}

static void convert_line(const struct numfmt *numfmt, struct span line) {
    for (int64_t number = 1;; number++) {
        struct span field = {line.data, field_size(numfmt, line)};
        if (number == numfmt->field) {
            convert_field(numfmt, field);
        } else {
            output_bytes(field.data, field.size);
        }
        if (field.size == line.size) {
            break;
        }
        output_byte(numfmt->delimiter ? numfmt->delimiter : ' ');
        line = span_after(line, field.size + 1);
    }
    output_byte('\n');
}

static void read_options(struct numfmt *numfmt, int argc, char **argv) {
    static const char *const from_scales[] = {"none", "si", "iec", "iec-i", "auto", NULL};
    static const char *const to_scales[] = {"none", "si", "iec", "iec-i", NULL};
    static const struct option words[] = {
        {"delimiter", required_argument, NULL, 'd'},   {"field", required_argument, NULL, FIELD},
        {"from", required_argument, NULL, FROM},       {"header", optional_argument, NULL, HEADER},
        {"padding", required_argument, NULL, PADDING}, {"suffix", required_argument, NULL, SUFFIX},
        {"to", required_argument, NULL, TO},           {0}};
    for (int option; (option = option_next(argc, argv, "d:", words));) {
        switch (option) {
        case FIELD: numfmt->field = option_int(1, "field number"); break;
        case FROM: numfmt->from = option_choice(from_scales, EXIT_FAILURE); break;
        case HEADER:
            numfmt->header_lines = option_has_argument() ? option_int(1, "header value") : 1;
            break;
        case PADDING:
            numfmt->padding = *optarg == '-' ? -1 : 1;
            optarg += *optarg == '-';
            numfmt->padding *= option_int(1, "padding value");
            break;
        case SUFFIX: numfmt->suffix = optarg; break;
        case TO: numfmt->to = option_choice(to_scales, EXIT_FAILURE); break;
        default:
            if (strlen(optarg) != 1) {
                utility_fail("the delimiter must be a single character");
            }
            numfmt->delimiter = *optarg;
        }
    }
}

static int numfmt_main(int argc, char **argv) {
    struct numfmt numfmt = {.field = 1, .suffix = ""};
    read_options(&numfmt, argc, argv);
    for (int i = optind; i < argc; i++) {
        convert_line(&numfmt, span_of_text(argv[i]));
    }
    if (optind < argc) {
        return EXIT_SUCCESS;
    }
    struct input input;
    input_require(&input, "-");
    for (struct span line; input_bare_line(&input, '\n', &line);) {
        if (numfmt.header_lines-- > 0) {
            output_line(line, '\n');
        } else {
            convert_line(&numfmt, line);
        }
    }
    return !input_close(&input);
}

UTILITY("numfmt", numfmt_main);

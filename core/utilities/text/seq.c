#include "base/ascii.h"
#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/utility.h"

#include <math.h>
#include <sys/param.h>

enum { NO_PRECISION = 1 << 16, WIDEST_INTEGER = 24, BATCH_SIZE = 32 << 10 };

struct operand {
    long double value;
    int precision;   // the digits after its point
    int whole_width; // the characters before it
};

struct seq {
    struct operand first, step, last;
    const char *separator;
    const char *format;
    bool pads;
};

static struct operand parse_operand(const char *text) {
    char *end;
    struct operand operand = {.value = strtold(text, &end)};
    if (end == text || *end || isnan(operand.value)) {
        utility_fail("invalid floating point argument: '%s'", text);
    }
    text += strspn(text, " \t+");
    if (strpbrk(text, "xX") || isinf(operand.value)) {
        operand.precision = strpbrk(text, ".pP") ? NO_PRECISION : 0;
        return operand;
    }
    size_t whole = strcspn(text, ".eE");
    long decimals = text[whole] == '.' ? (long)strcspn(text + whole + 1, "eE") : 0;
    const char *mark = strpbrk(text, "eE");
    long exponent = mark ? strtol(mark + 1, NULL, 10) : 0;
    exponent = MAX(MIN(exponent, NO_PRECISION), -NO_PRECISION);
    operand.precision = (int)MIN(MAX(decimals - exponent, 0), NO_PRECISION);
    whole += whole == 0 || text[whole - 1] == '-';
    operand.whole_width = (int)((long)whole + MAX(exponent, 0));
    return operand;
}

// Checks that a user's format has one conversion of a floating point number, and makes it long.
static char *lengthen_format(const char *format) {
    const char *conversion = NULL;
    for (const char *at = format; (at = strchr(at, '%')); at++) {
        if (*++at == '%') {
            continue;
        }
        at += strspn(at, "-+#0 '");
        at += strspn(at, "0123456789");
        at += *at == '.' ? 1 + strspn(at + 1, "0123456789") : 0;
        at += *at == 'L';
        if (conversion || !is_one_of(*at, "aAeEfFgG")) {
            utility_fail("format '%s' needs one of %%e, %%f and %%g", format);
        }
        conversion = at;
    }
    if (!conversion) {
        utility_fail("format '%s' has no %% directive", format);
    }
    size_t size = strlen(format) + 2;
    char *lengthened = memory_zeroed(size);
    int before = (int)(conversion - format) - (conversion[-1] == 'L');
    snprintf(lengthened, size, "%.*sL%s", before, format, conversion);
    return lengthened;
}

static char *default_format(const struct seq *seq) {
    int precision = MAX(seq->first.precision, seq->step.precision);
    if (MAX(precision, seq->last.precision) == NO_PRECISION) {
        return memory_copy_text("%Lg");
    }
    int width = MAX(seq->first.whole_width, seq->last.whole_width) + precision + (precision > 0);
    char format[32];
    snprintf(format, sizeof format, "%%0%d.%dLf", seq->pads ? width : 1, precision);
    return memory_copy_text(format);
}

static char *format_number(const char *format, long double number) {
    char *text;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" // lengthen_format has checked it
    int size = asprintf(&text, format, number);
#pragma GCC diagnostic pop
    if (size < 0) {
        utility_fail("%s", strerror(errno));
    }
    return text;
}

static bool is_beyond(const struct seq *seq, long double number) {
    return seq->step.value > 0 ? number > seq->last.value : number < seq->last.value;
}

// Rounding may carry the last number just past the end. It counts if it is written as the end is.
static bool is_the_end(const struct seq *seq, const char *format, const char *text,
                       const char *previous) {
    const char *conversion = strchr(format, '%');
    while (conversion[1] == '%') {
        conversion = strchr(conversion + 2, '%');
    }
    size_t prefix = (size_t)(conversion - format);
    for (const char *at = format; at < conversion; at++) {
        prefix -= *at == '%' && *++at == '%';
    }
    return strtold(text + prefix, NULL) == seq->last.value && strcmp(text, previous) != 0;
}

static void count_in_floats(const struct seq *seq) {
    AUTO_FREE char *format = seq->format ? lengthen_format(seq->format) : default_format(seq);
    if (is_beyond(seq, seq->first.value)) {
        return;
    }
    char *previous = format_number(format, seq->first.value);
    output_text(previous);
    bool is_last = false;
    for (uint64_t turn = 1; !is_last; turn++) {
        long double number = seq->first.value + (long double)turn * seq->step.value;
        char *text = format_number(format, number);
        is_last = is_beyond(seq, number);
        if (!is_last || is_the_end(seq, format, text, previous)) {
            output_text(seq->separator);
            output_text(text);
        }
        free(previous);
        previous = text;
    }
    free(previous);
    output_byte('\n');
}

static bool is_small_natural(struct operand operand) {
    return operand.precision == 0 && !signbit(operand.value) && operand.value < 0x1p62L;
}

// Adds on the digits themselves, which mostly changes only the last.
static void count_in_integers(const struct seq *seq) {
    uint64_t number = (uint64_t)seq->first.value;
    uint64_t step = (uint64_t)seq->step.value;
    uint64_t last = (uint64_t)MIN(seq->last.value, (long double)INT64_MAX);
    char digits[2 * WIDEST_INTEGER] = {0};
    char *end = digits + WIDEST_INTEGER;
    snprintf(digits, sizeof digits, "%0*ju", WIDEST_INTEGER, (uintmax_t)number);
    char *start = digits + MIN(strspn(digits, "0"), WIDEST_INTEGER - 1);
    char batch[BATCH_SIZE + WIDEST_INTEGER];
    for (size_t size = 0;; size = size < BATCH_SIZE ? size : 0) {
        memcpy(batch + size, start, WIDEST_INTEGER);
        size += (size_t)(end - start);
        number += step;
        batch[size++] = number > last ? '\n' : *seq->separator;
        if (number > last || size >= BATCH_SIZE) {
            output_block((struct span){batch, size});
        }
        if (number > last) {
            return;
        }
        char *digit = end;
        for (uint64_t carry = step; carry > 0; carry /= 10) {
            carry += (uint64_t)(*--digit - '0');
            *digit = (char)('0' + carry % 10);
        }
        start = MIN(start, digit);
    }
}

static bool is_negative_number(const char *text) {
    return text && text[0] == '-' && (text[1] == '.' || is_digit(text[1]));
}

static int seq_main(int argc, char **argv) {
    static const struct option words[] = {{"equal-width", no_argument, NULL, 'w'},
                                          {"format", required_argument, NULL, 'f'},
                                          {"separator", required_argument, NULL, 's'},
                                          {0}};
    struct seq seq = {.first = {1, 0, 1}, .step = {1, 0, 1}, .separator = "\n"};
    for (int option; !is_negative_number(argv[MAX(optind, 1)]) &&
                     (option = option_next(argc, argv, "+f:s:w", words));) {
        seq.format = option == 'f' ? optarg : seq.format;
        seq.separator = option == 's' ? optarg : seq.separator;
        seq.pads |= option == 'w';
    }
    optind = MAX(optind, 1);
    option_expect_operands(argc, argv, 1, 3);
    if (seq.format && seq.pads) {
        utility_fail("a format cannot go with equal widths");
    }
    seq.first = argc - optind > 1 ? parse_operand(argv[optind]) : seq.first;
    seq.step = argc - optind > 2 ? parse_operand(argv[optind + 1]) : seq.step;
    seq.last = parse_operand(argv[argc - 1]);
    if (seq.step.value == 0) {
        utility_fail("invalid Zero increment value: '%s'", argv[optind + 1]);
    }
    if (!seq.format && !seq.pads && strlen(seq.separator) == 1 && is_small_natural(seq.first) &&
        is_small_natural(seq.step) && (is_small_natural(seq.last) || isinf(seq.last.value)) &&
        seq.first.value <= seq.last.value) {
        count_in_integers(&seq);
    } else {
        count_in_floats(&seq);
    }
    return EXIT_SUCCESS;
}

UTILITY("seq", seq_main);

#include "base/bytes.h"
#include "base/utf8.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/utility.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

enum measure { LINES, WORDS, CHARACTERS, BYTES, WIDEST, MEASURES };
enum { TAB_WIDTH = 8, WIDTH_FOR_STREAMS = 7, RUN = 64 };

struct counter {
    uint64_t counts[MEASURES];
    uint64_t column;
    bool in_word;
    bool utf8;
    const bool *wanted;
};

static bool separates_words(int32_t character) {
    return iswspace((wint_t)character) || character == 0xa0 || character == 0x2007 ||
           character == 0x202f || character == 0x2060;
}

static void count_character(struct counter *counter, int32_t character) {
    counter->counts[CHARACTERS]++;
    if (character == '\t') {
        counter->column += TAB_WIDTH - counter->column % TAB_WIDTH;
    } else if (character == '\n' || character == '\r' || character == '\f') {
        counter->column = 0;
    } else if (character >= ' ' && character <= '~') {
        counter->column++;
    } else if (counter->utf8 && iswprint((wint_t)character)) {
        int width = wcwidth(character);
        counter->column += MAX(width, 0);
    } else if (character != '\v') {
        return; // it neither starts a word nor ends one
    }
    bool in_word = character <= '~' ? character > ' ' : !separates_words(character);
    counter->counts[WORDS] += in_word && !counter->in_word;
    counter->in_word = in_word;
    counter->counts[WIDEST] = MAX(counter->counts[WIDEST], counter->column);
}

// Counts RUN bytes at once if all are visible ASCII or spaces. The loops become vector code.
static bool count_plain_run(struct counter *counter, const unsigned char *text) {
    unsigned char odd = 0;
    for (int i = 0; i < RUN; i++) {
        odd |= (unsigned char)((unsigned char)(text[i] - ' ') > '~' - ' ') &
               (unsigned char)((unsigned char)(text[i] - '\t') > '\r' - '\t');
    }
    if (odd) {
        return false;
    }
    unsigned char before[RUN] = {counter->in_word ? '~' : ' '};
    memcpy(before + 1, text, RUN - 1);
    unsigned char starts = 0;
    for (int i = 0; i < RUN; i++) {
        starts = (unsigned char)(starts + ((text[i] > ' ') & (before[i] <= ' ')));
    }
    counter->counts[WORDS] += starts;
    counter->counts[CHARACTERS] += RUN;
    counter->in_word = text[RUN - 1] > ' ';
    return true;
}

// Returns how many bytes it counted, which leaves out what may be the start of a character.
static size_t count_text(struct counter *counter, const char *text, size_t size, bool is_last) {
    size_t limit = is_last ? size : size - MIN(size, UTF8_LONGEST - 1);
    size_t at = 0;
    while (at < limit) {
        if (size - at >= RUN && !counter->wanted[WIDEST] &&
            count_plain_run(counter, (const unsigned char *)text + at)) {
            at += RUN;
            continue;
        }
        for (size_t end = MIN(at + RUN, limit); at < end;) {
            int32_t character = (unsigned char)text[at];
            at += counter->utf8 ? utf8_decode(text + at, size - at, &character) : 1;
            if (character != UTF8_INVALID) {
                count_character(counter, character);
            }
        }
    }
    return at;
}

static void count_input(struct counter *counter, struct input *input) {
    const bool *wanted = counter->wanted;
    bool decodes = wanted[WORDS] || wanted[CHARACTERS] || wanted[WIDEST];
    struct stat status;
    if (!decodes && !wanted[LINES] && fstat(input->fd, &status) == 0 && S_ISREG(status.st_mode)) {
        off_t left = status.st_size - lseek(input->fd, 0, SEEK_CUR);
        counter->counts[BYTES] = left > 0 && lseek(input->fd, left, SEEK_CUR) >= 0 ? left : 0;
    }
    AUTO_BUFFER struct buffer text = {0};
    for (struct span block; input_block(input, &block);) {
        counter->counts[BYTES] += block.size;
        counter->counts[LINES] += wanted[LINES] ? bytes_count(block.data, block.size, '\n') : 0;
        if (decodes) {
            buffer_append(&text, block.data, block.size);
            buffer_consume(&text,
                           count_text(counter, buffer_data(&text), buffer_size(&text), false));
        }
    }
    count_text(counter, buffer_data(&text), buffer_size(&text), true);
}

static int status_of(const char *name, struct stat *status) {
    return strcmp(name, "-") == 0 ? fstat(STDIN_FILENO, status) : stat(name, status);
}

static bool is_regular(const char *name) {
    struct stat status;
    return status_of(name, &status) == 0 && S_ISREG(status.st_mode);
}

// Enough for the sum of the sizes, where those are known.
static int column_width(char **names) {
    int least = 1;
    intmax_t total = 0;
    for (names = input_names(names); *names; names++) {
        struct stat status;
        if (status_of(*names, &status) == 0) {
            total += S_ISREG(status.st_mode) ? status.st_size : 0;
            least = S_ISREG(status.st_mode) ? least : WIDTH_FOR_STREAMS;
        }
    }
    int digits = snprintf(NULL, 0, "%jd", total);
    return MAX(digits, least);
}

static void show_counts(const struct counter *counter, int width, const char *name) {
    const char *gap = "";
    for (int measure = 0; measure < MEASURES; measure++) {
        if (counter->wanted[measure]) {
            output_text(gap);
            output_number(counter->counts[measure], width);
            gap = " ";
        }
    }
    printf("%s%s\n", name ? " " : "", name ? name : "");
}

static int wc_main(int argc, char **argv) {
    static const char letters[] = "lwmcL"; // in the order of the measures
    static const struct option words[] = {{"lines", no_argument, NULL, 'l'},
                                          {"words", no_argument, NULL, 'w'},
                                          {"chars", no_argument, NULL, 'm'},
                                          {"bytes", no_argument, NULL, 'c'},
                                          {"max-line-length", no_argument, NULL, 'L'},
                                          {"files0-from", required_argument, NULL, OPTION_LONG},
                                          {0}};
    const char *list = NULL;
    bool wanted[MEASURES] = {0};
    int chosen = 0;
    for (int option; (option = option_next(argc, argv, letters, words));) {
        if (option == OPTION_LONG) {
            list = optarg;
            continue;
        }
        bool *flag = &wanted[strchr(letters, option) - letters];
        chosen += !*flag;
        *flag = true;
    }
    if (chosen == 0) {
        wanted[LINES] = wanted[WORDS] = wanted[BYTES] = true;
    }
    option_expect_operands(argc, argv, 0, list ? 0 : argc);
    char **names = list ? input_require_list(list, '\0') : argv + optind;
    bool has_several = names[0] && names[1];
    int width =
        (chosen == 1 && !has_several) || (list && !is_regular(list)) ? 1 : column_width(names);
    struct counter total = {.wanted = wanted, .utf8 = utf8_is_enabled()};
    struct inputs files = {.names = names};
    while ((*names || !list) && inputs_next(&files)) {
        struct counter counter = {.wanted = wanted, .utf8 = total.utf8};
        count_input(&counter, &files.current);
        show_counts(&counter, width, *names ? files.current.name : NULL);
        for (int measure = 0; measure < WIDEST; measure++) {
            total.counts[measure] += counter.counts[measure];
        }
        total.counts[WIDEST] = MAX(total.counts[WIDEST], counter.counts[WIDEST]);
    }
    if (has_several) {
        show_counts(&total, width, "total");
    }
    return files.failed;
}

UTILITY("wc", wc_main);

#include "utilities/time/date_words.h"

#include "base/ascii.h"
#include "base/memory.h"
#include "utilities/time/moment.h"

#include <ctype.h>
#include <string.h>

enum { MOST_DIGITS = 18, LONGEST_WORD = 15 };

static const char *const MONTHS[] = {"january",  "february", "march",  "april",     "may",
                                     "june",     "july",     "august", "september", "october",
                                     "november", "december", NULL};
static const char *const WEEKDAYS[] = {"sunday",   "monday", "tuesday",  "wednesday",
                                       "thursday", "friday", "saturday", NULL};
static const char *const ORDINALS[] = {"last",   "this",  "first",    "",        "third",
                                       "fourth", "fifth", "sixth",    "seventh", "eighth",
                                       "ninth",  "tenth", "eleventh", "twelfth", NULL};

static const struct {
    const char *text;
    enum date_word_kind kind;
    int value;
} WORDS[] = {
    {"sept", WORD_MONTH, 9},      {"tues", WORD_WEEKDAY, 2},    {"wednes", WORD_WEEKDAY, 3},
    {"thur", WORD_WEEKDAY, 4},    {"thurs", WORD_WEEKDAY, 4},   {"am", WORD_MERIDIAN, 0},
    {"pm", WORD_MERIDIAN, 12},    {"t", WORD_MARK, 'T'},        {"next", WORD_ORDINAL, 1},
    {"ago", WORD_DIRECTION, -1},  {"hence", WORD_DIRECTION, 1}, {"yesterday", WORD_DAY_SHIFT, -1},
    {"today", WORD_DAY_SHIFT, 0}, {"now", WORD_DAY_SHIFT, 0},   {"tomorrow", WORD_DAY_SHIFT, 1},
    {"year", WORD_MONTHS, 12},    {"month", WORD_MONTHS, 1},    {"fortnight", WORD_DAYS, 14},
    {"week", WORD_DAYS, 7},       {"day", WORD_DAYS, 1},        {"hour", WORD_SECONDS, 3600},
    {"minute", WORD_SECONDS, 60}, {"min", WORD_SECONDS, 60},    {"second", WORD_SECONDS, 1},
    {"sec", WORD_SECONDS, 1},     {"z", WORD_ZONE, 0},          {"ut", WORD_ZONE, 0},
    {"utc", WORD_ZONE, 0},        {"gmt", WORD_ZONE, 0},        {"wet", WORD_ZONE, 0},
    {"west", WORD_ZONE, 60},      {"bst", WORD_ZONE, 60},       {"cet", WORD_ZONE, 60},
    {"cest", WORD_ZONE, 120},     {"eet", WORD_ZONE, 120},      {"eest", WORD_ZONE, 180},
    {"msk", WORD_ZONE, 180},      {"ist", WORD_ZONE, 330},      {"sgt", WORD_ZONE, 480},
    {"jst", WORD_ZONE, 540},      {"kst", WORD_ZONE, 540},      {"nzst", WORD_ZONE, 720},
    {"nzdt", WORD_ZONE, 780},     {"ast", WORD_ZONE, -240},     {"adt", WORD_ZONE, -180},
    {"est", WORD_ZONE, -300},     {"edt", WORD_ZONE, -240},     {"cst", WORD_ZONE, -360},
    {"cdt", WORD_ZONE, -300},     {"mst", WORD_ZONE, -420},     {"mdt", WORD_ZONE, -360},
    {"pst", WORD_ZONE, -480},     {"pdt", WORD_ZONE, -420},     {"akst", WORD_ZONE, -540},
    {"akdt", WORD_ZONE, -480},    {"hst", WORD_ZONE, -600},
};

static bool find_name(const char *text, const char *const *names, enum date_word_kind kind,
                      int first, struct date_word *word) {
    size_t compared = strlen(text) == 3 && kind != WORD_ORDINAL ? 3 : LONGEST_WORD;
    for (int i = 0; names[i]; i++) {
        if (strncmp(text, names[i], compared) == 0) {
            word->kind = kind;
            word->value = first + i;
            return true;
        }
    }
    return false;
}

static bool look_up(const char *text, struct date_word *word) {
    for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
        size_t size = strlen(WORDS[i].text);
        if (strncmp(text, WORDS[i].text, size) == 0 &&
            (!text[size] || (WORDS[i].kind >= WORD_MONTHS && strcmp(text + size, "s") == 0))) {
            word->kind = WORDS[i].kind;
            word->value = WORDS[i].value;
            return true;
        }
    }
    return find_name(text, MONTHS, WORD_MONTH, 1, word) ||
           find_name(text, WEEKDAYS, WORD_WEEKDAY, 0, word) ||
           find_name(text, ORDINALS, WORD_ORDINAL, -1, word);
}

static const char *read_word(const char *at, struct date_word *word) {
    char text[LONGEST_WORD + 1] = "";
    for (size_t size = 0; isalpha((unsigned char)*at) || *at == '.'; at++) {
        if (*at != '.' && size < LONGEST_WORD) {
            text[size++] = (char)tolower(*at);
        }
    }
    return look_up(text, word) ? at : NULL;
}

static const char *read_number(const char *at, struct date_word *word) {
    for (; is_digit(*at); at++) {
        if (++word->digits > MOST_DIGITS) {
            return NULL;
        }
        word->value = word->value * 10 + (word->is_negative ? '0' - *at : *at - '0');
    }
    if ((*at == '.' || *at == ',') && is_digit(at[1])) {
        word->nanoseconds = 0;
        for (long place = NANOSECONDS / 10; is_digit(*++at); place /= 10) {
            word->nanoseconds += (*at - '0') * place;
        }
    }
    return at;
}

// Skips blanks and comments in brackets.
static const char *skip_space(const char *at) {
    for (int depth = 0; *at && (depth > 0 || *at == '(' || isspace((unsigned char)*at)); at++) {
        depth += (*at == '(') - (*at == ')');
    }
    return at;
}

bool date_words_split(const char *text, struct date_word *words, size_t most) {
    for (struct date_word *word = words; text && word < words + most;) {
        text = skip_space(text);
        *word = (struct date_word){.nanoseconds = -1};
        if (!*text) {
            return true;
        }
        word->kind = WORD_NUMBER;
        if (*text == '+' || *text == '-') {
            word->kind = WORD_SIGNED;
            word->is_negative = *text == '-';
            text = skip_space(text + 1);
        }
        if (is_digit(*text)) {
            text = read_number(text, word++);
        } else if (word->kind == WORD_SIGNED) {
            continue; // a sign without a number only separates, as in 17-Jun-1992
        } else if (isalpha((unsigned char)*text)) {
            text = read_word(text, word++);
        } else {
            word->kind = WORD_MARK;
            word++->value = (unsigned char)*text++;
        }
    }
    return false;
}

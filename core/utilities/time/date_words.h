// Splits a written date into numbers, words and marks.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum date_word_kind {
    WORD_END,
    WORD_NUMBER,
    WORD_SIGNED,    // a number with + or -
    WORD_MARK,      // value: the character
    WORD_MONTH,     // 1 to 12
    WORD_WEEKDAY,   // Sunday is 0
    WORD_MERIDIAN,  // hours to add
    WORD_ZONE,      // minutes east
    WORD_ORDINAL,   // last, this, next, third...
    WORD_DIRECTION, // ago, hence
    WORD_DAY_SHIFT, // yesterday, now...
    WORD_MONTHS,    // the three units; value: how many of them
    WORD_DAYS,
    WORD_SECONDS,
};

struct date_word {
    enum date_word_kind kind;
    int64_t value;
    int digits;
    bool is_negative; // also for -0
    long nanoseconds; // or -1 without a fraction
};

// Fills `words` up to a WORD_END. False for an unknown word, a huge number, or too many words.
bool date_words_split(const char *text, struct date_word *words, size_t most);

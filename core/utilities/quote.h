// Names as GNU's tools show them, above all in messages.
#pragma once

enum quote_style {
    QUOTE_LITERAL,
    QUOTE_SHELL,        // a name, 'a name', 'a'$'\n''name'
    QUOTE_SHELL_ALWAYS, // the same, never bare
    QUOTE_C,            // "a\nname"
    QUOTE_ESCAPE,       // a\ name
    QUOTE_LOCALE,       // curved quotes in UTF-8, and otherwise straight ones
    QUOTE_HIDE,         // a?name
};

// Results hold for the next three calls. All keep errno.
const char *quote_as(enum quote_style style, const char *text);

// For a name within a sentence: cannot open 'name'.
const char *quote_name(const char *name);

// For a name before a colon, which is bare where it can be.
const char *quote_if_needed(const char *name);

// For the value of an option, and the like.
const char *quote_value(const char *text);

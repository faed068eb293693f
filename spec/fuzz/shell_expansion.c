// Evaluates a text as arithmetic and expands it as a word. Nothing in it may start a command.
//
// libraries: utility_objects
#include "base/memory.h"
#include "shell/arithmetic/arithmetic.h"
#include "shell/expansion/expansion.h"

// A prompt could make a substitution out of other characters, and a range millions of words.
static bool is_harmless(const char *text) {
    static const char *const BARRED[] = {"`", "<(", ">(", "$'", "@P", "@E", "@A", "..", "BASH"};
    for (size_t i = 0; i < COUNT_OF(BARRED); i++) {
        if (strstr(text, BARRED[i])) {
            return false;
        }
    }
    return !strchr(text, '$') || !strchr(text, '(');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { LONGEST = 64 };
    struct shell sh;
    shell_open(&sh, "bash", (char *[]){"s=a b é", "n=7", "r=r+1", NULL});
    const char *text = pool_copy(&sh.scratch, (const char *)data, size < LONGEST ? size : LONGEST);
    if (is_harmless(text)) {
        sh.options[OPTION_NOGLOB] = true;
        shell_set_arguments(&sh, (const char *[]){"x y", ""}, 2);
        variable_set(&sh, "a[3]", "5");
        int64_t number;
        arith_evaluate_text(&sh, text, &number);
        sh.unwind = UNWIND_NONE;
        struct word word = word_of_text(&sh.scratch, text);
        expand_words(&sh, &word);
    }
    shell_close(&sh);
    return 0;
}

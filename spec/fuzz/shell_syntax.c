// Parses a script, compiles its words and prints it, and runs none of it.
//
// libraries: utility_objects
#include "shell/expansion/expansion.h"
#include "shell/syntax/parser.h"

static void compile_words(struct shell *sh, struct word *word) {
    for (; word; word = word->next) {
        word_compile(sh, word, WORD_PLAIN);
        if (word->is_assignment) {
            assignment_of_word(sh, word);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct shell sh;
    shell_open(&sh, "bash", (char *[]){NULL});
    sh.options[OPTION_EXTGLOB] = size % 2;
    sh.options[OPTION_EXPAND_ALIASES] = true;
    symbol_intern(&sh, "a", 1)->alias = strdup("b 2");
    symbol_intern(&sh, "b", 1)->alias = strdup("{ a \"\n ");
    const char *text = pool_copy(&sh.scratch, (const char *)data, size);
    struct parser parser;
    parser_open(&parser, &sh, text, strlen(text), 1);
    parser.quiet = true;
    for (bool more = true; more;) {
        struct syntax_tree *tree = syntax_tree_new();
        struct node *command;
        more = parser_next_command(&parser, tree, &command);
        if (more && command) {
            struct str printed = scratch_str(&sh);
            syntax_print(&printed, command);
            compile_words(&sh, command->words);
            compile_words(&sh, command->kind == NODE_SIMPLE ? command->assignments : NULL);
        }
        more |= parser_resume(&parser);
        syntax_tree_release(tree);
    }
    parser_close(&parser);
    for (int context = WORD_PLAIN; context <= WORD_ARITHMETIC; context++) {
        parts_compile(&sh, &sh.scratch, text, (enum word_context)context);
    }
    shell_close(&sh);
    return 0;
}

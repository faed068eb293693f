#include "utilities/awk/program.h"

#include "base/memory.h"
#include "regex/regex.h"

#include <string.h>

struct possession {
    void *thing;
    void (*release)(void *thing);
};

static void *keep(struct program *program, void *thing, void (*release)(void *)) {
    struct possession possession = {thing, release};
    buffer_append(&program->possessions, &possession, sizeof possession);
    return thing;
}

static void release_string(void *string) {
    string_release(string);
}

static void release_regex(void *regex) {
    regex_free(regex);
}

void *awk_program_allocate(struct program *program, size_t size) {
    return keep(program, memory_zeroed(size), free);
}

struct string *awk_program_keep_string(struct program *program, struct string *string) {
    return keep(program, string, release_string);
}

struct regex *awk_program_keep_regex(struct program *program, struct regex *regex) {
    return keep(program, regex, release_regex);
}

void awk_program_init(struct program *program, bool utf8) {
    *program =
        (struct program){.globals = awk_array_new(), .functions = awk_array_new(), .utf8 = utf8};
}

void awk_program_free(struct program *program) {
    const struct possession *possessions = (void *)buffer_data(&program->possessions);
    for (size_t i = 0; i < buffer_size(&program->possessions) / sizeof *possessions; i++) {
        possessions[i].release(possessions[i].thing);
    }
    buffer_free(&program->possessions);
    awk_array_release(program->globals);
    awk_array_release(program->functions);
}

#define VARIABLE_NAME(name) #name,

void awk_program_bind(struct program *program, struct node *node) {
    static const char *const names[] = {AWK_VARIABLES(VARIABLE_NAME)};
    node->kind = NODE_GLOBAL;
    for (int i = 0; i < VARIABLE_COUNT; i++) {
        if (strcmp(node->string->data, names[i]) != 0) {
            continue;
        }
        program->uses_terminator |= i == VARIABLE_RT;
        if (i < WATCHED_COUNT) {
            node->kind = NODE_SPECIAL;
            node->variable = i;
        } else {
            node->global = &program->variables[i];
        }
        return;
    }
    struct key key = awk_key(node->string->data, node->string->size);
    struct value *known = awk_array_at(program->globals, &key);
    if (known->type == VALUE_UNSET) {
        *known = (struct value){VALUE_HANDLE,
                                .handle = awk_program_allocate(program, sizeof(struct value))};
    }
    node->global = known->handle;
}

struct function *awk_program_function(const struct program *program, const char *name,
                                      size_t size) {
    struct key key = awk_key(name, size);
    const struct value *known = awk_array_find(program->functions, &key);
    return known ? known->handle : NULL;
}

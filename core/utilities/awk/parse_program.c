#include "utilities/awk/parser.h"

#include <string.h>

enum { MOST_PARAMETERS = 255 };

static void parse_parameters(struct parser *parser, struct function *function) {
    struct parameter parameters[MOST_PARAMETERS];
    size_t count = 0;
    awk_parser_expect(parser, '(');
    while (!awk_parser_accept(parser, ')')) {
        if (count > 0) {
            awk_parser_expect(parser, ',');
            awk_parser_skip_newlines(parser);
        }
        if (count == MOST_PARAMETERS) {
            awk_parser_fail(parser, "a function can have %d parameters at most", MOST_PARAMETERS);
        }
        parameters[count++] = (struct parameter){.name = awk_parser_take_name(parser)};
    }
    size_t size = count * sizeof *parameters;
    function->parameters = memcpy(awk_program_allocate(parser->program, size), parameters, size);
    function->parameter_count = count;
}

static void parse_function(struct parser *parser) {
    struct function *function = awk_parser_take_function(parser);
    if (function->body) {
        awk_parser_fail(parser, "function `%s' is defined twice", function->name->data);
    }
    parse_parameters(parser, function);
    awk_parser_skip_newlines(parser);
    parser->function = function;
    function->body = awk_parse_block(parser);
    parser->function = NULL;
}

static struct node *parse_rule(struct parser *parser) {
    if (parser->lexer.token == '{' || parser->section != SECTION_MAIN) {
        return awk_parse_block(parser);
    }
    struct node *pattern = awk_parse_expression(parser);
    if (awk_parser_accept(parser, ',')) {
        awk_parser_skip_newlines(parser);
        pattern = awk_parser_node(parser, NODE_RANGE, pattern, awk_parse_expression(parser));
    }
    struct node *rule = awk_parser_node(parser, NODE_IF, pattern, NULL);
    int token = parser->lexer.token;
    bool has_action = token != '\n' && token != ';' && token != TOKEN_END;
    rule->second =
        has_action ? awk_parse_block(parser) : awk_parser_node(parser, NODE_PRINT, NULL, NULL);
    return rule;
}

static enum section take_section(struct parser *parser) {
    return awk_parser_accept(parser, TOKEN_BEGIN_RULE)       ? SECTION_BEGIN
           : awk_parser_accept(parser, TOKEN_BEGINFILE_RULE) ? SECTION_BEGINFILE
           : awk_parser_accept(parser, TOKEN_ENDFILE_RULE)   ? SECTION_ENDFILE
           : awk_parser_accept(parser, TOKEN_END_RULE)       ? SECTION_END
                                                             : SECTION_MAIN;
}

static void parse_items(struct parser *parser) {
    struct node **links[SECTION_COUNT];
    for (int i = 0; i < SECTION_COUNT; i++) {
        links[i] = &parser->program->sections[i];
    }
    while (parser->lexer.token != TOKEN_END) {
        parser->section = SECTION_MAIN;
        if (awk_parser_accept(parser, TOKEN_FUNCTION)) {
            parse_function(parser);
        } else if (!awk_parser_accept(parser, '\n') && !awk_parser_accept(parser, ';')) {
            parser->section = take_section(parser);
            struct node *rule = parse_rule(parser);
            *links[parser->section] = rule;
            links[parser->section] = &rule->next;
        }
    }
}

// A parameter that is passed on for an array is an array too. Returns whether that found more.
static bool spread_arrays(const struct call_site *site) {
    const struct function *callee = site->call->function;
    const struct node *argument = site->call->first;
    bool has_spread = false;
    for (size_t i = 0; argument && i < callee->parameter_count; i++, argument = argument->next) {
        if (callee->parameters[i].is_array && argument->kind == NODE_LOCAL) {
            has_spread |= !site->caller->parameters[argument->local].is_array;
            site->caller->parameters[argument->local].is_array = true;
        }
    }
    return has_spread;
}

static void link_calls(struct parser *parser) {
    for (bool has_spread = true; has_spread;) {
        has_spread = false;
        for (const struct call_site *site = parser->calls; site; site = site->next) {
            has_spread |= spread_arrays(site);
        }
    }
    const struct array *functions = parser->program->functions;
    for (size_t i = 0; i < functions->used; i++) {
        const struct string *name = functions->entries[i].name;
        struct key key = awk_key(name->data, name->size);
        if (awk_array_find(parser->program->globals, &key)) {
            awk_parser_fail(parser,
                            "function `%s' is used as a variable, or has a space before its `('",
                            name->data);
        }
    }
}

int awk_parse(struct program *program, const char *source, size_t size, bool utf8,
              struct error *error) {
    awk_program_init(program, utf8);
    struct parser parser = {
        .lexer = {.at = source, .end = source + size, .line = 1},
        .program = program,
        .error = error,
    };
    if (setjmp(parser.failure)) {
        return -1;
    }
    awk_lexer_advance(&parser.lexer);
    parse_items(&parser);
    link_calls(&parser);
    return 0;
}

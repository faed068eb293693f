// Turns commands back into text, laid out as bash does.
#include "shell/syntax/tree.h"

struct printer {
    struct str *out;
    int indent;
    bool in_function;         // where each command of a list gets a line
    struct strings documents; // bodies that wait for the end of the line
    bool after_document;
};

static void print_node(struct printer *p, const struct node *node);

static void put(struct printer *p, const char *text) {
    str_add_text(p->out, text);
    p->after_document = false;
}

static void put_documents(struct printer *p) {
    if (p->documents.count == 0) {
        return;
    }
    put(p, "\n");
    for (size_t i = 0; i < p->documents.count; i++) {
        put(p, p->documents.items[i]);
    }
    p->documents.count = 0;
    p->after_document = true;
}

static void new_line(struct printer *p, const char *text) {
    put_documents(p);
    put(p, "\n");
    str_add_repeated(p->out, ' ', p->indent);
    put(p, text);
}

static void end_command(struct printer *p) {
    put_documents(p);
    if (!p->after_document && p->out->data[p->out->size - 1] != '&') {
        put(p, ";");
    }
}

static void print_words(struct printer *p, const struct word *word, const char *separator) {
    for (; word; word = word->next) {
        put(p, word->text);
        put(p, word->next ? separator : "");
    }
}

static void print_redirect(struct printer *p, const struct redirect *redirect) {
    static const char *const SIGNS[] = {"< ", "<> ", "<&",  "<<", "<<-", "<<< ",
                                        "> ", ">| ", ">> ", ">&", "&> ", "&>> "};
    bool copies =
        (redirect->kind == REDIRECT_COPY_INPUT || redirect->kind == REDIRECT_COPY_OUTPUT) &&
        is_one_of(*redirect->target->text, "0123456789-");
    if (redirect->variable) {
        str_format(p->out, "{%s}", redirect->variable);
    } else if (copies || redirect->fd != redirect_default_fd(redirect->kind)) {
        str_format(p->out, "%d", redirect->fd);
    }
    put(p, SIGNS[redirect->kind]);
    if (!redirect->delimiter) {
        put(p, redirect->target->text);
        return;
    }
    str_format(p->out, redirect->literal ? "'%s'" : "%s", redirect->delimiter);
    strings_add(&p->documents, redirect->body.text);
    strings_add(&p->documents, redirect->delimiter);
    strings_add(&p->documents, "\n");
}

static void print_redirects(struct printer *p, const struct redirect *redirect, bool after_word) {
    for (; redirect; redirect = redirect->next, after_word = true) {
        put(p, after_word ? " " : "");
        print_redirect(p, redirect);
    }
}

static void print_condition(struct printer *p, const struct condition *condition) {
    switch (condition->kind) {
    case CONDITION_ANY:
    case CONDITION_ALL:
        for (const struct condition *term = condition->inner; term; term = term->next) {
            print_condition(p, term);
            put(p, !term->next ? "" : condition->kind == CONDITION_ANY ? " || " : " && ");
        }
        break;
    case CONDITION_NOT:
        put(p, "! ");
        print_condition(p, condition->inner);
        break;
    case CONDITION_GROUP:
        put(p, "( ");
        print_condition(p, condition->inner);
        put(p, " )");
        break;
    case CONDITION_UNARY:
        str_format(p->out, "%s %s", condition->operation, condition->left->text);
        break;
    case CONDITION_BINARY:
        str_format(p->out, "%s %s %s", condition->left->text, condition->operation,
                   condition->right->text);
        break;
    }
}

static void print_indented(struct printer *p, const struct node *body) {
    p->indent += 4;
    new_line(p, "");
    if (body) {
        print_node(p, body);
    }
    p->indent -= 4;
}

static void print_block(struct printer *p, const struct node *body, const char *closing) {
    print_indented(p, body);
    end_command(p);
    new_line(p, closing);
}

// Each `elif` becomes an `if` inside an `else`.
static void print_if(struct printer *p, const struct clause *clause) {
    int nested = 0;
    for (;; clause = clause->next, nested++) {
        put(p, "if ");
        print_node(p, clause->test);
        end_command(p);
        put(p, " then");
        print_block(p, clause->body, clause->next ? "else" : "fi");
        if (!clause->next || !clause->next->test) {
            break;
        }
        p->indent += 4;
        new_line(p, "");
    }
    if (clause->next) {
        print_block(p, clause->next->body, "fi");
    }
    while (nested-- > 0) {
        p->indent -= 4;
        put(p, ";");
        new_line(p, "fi");
    }
}

static void print_header(struct printer *p, const struct node *node) {
    const struct expression *parts = node->expressions;
    if (node->kind == NODE_CASE) {
        str_format(p->out, "case %s in ", node->words->text);
    } else if (node->kind == NODE_ARITHMETIC_FOR) {
        str_format(p->out, "for ((%s; %s; %s))", parts[FOR_START].text, parts[FOR_TEST].text,
                   parts[FOR_STEP].text);
    } else {
        str_format(p->out, "%s %s in ", node->kind == NODE_FOR ? "for" : "select", node->name);
        print_words(p, node->words, " ");
    }
}

static void print_case(struct printer *p, const struct node *node) {
    static const char *const ENDINGS[] = {";;", ";&", ";;&"};
    print_header(p, node);
    p->indent += 4;
    for (const struct clause *clause = node->clauses; clause; clause = clause->next) {
        new_line(p, "");
        print_words(p, clause->patterns, " | ");
        put(p, ")");
        if (clause->body) {
            print_indented(p, clause->body);
        } else {
            put(p, "\n");
        }
        new_line(p, ENDINGS[clause->ending]);
    }
    p->indent -= 4;
    new_line(p, "esac");
}

static void print_loop(struct printer *p, const struct node *node) {
    if (node->kind == NODE_WHILE || node->kind == NODE_UNTIL) {
        put(p, node->kind == NODE_WHILE ? "while " : "until ");
        print_node(p, node->test);
        end_command(p);
        put(p, " do");
    } else {
        print_header(p, node);
        put(p, node->kind == NODE_ARITHMETIC_FOR ? "" : ";");
        new_line(p, "do");
    }
    print_block(p, node->body, "done");
}

static void print_sequence(struct printer *p, const struct node *node) {
    for (const struct node *item = node->body; item; item = item->next) {
        print_node(p, item);
        if (!item->next) {
            break;
        }
        if (node->kind != NODE_LIST) {
            put(p, node->kind == NODE_PIPELINE ? " |" : item->next->after_or ? " ||" : " &&");
            put_documents(p);
        } else {
            end_command(p);
        }
        if (node->kind == NODE_LIST && p->in_function && item->kind != NODE_BACKGROUND) {
            new_line(p, "");
        } else {
            put(p, " ");
        }
    }
}

static void print_group(struct printer *p, const struct node *body) {
    put(p, "{ ");
    if (p->in_function) {
        print_indented(p, body);
        new_line(p, "}");
    } else {
        print_node(p, body);
        end_command(p);
        put(p, " }");
    }
}

static void print_function(struct printer *p, const char *name, const struct node *body) {
    bool was_in_function = p->in_function;
    p->in_function = true;
    str_format(p->out, "%s%s() ", name, *name ? " " : "");
    new_line(p, "");
    if (body->kind == NODE_GROUP) {
        print_node(p, body);
    } else {
        print_group(p, body);
    }
    p->in_function = was_in_function;
}

static void print_wrapped(struct printer *p, const char *before, const struct node *body,
                          const char *after) {
    put(p, before);
    print_node(p, body);
    put(p, after);
}

static void print_node(struct printer *p, const struct node *node) {
    switch (node->kind) {
    case NODE_SIMPLE:
        print_words(p, node->assignments, " ");
        put(p, node->assignments && node->words ? " " : "");
        print_words(p, node->words, " ");
        break;
    case NODE_LIST:
    case NODE_AND_OR:
    case NODE_PIPELINE: print_sequence(p, node); break;
    case NODE_BACKGROUND: print_wrapped(p, "", node->body, " &"); break;
    case NODE_NOT: print_wrapped(p, "! ", node->body, ""); break;
    case NODE_TIME: print_wrapped(p, node->portable ? "time -p " : "time ", node->body, ""); break;
    case NODE_COPROCESS:
        put(p, "coproc ");
        if (node->body->kind != NODE_SIMPLE) {
            str_format(p->out, "%s ", node->name);
        }
        print_node(p, node->body);
        break;
    case NODE_FUNCTION:
        put(p, "function ");
        print_function(p, node->name, node->body);
        break;
    case NODE_GROUP: print_group(p, node->body); break;
    case NODE_SUBSHELL:
        print_wrapped(p, "( ", node->body, "");
        put_documents(p);
        put(p, " )");
        break;
    case NODE_IF: print_if(p, node->clauses); break;
    case NODE_CASE: print_case(p, node); break;
    case NODE_ARITHMETIC:
        put(p, "((");
        put(p, node->expressions->text);
        put(p, "))");
        break;
    case NODE_CONDITION:
        put(p, "[[ ");
        print_condition(p, node->condition);
        put(p, " ]]");
        break;
    default: print_loop(p, node); break;
    }
    print_redirects(p, node->redirects,
                    node->kind != NODE_SIMPLE || node->words || node->assignments);
}

static void print_whole(struct str *out, const char *function_name, const struct node *node) {
    struct pool pool = {0};
    struct printer p = {.out = out, .documents = {.pool = &pool}};
    if (function_name) {
        print_function(&p, function_name, node);
    } else {
        print_node(&p, node);
    }
    put_documents(&p);
    pool_free(&pool);
}

void syntax_print(struct str *out, const struct node *node) {
    print_whole(out, NULL, node);
}

void syntax_print_header(struct str *out, const struct node *node) {
    if (node->kind == NODE_CASE || (node->kind >= NODE_FOR && node->kind <= NODE_ARITHMETIC_FOR)) {
        print_header(&(struct printer){.out = out}, node);
    } else {
        syntax_print(out, node);
    }
}

void syntax_print_function(struct str *out, const char *name, const struct node *body) {
    print_whole(out, name, body);
}

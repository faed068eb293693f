// The bodies of here-documents, which start after the next newline.
#include "shell/syntax/parser.h"

static const char *remove_quotes(struct pool *pool, const char *text) {
    struct str plain = {.pool = pool};
    for (char quote = 0; *text; text++) {
        if (*text == '\\' && text[1] &&
            (!quote || (quote == '"' && is_one_of(text[1], "\"\\$`")))) {
            str_add_char(&plain, *++text);
        } else if (*text == quote) {
            quote = 0;
        } else if (!quote && is_one_of(*text, "'\"")) {
            quote = *text;
        } else if (quote || *text != '$' || !is_one_of(text[1], "'\"")) {
            str_add_char(&plain, *text);
        }
    }
    return str_text(&plain);
}

void here_document_expect(struct parser *p, struct redirect *redirect) {
    redirect->literal = strpbrk(redirect->target->text, "'\"\\") != NULL;
    redirect->delimiter = remove_quotes(p->pool, redirect->target->text);
    redirect->body = word_of_text(p->pool, "");
    redirect->next_pending = p->pending_documents;
    p->pending_documents = redirect;
}

// Adds a line without its newline.
static void read_line(struct parser *p, const struct redirect *redirect, struct str *body) {
    while (redirect->kind == REDIRECT_HERE_DOCUMENT_TRIMMED && source_byte(p, 0) == '\t') {
        p->at++;
    }
    for (int c; (c = source_byte(p, 0)) != END_OF_INPUT;) {
        p->at++;
        if (c == '\n') {
            return;
        }
        int escaped = c == '\\' && !redirect->literal ? source_byte(p, 0) : END_OF_INPUT;
        p->at += escaped != END_OF_INPUT;
        if (escaped != '\n') {
            str_add_char(body, c);
            if (escaped != END_OF_INPUT) {
                str_add_char(body, escaped);
            }
        }
    }
}

static void warn_of_end(struct parser *p, int first_line, const char *delimiter) {
    if (!p->quiet && !p->failed) {
        p->shell->line = source_line(p);
        shell_error(p->shell,
                    "warning: here-document at line %d delimited by end-of-file (wanted `%s')",
                    first_line, delimiter);
    }
}

static void read_body(struct parser *p, struct redirect *redirect) {
    struct str body = {.pool = p->pool};
    size_t length = strlen(redirect->delimiter);
    int first_line = source_line(p) - 1;
    for (;;) {
        if (source_byte(p, 0) == END_OF_INPUT) {
            warn_of_end(p, first_line, redirect->delimiter);
            break;
        }
        size_t start = body.size;
        size_t offset = p->at;
        read_line(p, redirect, &body);
        const char *line = str_text(&body) + start;
        if (strncmp(line, redirect->delimiter, length) == 0) {
            const char *close =
                p->substitution_depth && line[length] == ')'
                    ? memchr(p->text + offset + length, ')', p->at - offset - length)
                    : NULL;
            if (close) {
                p->at = close - p->text;
            }
            if (close || !line[length]) {
                str_truncate(&body, start);
                break;
            }
        }
        str_add_char(&body, '\n');
    }
    redirect->body = word_of_text(p->pool, str_text(&body));
}

void here_documents_read(struct parser *p) {
    struct redirect *oldest = NULL;
    while (p->pending_documents) {
        struct redirect *redirect = p->pending_documents;
        p->pending_documents = redirect->next_pending;
        redirect->next_pending = oldest;
        oldest = redirect;
    }
    for (; oldest; oldest = oldest->next_pending) {
        read_body(p, oldest);
    }
}

#include "search/findings.h"

#include "base/memory.h"
#include "search/search.h"

#include <stdlib.h>
#include <string.h>

struct entry {
    char *path;
    struct finding finding;
};

void finding_add_row(struct finding *finding, char kind, const char *head, const char *text,
                     size_t size) {
    size_t head_size = strlen(head);
    size = size < ROW_LONGEST_TEXT ? size : ROW_LONGEST_TEXT;
    buffer_append(&finding->rows, &kind, 1);
    buffer_append(&finding->rows, head, head_size);
    buffer_append(&finding->rows, text, size);
    buffer_append(&finding->rows, "", 1);
    finding->weight += (int64_t)(head_size + size < ROW_SHOWN ? head_size + size : ROW_SHOWN);
}

// Name by name, so that a folder's files stay together.
static bool comes_before(const char *path, const char *other) {
    for (; *path && *path == *other; path++, other++) {
    }
    return *other && (!*path || *path == '/' ||
                      (*other != '/' && (unsigned char)*path < (unsigned char)*other));
}

static struct entry *entries_of(const struct findings *findings) {
    return (struct entry *)buffer_data(&findings->list);
}

static int64_t count_of(const struct findings *findings) {
    return (int64_t)(buffer_size(&findings->list) / sizeof(struct entry));
}

static bool is_past_limit(const struct findings *findings, int64_t count, int64_t weight) {
    return count > 0 && (count > findings->most_files || weight > findings->most_weight);
}

static void free_entry(struct entry *entry) {
    free(entry->path);
    buffer_free(&entry->finding.rows);
}

void findings_add(struct findings *findings, const char *path, struct finding *finding) {
    struct entry added = {memory_copy_text(path), *finding};
    *finding = (struct finding){0};
    buffer_append(&findings->list, &added, sizeof added);
    findings->weight += added.finding.weight;
    struct entry *entries = entries_of(findings);
    int64_t last = count_of(findings) - 1;
    int64_t place = last;
    for (; place > 0 && comes_before(path, entries[place - 1].path); place--) {
        entries[place] = entries[place - 1];
    }
    entries[place] = added;
    for (; is_past_limit(findings, last, findings->weight - entries[last].finding.weight); last--) {
        findings->weight -= entries[last].finding.weight;
        free_entry(&entries[last]);
        findings->list.end -= sizeof added;
    }
}

bool findings_want(const struct findings *findings, const char *path) {
    int64_t count = count_of(findings);
    return !is_past_limit(findings, count, findings->weight) ||
           comes_before(path, entries_of(findings)[count - 1].path);
}

void findings_drain(struct findings *findings, struct buffer *rows) {
    for (int64_t i = 0; i < count_of(findings); i++) {
        struct entry *entry = &entries_of(findings)[i];
        buffer_append(rows, buffer_data(&entry->finding.rows), buffer_size(&entry->finding.rows));
        free_entry(entry);
    }
    buffer_free(&findings->list);
}

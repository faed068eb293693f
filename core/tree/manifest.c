#include "tree/manifest.h"

#include "base/cleanup.h"
#include "base/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <xxhash.h>

static const char magic[] = "moonbox tree\n";

enum { FORMAT = 1, LONGEST_NUMBER = 10 };

// Reads or writes, so that the layout is spelt out once.
struct codec {
    struct buffer *output; // NULL for reading
    const char *next;
    const char *end;
    bool is_damaged;
};

static _Noreturn void damaged(void) {
    tree_fail_as("DAMAGED", "the stored list of files is damaged", NULL);
}

// All further reading gives nothing.
static void stop(struct codec *codec) {
    codec->is_damaged = true;
    codec->next = codec->end;
}

static inline void number(struct codec *codec, uint64_t *value) {
    if (codec->output) {
        char *start = buffer_reserve(codec->output, LONGEST_NUMBER);
        size_t size = 0;
        uint64_t rest = *value;
        for (; rest >= 0x80; rest >>= 7) {
            start[size++] = (char)(rest | 0x80);
        }
        start[size++] = (char)rest;
        buffer_commit(codec->output, size);
        return;
    }
    uint64_t sum = 0;
    for (unsigned shift = 0; codec->next < codec->end && shift < 64; shift += 7) {
        unsigned char byte = (unsigned char)*codec->next++;
        sum |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *value = sum;
            return;
        }
    }
    *value = 0;
    stop(codec);
}

static void bytes(struct codec *codec, struct bytes *value) {
    number(codec, &value->size);
    if (codec->output && value->size > 0) {
        buffer_append(codec->output, value->data, value->size);
    } else if (!codec->output) {
        if (value->size > (uint64_t)(codec->end - codec->next)) {
            value->size = 0;
            stop(codec);
        }
        value->data = codec->next;
        codec->next += value->size;
    }
}

static void text(struct codec *codec, const char **value) {
    struct bytes whole = {*value, *value ? strlen(*value) + 1 : 0};
    bytes(codec, &whole);
    if (whole.size == 0 || whole.data[whole.size - 1] != '\0') {
        whole.data = "";
        stop(codec);
    }
    *value = whole.data;
}

static void moment(struct codec *codec, struct moment *value) {
    number(codec, &value->seconds);
    number(codec, &value->nanoseconds);
}

static void digest(struct codec *codec, struct digest *value) {
    number(codec, &value->low);
    number(codec, &value->high);
}

static void entry(struct codec *codec, struct node *node) {
    text(codec, &node->name);
    number(codec, &node->mode);
    number(codec, &node->uid);
    number(codec, &node->gid);
    number(codec, &node->size);
    number(codec, &node->flags);
    moment(codec, &node->modified);
    moment(codec, &node->accessed);
    moment(codec, &node->changed);
    number(codec, &node->inode);
    number(codec, &node->first_name);
    bytes(codec, &node->attributes);
    if (S_ISDIR(node->mode)) {
        number(codec, &node->child_count);
    } else if (S_ISLNK(node->mode)) {
        text(codec, &node->target);
    } else if (S_ISREG(node->mode)) {
        number(codec, &node->place.pack);
        number(codec, &node->place.offset);
        digest(codec, &node->digest);
    }
}

void manifest_write(const struct tree *tree, int directory, const char *path) {
    AUTO_BUFFER struct buffer output = {0};
    struct codec codec = {.output = &output};
    buffer_append_text(&output, magic);
    number(&codec, &(uint64_t){FORMAT});
    number(&codec, &(uint64_t){tree->count});
    digest(&codec, &(struct digest){tree->digest.low, tree->digest.high});
    number(&codec, &(uint64_t){tree->outside_rules});
    for (size_t i = 0; i < tree->count; i++) {
        entry(&codec, tree->order[i]);
    }
    XXH64_canonical_t sum;
    XXH64_canonicalFromHash(&sum, XXH3_64bits(buffer_data(&output), buffer_size(&output)));
    buffer_append(&output, &sum, sizeof sum);

    AUTO_CLOSE int fd =
        openat(directory, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0 || file_write_all(fd, buffer_data(&output), buffer_size(&output)) < 0) {
        tree_fail("cannot write the list of files", NULL);
    }
}

static bool is_plain_name(const char *name) {
    return name[0] && !strchr(name, '/') && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

// The nodes come in the order that tree_arrange gives them.
static bool read_nodes(struct codec *codec, struct node *nodes, size_t count) {
    AUTO_BUFFER struct buffer pending = {0};
    entry(codec, &nodes[0]);
    node_push(&pending, &nodes[0]);
    size_t next = 1;
    for (struct node *folder; (folder = node_pop(&pending));) {
        if (folder->child_count > count - next) {
            return false;
        }
        folder->children = &nodes[next];
        for (size_t i = 0; i < folder->child_count; i++, next++) {
            struct node *node = &nodes[next];
            *node = (struct node){.parent = folder, .depth = folder->depth + 1};
            entry(codec, node);
            if (!is_plain_name(node->name) || node->first_name >= next) {
                return false;
            }
            if (node->child_count > 0) {
                node_push(&pending, node);
            }
        }
    }
    return !codec->is_damaged;
}

bool manifest_parse(struct tree *tree, const char *start, const char *end, uint64_t *count) {
    struct codec codec = {.next = start, .end = end};
    number(&codec, count);
    digest(&codec, &tree->digest);
    number(&codec, &tree->outside_rules);
    if (*count == 0 || *count > TREE_MOST_NODES || *count > (uint64_t)(end - start)) {
        return false;
    }
    // All at once, which is much cheaper than a fault for each page.
    tree->root = mmap(NULL, *count * sizeof *tree->root, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (tree->root == MAP_FAILED) {
        tree_fail("cannot read the stored list of files", NULL);
    }
    return read_nodes(&codec, tree->root, *count);
}

static struct codec open_checked(const struct buffer *contents) {
    XXH64_canonical_t sum;
    const char *start = buffer_data(contents);
    size_t size = buffer_size(contents);
    if (size < strlen(magic) + sizeof sum || memcmp(start, magic, strlen(magic)) != 0) {
        damaged();
    }
    struct codec codec = {.next = start + strlen(magic), .end = start + size - sizeof sum};
    uint64_t format;
    number(&codec, &format);
    if (format != FORMAT && !codec.is_damaged) {
        tree_fail_as("FORMAT", "the files were stored in a format that this moonbox cannot read",
                     NULL);
    }
    memcpy(&sum, codec.end, sizeof sum);
    if (XXH64_hashFromCanonical(&sum) != XXH3_64bits(start, size - sizeof sum)) {
        damaged();
    }
    return codec;
}

bool manifest_read(struct tree *tree, int directory, const char *path) {
    struct buffer contents = {0}; // the nodes point into it
    if (file_read_at(directory, path, SIZE_MAX / 2, &contents) < 0) {
        if (errno != ENOENT) {
            tree_fail("cannot read the stored list of files", NULL);
        }
        return false;
    }
    struct codec codec = open_checked(&contents);
    uint64_t count;
    if (!manifest_parse(tree, codec.next, codec.end, &count)) {
        damaged();
    }
    return true;
}

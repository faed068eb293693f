#include "base/cleanup.h"
#include "base/memory.h"
#include "tree/attributes.h"
#include "tree/cleaning.h"
#include "tree/manifest.h"
#include "tree/operations.h"
#include "tree/parallel.h"

#include <fcntl.h>
#include <search.h>
#include <signal.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>

// A pack of an earlier tree that has been linked into the new one.
struct borrowed {
    uint64_t pack;
    uint64_t size; // 0 where it could not be had
    bool used;
    struct borrowed *next;
};

struct lender {
    int store;
    const int *stores;
    size_t store_count;
    void *by_pack;
    struct borrowed *all;
};

static int compare_numbers(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static int by_pack(const void *left, const void *right) {
    return compare_numbers(((const struct borrowed *)left)->pack,
                           ((const struct borrowed *)right)->pack);
}

static struct borrowed *find_borrowed(const struct lender *lender, uint64_t pack) {
    struct borrowed **found = tfind(&(struct borrowed){.pack = pack}, &lender->by_pack, by_pack);
    return found ? *found : NULL;
}

static const struct borrowed *borrow(struct lender *lender, uint64_t pack) {
    struct borrowed *borrowed = find_borrowed(lender, pack);
    if (borrowed) {
        return borrowed;
    }
    borrowed = memory_zeroed(sizeof *borrowed);
    *borrowed = (struct borrowed){.pack = pack, .next = lender->all};
    lender->all = borrowed;
    if (!tsearch(borrowed, &lender->by_pack, by_pack)) {
        abort();
    }
    char name[PACK_NAME_SIZE];
    pack_name(name, pack);
    struct stat status;
    for (size_t i = 0; i < lender->store_count && borrowed->size == 0; i++) {
        if (linkat(lender->stores[i], name, lender->store, name, 0) == 0 &&
            fstatat(lender->store, name, &status, 0) == 0) {
            borrowed->size = (uint64_t)status.st_size;
        }
    }
    return borrowed;
}

static void return_unused(const struct lender *lender, const struct tree *tree) {
    for (size_t i = 0; i < tree->count; i++) {
        struct borrowed *borrowed = find_borrowed(lender, tree->order[i]->place.pack);
        if (borrowed) {
            borrowed->used = true;
        }
    }
    for (const struct borrowed *each = lender->all; each; each = each->next) {
        char name[PACK_NAME_SIZE];
        if (!each->used) {
            unlinkat(lender->store, pack_name(name, each->pack), 0);
        }
    }
}

static void share_contents(struct node *node, const struct node *from) {
    node->place = from->place;
    node->digest = from->digest;
    node->flags |= from->flags & NODE_ALIGNED;
}

// Such a file may be mapped into memory, where writes leave its stamp alone. Only a file's owner
// can find out.
static bool is_open_for_writing(int fd, uid_t owner) {
    int result = fcntl(fd, F_SETLEASE, F_RDLCK);
    int number = errno;
    if (result < 0 && number == EACCES) {
        int own = setfsuid(owner);
        result = fcntl(fd, F_SETLEASE, F_RDLCK);
        number = errno;
        setfsuid((uid_t)own);
        prctl(PR_SET_PDEATHSIG, SIGKILL); // a change of ids clears it
    }
    return result < 0 && number == EAGAIN;
}

static void save_file(struct worker *worker, struct node *node) {
    struct stat status;
    AUTO_CLOSE int fd = cursor_open_file(&worker->cursor, node, &status);
    if (node->flags & NODE_CLEANED) {
        cleaning_replace(node, &fd, &status);
    }
    struct extent file = {fd, 0};
    bool in_workspace = worker->cursor.tree->is_workspace;
    if (!in_workspace) {
        attributes_read(node, fd);
        node->flags |= is_open_for_writing(fd, status.st_uid) ? NODE_UNSURE : 0;
    }
    if (node->size == 0) {
        return;
    }
    if (node->earlier && node->earlier->size == node->size &&
        extent_equal(file, pack_find(&worker->reader, node->earlier), node)) {
        share_contents(node, node->earlier);
        return;
    }
    pack_add(&worker->writer, node, fd, &status);
}

// From the stored bytes, which unlike the file cannot have changed since.
static void digest_file(struct worker *worker, struct node *node) {
    if (node->size > 0) {
        node->digest = extent_digest(pack_find(&worker->reader, node), node);
    }
}

static struct digest digest_tree(const struct tree *tree) {
    AUTO_BUFFER struct buffer facts = {0};
    for (size_t i = 0; i < tree->count; i++) {
        const struct node *node = tree->order[i];
        uint64_t numbers[] = {node->mode,       node->size,       node->child_count,
                              node->first_name, node->digest.low, node->digest.high};
        buffer_append(&facts, numbers, sizeof numbers);
        buffer_append(&facts, node->name, strlen(node->name) + 1);
        if (node->target) {
            buffer_append(&facts, node->target, strlen(node->target) + 1);
        }
    }
    return digest_of(buffer_data(&facts), buffer_size(&facts));
}

struct name_of_file {
    uint64_t device;
    uint64_t inode;
    uint64_t position;
};

static int by_file(const void *left, const void *right) {
    const struct name_of_file *a = left;
    const struct name_of_file *b = right;
    int order = compare_numbers(a->device, b->device);
    order = order ? order : compare_numbers(a->inode, b->inode);
    return order ? order : compare_numbers(a->position, b->position);
}

static void find_hard_links(const struct tree *tree) {
    AUTO_FREE struct name_of_file *names = memory_resize(NULL, tree->count * sizeof *names);
    size_t count = 0;
    for (size_t i = 0; i < tree->count; i++) {
        const struct node *node = tree->order[i];
        if (node->flags & NODE_LINKED) {
            names[count++] = (struct name_of_file){node->device, node->inode, i};
        }
    }
    qsort(names, count, sizeof *names, by_file);
    for (size_t i = 1, first = 0; i < count; i++) {
        if (names[i].device == names[first].device && names[i].inode == names[first].inode) {
            tree->order[names[i].position]->first_name = names[first].position;
        } else {
            first = i;
        }
    }
}

// Whether the file has to be read. It keeps `earlier` only if that may hold the same bytes.
static bool needs_reading(struct node *node, struct lender *lender) {
    const struct node *earlier = node->earlier;
    bool treated_alike = earlier && !((earlier->flags ^ node->flags) & NODE_CLEANED);
    if (treated_alike && node->flags & NODE_CLEANED) {
        node->size = earlier->size; // until it is read
    }
    bool may_be_same = treated_alike && S_ISREG(earlier->mode) && earlier->size == node->size &&
                       (node->size == 0 || borrow(lender, earlier->place.pack)->size >=
                                               earlier->place.offset + earlier->size);
    node->earlier = may_be_same ? earlier : NULL;
    if (!may_be_same || !node_is_unchanged(node)) {
        return true;
    }
    share_contents(node, earlier);
    node->attributes = earlier->attributes;
    return false;
}

void tree_save(struct tree *tree, int store, const int *stores, size_t store_count) {
    if (tree->is_workspace) {
        cleaning_mark(tree);
    }
    find_hard_links(tree);
    struct lender lender = {.store = store, .stores = stores, .store_count = store_count};
    AUTO_FREE struct node **files = memory_resize(NULL, tree->count * sizeof(struct node *));
    size_t count = 0;
    for (size_t i = 0; i < tree->count; i++) {
        struct node *node = tree->order[i];
        if (S_ISREG(node->mode) && !node->first_name && needs_reading(node, &lender)) {
            files[count++] = node;
        }
    }
    struct worker model = {
        .cursor.tree = tree, .reader.directory = store, .writer.directory = store};
    parallel_each(&model, files, count, save_file);
    if (tree->is_workspace) {
        parallel_each(&model, files, count, digest_file);
    }
    for (size_t i = 0; i < tree->count; i++) {
        struct node *node = tree->order[i];
        if (node->first_name) {
            const struct node *first = tree->order[node->first_name];
            share_contents(node, first);
            node->size = first->size;
            node->attributes = first->attributes;
            node->flags |= first->flags & NODE_UNSURE;
        }
    }
    if (tree->is_workspace) {
        tree->digest = digest_tree(tree);
    }
    return_unused(&lender, tree);
    manifest_write(tree, store, MANIFEST_NAME);
}

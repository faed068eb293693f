// Spreads work on a tree over the processors.
#pragma once

#include "tree/cursor.h"
#include "tree/pack.h"

// What one thread has to itself.
struct worker {
    struct cursor cursor;
    struct pack_reader reader;
    struct pack_writer writer;
    struct buffer scratch;
    const void *context;
};

typedef void node_visitor(struct worker *worker, struct node *node);

// Visits each folder, the root too, after its parent. A visit may give the folder its children.
// Every thread starts from a copy of `model`.
void parallel_walk(const struct worker *model, node_visitor *visit);

// Visits the nodes, with neighbours on one thread.
void parallel_each(const struct worker *model, struct node **nodes, size_t count,
                   node_visitor *visit);

void worker_finish(struct worker *worker);

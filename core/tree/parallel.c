#include "tree/parallel.h"

#include <pthread.h>
#include <sched.h>

enum { MOST_THREADS = 8, FOLDERS_PER_THREAD = 8 };

// Shares are measured by weight. Two threads that make files in one folder wait for each other, so
// shares end with folders where they can.
enum { SHARE = 64, LARGEST_SHARE = 1024 };

struct crew {
    const struct worker *model;
    node_visitor *visit;
    void (*work)(struct crew *crew, struct worker *worker);
    pthread_mutex_t lock;
    pthread_cond_t change;
    pthread_t threads[MOST_THREADS];
    int hired;
    int most_hired;

    struct buffer folders; // for a walk
    int busy;
    struct node **nodes; // for a list
    size_t left;
};

void worker_finish(struct worker *worker) {
    pack_writer_close(&worker->writer);
    pack_reader_close(&worker->reader);
    cursor_close(&worker->cursor);
    buffer_free(&worker->scratch);
}

static void *run(void *argument) {
    struct crew *crew = argument;
    struct worker worker = *crew->model;
    crew->work(crew, &worker);
    worker_finish(&worker);
    return NULL;
}

// Threads start only once there is work to spare. Needs the lock.
static void hire(struct crew *crew) {
    if (crew->hired < crew->most_hired &&
        pthread_create(&crew->threads[crew->hired], NULL, run, crew) == 0) {
        crew->hired++;
    }
}

static void run_crew(struct crew *crew) {
    cpu_set_t allowed;
    int processors = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    crew->most_hired = (processors < MOST_THREADS ? processors : MOST_THREADS) - 1;
    pthread_mutex_init(&crew->lock, NULL);
    pthread_cond_init(&crew->change, NULL);
    run(crew);
    for (int i = 0; i < crew->hired; i++) {
        pthread_join(crew->threads[i], NULL);
    }
}

// The folder that was found last is taken first, which keeps a thread's cursor close by.
static void walk(struct crew *crew, struct worker *worker) {
    pthread_mutex_lock(&crew->lock);
    while (buffer_size(&crew->folders) > 0 || crew->busy > 0) {
        struct node *folder = node_pop(&crew->folders);
        if (!folder) {
            pthread_cond_wait(&crew->change, &crew->lock);
            continue;
        }
        crew->busy++;
        pthread_mutex_unlock(&crew->lock);
        crew->visit(worker, folder);
        pthread_mutex_lock(&crew->lock);
        crew->busy--;
        for (size_t i = 0; i < folder->child_count; i++) {
            if (S_ISDIR(folder->children[i].mode)) {
                node_push(&crew->folders, &folder->children[i]);
            }
        }
        size_t waiting = buffer_size(&crew->folders) / sizeof(struct node *);
        if (waiting >= FOLDERS_PER_THREAD) {
            hire(crew);
        }
        if (waiting != 1) {
            pthread_cond_broadcast(&crew->change);
        }
    }
    pthread_mutex_unlock(&crew->lock);
}

void parallel_walk(const struct worker *model, node_visitor *visit) {
    struct crew crew = {.model = model, .visit = visit, .work = walk};
    node_push(&crew.folders, model->cursor.tree->root);
    run_crew(&crew);
    buffer_free(&crew.folders);
}

static size_t take_share(struct crew *crew, struct node ***share) {
    pthread_mutex_lock(&crew->lock);
    struct node **nodes = *share = crew->nodes;
    size_t count = 0;
    for (uint64_t weight = 0; count < crew->left && weight < LARGEST_SHARE; count++) {
        if (weight >= SHARE && nodes[count]->parent != nodes[count - 1]->parent) {
            break;
        }
        weight += node_weight(nodes[count]);
    }
    crew->nodes += count;
    crew->left -= count;
    if (crew->left > 0) {
        hire(crew);
    }
    pthread_mutex_unlock(&crew->lock);
    return count;
}

static void go_through(struct crew *crew, struct worker *worker) {
    struct node **share;
    for (size_t count; (count = take_share(crew, &share)) > 0;) {
        for (size_t i = 0; i < count; i++) {
            crew->visit(worker, share[i]);
        }
    }
}

void parallel_each(const struct worker *model, struct node **nodes, size_t count,
                   node_visitor *visit) {
    if (count > 0) {
        run_crew(&(struct crew){
            .model = model, .visit = visit, .work = go_through, .nodes = nodes, .left = count});
    }
}

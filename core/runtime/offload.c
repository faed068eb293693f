#include "runtime/offload.h"

#include "base/memory.h"
#include "runtime/binding.h"
#include "runtime/task.h"

#include <stdalign.h>
#include <stdlib.h>

struct job {
    uv_work_t request;
    void (*work)(void *argument);
    int (*conclude)(lua_State *L, void *argument);
    bool running;
    bool collected;
    struct waitlist waiters;
    alignas(max_align_t) char argument[];
};

static struct job *top_job(lua_State *L) {
    return *(struct job **)lua_touserdata(L, -1);
}

static void free_if_unused(struct job *job) {
    if (job->collected && !job->running) {
        free(job);
    }
}

static int l_collect(lua_State *L) {
    struct job *job = top_job(L);
    job->collected = true;
    free_if_unused(job);
    return 0;
}

void *offload_prepare(lua_State *L, size_t size) {
    static const luaL_Reg methods[] = {{"__gc", l_collect}, {0}};
    struct job **handle = binding_new(L, "moonbox.Offload", sizeof(void *), 0, methods);
    *handle = memory_zeroed(sizeof **handle + size);
    return (*handle)->argument;
}

static void on_thread(uv_work_t *request) {
    struct job *job = CONTAINER_OF(request, struct job, request);
    job->work(job->argument);
}

static void on_finished(uv_work_t *request, int status) {
    (void)status;
    struct job *job = CONTAINER_OF(request, struct job, request);
    job->running = false;
    waitlist_wake(&job->waiters);
    free_if_unused(job);
}

static int await_job(lua_State *L) {
    struct job *job = top_job(L);
    return job->running ? task_wait(L, &job->waiters, await_job) : job->conclude(L, job->argument);
}

int offload_run(lua_State *L, void (*work)(void *), int (*conclude)(lua_State *, void *)) {
    struct job *job = top_job(L);
    job->work = work;
    job->conclude = conclude;
    job->running = true;
    uv_queue_work(task_loop(), &job->request, on_thread, on_finished);
    return await_job(L);
}

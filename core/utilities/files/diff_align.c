// Myers's algorithm in linear space ("An O(ND) Difference Algorithm and Its Variations", 1986).
// A point (x, y) has x items of the old side behind it and y of the new; its diagonal is x - y.
#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/files/diff.h"

enum { PATIENCE = 4096 }; // edits that a search tries before it settles for its best point

struct point {
    ptrdiff_t x, y;
};

// How far paths with the same number of edits have come on every other diagonal.
struct front {
    ptrdiff_t *x;
    ptrdiff_t low, high;
};

struct search {
    const uint32_t *old, *new;
    bool *deleted, *inserted;
    struct front forward, backward;
    ptrdiff_t patience;
    struct point start, end;
};

static void widen(const struct search *search, struct front *front, ptrdiff_t unreached) {
    if (front->low > search->start.x - search->end.y) {
        front->x[--front->low - 1] = unreached;
    } else {
        front->low++;
    }
    if (front->high < search->end.x - search->start.y) {
        front->x[++front->high + 1] = unreached;
    } else {
        front->high--;
    }
}

static bool covers(const struct front *front, ptrdiff_t diagonal) {
    return front->low <= diagonal && diagonal <= front->high;
}

static bool step_forward(struct search *search, bool may_meet, struct point *meeting) {
    widen(search, &search->forward, -1);
    const struct search now = *search; // a copy, which the stores below cannot touch
    ptrdiff_t *reach = now.forward.x;
    for (ptrdiff_t k = now.forward.high; k >= now.forward.low; k -= 2) {
        ptrdiff_t x = reach[k - 1] < reach[k + 1] ? reach[k + 1] : reach[k - 1] + 1;
        while (x < now.end.x && x - k < now.end.y && now.old[x] == now.new[x - k]) {
            x++;
        }
        reach[k] = x;
        if (may_meet && covers(&now.backward, k) && now.backward.x[k] <= x) {
            *meeting = (struct point){x, x - k};
            return true;
        }
    }
    return false;
}

static bool step_backward(struct search *search, bool may_meet, struct point *meeting) {
    widen(search, &search->backward, PTRDIFF_MAX);
    const struct search now = *search;
    ptrdiff_t *reach = now.backward.x;
    for (ptrdiff_t k = now.backward.high; k >= now.backward.low; k -= 2) {
        ptrdiff_t x = reach[k - 1] < reach[k + 1] ? reach[k - 1] : reach[k + 1] - 1;
        while (x > now.start.x && x - k > now.start.y && now.old[x - 1] == now.new[x - k - 1]) {
            x--;
        }
        reach[k] = x;
        if (may_meet && covers(&now.forward, k) && x <= now.forward.x[k]) {
            *meeting = (struct point){x, x - k};
            return true;
        }
    }
    return false;
}

static struct point furthest_point(const struct search *search) {
    struct point best = {search->start.x + 1, search->start.y};
    ptrdiff_t most = 0;
    for (int backward = 0; backward < 2; backward++) {
        const struct front *front = backward ? &search->backward : &search->forward;
        struct point origin = backward ? search->end : search->start;
        for (ptrdiff_t k = front->high; k >= front->low; k -= 2) {
            struct point point = {front->x[k], front->x[k] - k};
            ptrdiff_t progress = labs(point.x + point.y - origin.x - origin.y);
            if (progress > most && point.x >= search->start.x && point.x <= search->end.x &&
                point.y >= search->start.y && point.y <= search->end.y) {
                most = progress;
                best = point;
            }
        }
    }
    return best;
}

static struct point find_middle(struct search *search, struct point start, struct point end) {
    search->start = start;
    search->end = end;
    search->forward.low = search->forward.high = start.x - start.y;
    search->backward.low = search->backward.high = end.x - end.y;
    search->forward.x[start.x - start.y] = start.x;
    search->backward.x[end.x - end.y] = end.x;
    bool is_odd = (search->forward.low - search->backward.low) % 2 != 0;
    for (ptrdiff_t edits = 0; edits < search->patience; edits++) {
        struct point meeting;
        if (step_forward(search, is_odd, &meeting) || step_backward(search, !is_odd, &meeting)) {
            return meeting;
        }
    }
    return furthest_point(search);
}

static void align(struct search *search, struct point start, struct point end) {
    for (;;) {
        while (start.x < end.x && start.y < end.y && search->old[start.x] == search->new[start.y]) {
            start = (struct point){start.x + 1, start.y + 1};
        }
        while (start.x < end.x && start.y < end.y &&
               search->old[end.x - 1] == search->new[end.y - 1]) {
            end = (struct point){end.x - 1, end.y - 1};
        }
        if (start.x == end.x || start.y == end.y) {
            memset(search->deleted + start.x, true, (size_t)(end.x - start.x));
            memset(search->inserted + start.y, true, (size_t)(end.y - start.y));
            return;
        }
        // Recursion only into the smaller part keeps the depth logarithmic.
        struct point middle = find_middle(search, start, end);
        if (2 * (middle.x + middle.y) < start.x + start.y + end.x + end.y) {
            align(search, start, middle);
            start = middle;
        } else {
            align(search, middle, end);
            end = middle;
        }
    }
}

void diff_align(const struct diff_sequence sides[2], bool minimal) {
    ptrdiff_t diagonals = sides[0].count + sides[1].count + 3;
    AUTO_FREE ptrdiff_t *room = memory_zeroed(2 * diagonals * sizeof *room);
    struct search search = {
        .old = sides[0].items,
        .new = sides[1].items,
        .deleted = sides[0].changed,
        .inserted = sides[1].changed,
        .forward.x = room + sides[1].count + 1,
        .backward.x = room + diagonals + sides[1].count + 1,
        .patience = minimal ? PTRDIFF_MAX : PATIENCE,
    };
    align(&search, (struct point){0, 0}, (struct point){sides[0].count, sides[1].count});
}

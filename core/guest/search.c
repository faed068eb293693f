// A search has a process of its own. So it has only its user's rights, can be killed at any point,
// and leaves neither threads nor memory behind in the guest.
#include "guest/search.h"

#include "guest/files.h"
#include "guest/worker.h"
#include "search/request.h"

// With rows at their longest, a result of this weight still fits in one frame.
enum { MOST_BYTES = 256 << 10 };

static int run_search(const struct account *account, const struct message *request,
                      struct buffer *output, struct error *error) {
    struct search search = search_from_request(request);
    struct stat status;
    if (stat(search.root, &status) < 0) {
        return error_from_errno(error, "cannot search %s", search.root);
    }
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) {
        return error_set(error, 0, "cannot search %s: it is no file or folder", search.root);
    }
    search.root_is_file = S_ISREG(status.st_mode);
    search.most_bytes = search.most_bytes < MOST_BYTES ? search.most_bytes : MOST_BYTES;
    if (!search.home && *account->home) {
        search.home = account->home;
    }
    struct tree tree = tree_of_this_machine();
    return search_run(&search, &tree, output, error);
}

void request_search(struct channel *channel, const struct message *request) {
    struct account account;
    if (files_accept(channel, request, &account)) {
        worker_start_query(channel, &account, request, run_search);
    }
}

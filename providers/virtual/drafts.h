// A file of a Lua filesystem is opened as a copy on the sandbox's disk. A copy that can be written
// is a draft: it goes to the host, whole, when its process closes it or ends.
#pragma once

#include "vfs/vfs.h"

// `contents` is what the file holds, unless it is only appended to. With `is_changed` it goes to
// the host even if nothing is written.
int drafts_open(struct place place, int flags, const struct buffer *contents,
                const struct stat *status, bool is_changed);

// Sends this process's drafts of a file, so that it sees its own writes. A NULL name means all.
void drafts_send(struct place place);

// The drafts of a file follow it, or with a NULL `to.name` are given up.
void drafts_move(struct place from, struct place to);

// The host never hears of the temporary file of a replacement (base/file.h). The first of these
// tells whether there is one at `place`; the second makes it the contents of another file.
bool drafts_find_temporary(struct place place, struct stat *status);
int drafts_commit_temporary(struct place from, struct place to);

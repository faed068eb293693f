// A file in a writable mount may become the host's root's, so a sandbox with such a mount must not
// make set-user-id programs.
#pragma once

// Keeps this process, and all that it starts, from setting the set-user-id and set-group-id bits.
// Needs no-new-privileges. Returns -1 and sets errno.
int set_ids_refuse(void);

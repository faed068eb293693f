// A process's working directory. It is a path, which follows its folder when any process moves
// that.
#pragma once

// Before the first fork.
int working_directory_init(void);

// These paths are absolute and folded.
const char *working_directory(void);
void working_directory_set(const char *path);
void working_directory_announce_move(const char *from, const char *to);

// Labels on files: extended attributes in the user namespace, each as "name=value".
#pragma once

#include "protocol/frame.h"

// Adds those of a regular file as LABELS. One that the user may not read has none.
void file_labels_describe(struct frame_writer *writer, const char *path);

// Sets the request's LABELS on an open file. Returns -1 and sets errno where that fails.
int file_labels_set(int fd, const struct message *request);

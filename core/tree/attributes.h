// Extended attributes, access lists among them.
#pragma once

#include "tree/tree.h"

void attributes_read(struct node *node, int fd);
void attributes_write(const struct node *node, int fd);
bool attributes_include(const struct node *node, const char *name);

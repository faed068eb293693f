// Overlay mounts: an upper folder has what was written over a lower one.
#pragma once

#include "tree/tree.h"

// Whether a node of an upper folder hides what the lower one has at its path.
bool overlay_hides(const struct node *node);

// The root of a tree whose only entry is what the mount shows. Each of its nodes is a copy of its
// `source`. `upper` may be NULL.
struct node *overlay_merge(const struct node *upper, const struct node *lower);

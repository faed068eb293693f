// Prints variables and functions for `declare`, `set` and their like.
#pragma once

#include "shell/variables/variables.h"

void listing_show_function(struct shell *sh, const struct symbol *symbol, bool with_body,
                           bool with_attributes);
void listing_show_variable(struct shell *sh, const struct symbol *symbol);
// Those with any of `attributes`, and in the scope `only`; 0 and NULL mean all. In POSIX mode a
// `builtin` that is not NULL starts the lines. Returns 0.
int listing_show_variables(struct shell *sh, unsigned attributes, const struct scope *only,
                           const char *builtin);
// As a bare `set` does.
void listing_show_all(struct shell *sh);

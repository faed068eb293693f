// A search as the protocol's SEARCH request gives it.
#pragma once

#include "protocol/frame.h"
#include "search/search.h"

// The search points into the request. `root_is_file` is left for the caller to find out.
struct search search_from_request(const struct message *request);

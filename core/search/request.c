#include "search/request.h"

struct search search_from_request(const struct message *request) {
    int64_t output = message_integer(request, FIELD_MODE, SEARCH_PATHS);
    return (struct search){
        .root = message_text(request, FIELD_PATH),
        .home = message_text(request, FIELD_HOME),
        .glob = message_text(request, FIELD_GLOB),
        .pattern = message_text(request, FIELD_PATTERN),
        .literal = message_flag(request, FIELD_LITERAL),
        .ignore_case = message_flag(request, FIELD_IGNORE_CASE),
        .output = output == SEARCH_LINES || output == SEARCH_COUNTS ? output : SEARCH_PATHS,
        .context = message_integer(request, FIELD_CONTEXT, 0),
        .most_lines = message_integer(request, FIELD_MOST_LINES, INT64_MAX),
        .most_files = message_integer(request, FIELD_MOST_FILES, INT64_MAX),
        .most_bytes = message_integer(request, FIELD_SIZE, INT64_MAX),
    };
}

// What a caller and a guest say to each other. docs/protocol.md describes each exchange.
//
// Numbers are given by position in these tables, and job records on disk use the same fields:
// add rows at the end and never remove one.
#pragma once

enum {
    PROTOCOL_VERSION = 1,
    FRAME_HEADER_SIZE = 12,
    FRAME_MOST_PAYLOAD = 4 << 20,
    FRAME_DATA_STEP = 256 << 10, // bulk data moves in pieces that stay in the processor's cache
    WINDOW_DEFAULT = 1 << 20,
    // A guest may pass a window by this much, to empty the pipes of a process that has ended.
    WINDOW_SLACK = 8 << 20,
};

enum { STREAM_STDOUT = 1, STREAM_STDERR = 2 };

#define PROTOCOL_TYPES(X)                                                                          \
    X(HELLO, "hello")                                                                              \
    X(DATA, "data")                                                                                \
    X(ITEM, "item")                                                                                \
    X(GAP, "gap")                                                                                  \
    X(DONE, "done")                                                                                \
    X(FAIL, "fail")                                                                                \
    X(CREDIT, "credit")                                                                            \
    X(END, "end")                                                                                  \
    X(CLOSE, "close")                                                                              \
    X(SHUTDOWN, "shutdown")                                                                        \
    X(SPAWN, "spawn")                                                                              \
    X(ATTACH, "attach")                                                                            \
    X(JOBS, "jobs")                                                                                \
    X(INPUT, "input")                                                                              \
    X(RESIZE, "resize")                                                                            \
    X(SIGNAL, "signal")                                                                            \
    X(TERMINATE, "terminate")                                                                      \
    X(HANG_UP, "hangUp")                                                                           \
    X(LISTENING, "listening")                                                                      \
    X(READ, "read")                                                                                \
    X(WRITE, "write")                                                                              \
    X(STAT, "stat")                                                                                \
    X(LIST, "list")                                                                                \
    X(MAKE_DIRECTORY, "makeDirectory")                                                             \
    X(RENAME, "rename")                                                                            \
    X(REMOVE, "remove")                                                                            \
    X(SYMLINK, "symlink")                                                                          \
    X(SET_ATTRIBUTES, "setAttributes")                                                             \
    X(WATCH, "watch")                                                                              \
    X(USAGE, "usage")                                                                              \
    X(SEARCH, "search")                                                                            \
    X(PAUSE, "pause")                                                                              \
    X(RESUME, "resume")                                                                            \
    X(FREEZE, "freeze")                                                                            \
    X(OFFER, "offer")                                                                              \
    X(OFFERED, "offered")                                                                          \
    X(ANSWER, "answer")

// A TEXT holds no NUL, BYTES hold anything, and a LIST is a TEXT that repeats.
#define PROTOCOL_FIELDS(X)                                                                         \
    X(VERSION, "version", INTEGER)                                                                 \
    X(WINDOW, "window", INTEGER)                                                                   \
    X(CODE, "code", TEXT)                                                                          \
    X(MESSAGE, "message", TEXT)                                                                    \
    X(REASON, "reason", TEXT)                                                                      \
    X(USER, "user", TEXT)                                                                          \
    X(JOB, "job", INTEGER)                                                                         \
    X(PID, "pid", INTEGER)                                                                         \
    X(COMMAND, "command", TEXT)                                                                    \
    X(ARGV, "argv", LIST)                                                                          \
    X(ENV, "env", LIST)                                                                            \
    X(EXACT_ENV, "exactEnv", FLAG)                                                                 \
    X(DIRECTORY, "directory", TEXT)                                                                \
    X(STDIN, "stdin", FLAG)                                                                        \
    X(COLUMNS, "cols", INTEGER)                                                                    \
    X(ROWS, "rows", INTEGER)                                                                       \
    X(TIMEOUT_MS, "timeoutMs", INTEGER)                                                            \
    X(GRACE_MS, "graceMs", INTEGER)                                                                \
    X(JOURNAL_BYTES, "journalBytes", INTEGER)                                                      \
    X(TRANSIENT, "transient", FLAG)                                                                \
    X(STATE, "state", INTEGER)                                                                     \
    X(EXIT_CODE, "exitCode", INTEGER)                                                              \
    X(SIGNAL, "signal", INTEGER)                                                                   \
    X(TIMED_OUT, "timedOut", FLAG)                                                                 \
    X(STARTED_AT, "startedAt", INTEGER)                                                            \
    X(ENDED_AT, "endedAt", INTEGER)                                                                \
    X(STDOUT_OFFSET, "stdoutOffset", INTEGER)                                                      \
    X(STDERR_OFFSET, "stderrOffset", INTEGER)                                                      \
    X(FOLLOW, "follow", FLAG)                                                                      \
    X(STREAM, "stream", INTEGER)                                                                   \
    X(BYTES, "bytes", BYTES)                                                                       \
    X(LAST, "last", FLAG)                                                                          \
    X(GROUP, "group", FLAG)                                                                        \
    X(PORT, "port", INTEGER)                                                                       \
    X(FOUND, "found", FLAG)                                                                        \
    X(PATH, "path", TEXT)                                                                          \
    X(TARGET, "target", TEXT)                                                                      \
    X(NAME, "name", TEXT)                                                                          \
    X(TYPE, "type", TEXT)                                                                          \
    X(SIZE, "size", INTEGER)                                                                       \
    X(OFFSET, "offset", INTEGER)                                                                   \
    X(MODE, "mode", INTEGER)                                                                       \
    X(MODIFIED_AT, "modifiedAt", INTEGER)                                                          \
    X(UID, "uid", INTEGER)                                                                         \
    X(GID, "gid", INTEGER)                                                                         \
    X(APPEND, "append", FLAG)                                                                      \
    X(RECURSIVE, "recursive", FLAG)                                                                \
    X(NOTE, "note", BYTES)                                                                         \
    X(FROM_NOW, "fromNow", FLAG)                                                                   \
    X(LABELS, "labels", LIST)                                                                      \
    X(WITH_LABELS, "withLabels", FLAG)                                                             \
    X(CPU_MS, "cpuMs", INTEGER)                                                                    \
    X(PRIVATE_BYTES, "privateBytes", INTEGER)                                                      \
    X(SHARED_BYTES, "sharedBytes", INTEGER)                                                        \
    X(FREE_BYTES, "freeBytes", INTEGER)                                                            \
    X(HOME, "home", TEXT)                                                                          \
    X(GLOB, "glob", TEXT)                                                                          \
    X(PATTERN, "pattern", TEXT)                                                                    \
    X(LITERAL, "literal", FLAG)                                                                    \
    X(IGNORE_CASE, "ignoreCase", FLAG)                                                             \
    X(CONTEXT, "context", INTEGER)                                                                 \
    X(MOST_LINES, "mostLines", INTEGER)                                                            \
    X(MOST_FILES, "mostFiles", INTEGER)                                                            \
    X(LIMIT, "limit", INTEGER)                                                                     \
    X(MERGE_OUTPUT, "mergeOutput", FLAG)                                                           \
    X(NAMES, "names", LIST)                                                                        \
    X(CALL, "call", INTEGER)

enum frame_type {
#define X(symbol, name) FRAME_##symbol,
    PROTOCOL_TYPES(X)
#undef X
        FRAME_TYPE_COUNT
};

enum field {
#define X(symbol, name, kind) FIELD_##symbol,
    PROTOCOL_FIELDS(X)
#undef X
        FIELD_COUNT
};

enum field_kind { KIND_INTEGER, KIND_FLAG, KIND_TEXT, KIND_BYTES, KIND_LIST };

// Values of FIELD_STATE. A job is lost when its guest died before it ended.
enum job_state { JOB_RUNNING, JOB_EXITED, JOB_LOST };

// Values of FIELD_LIMIT: what was behind a job's failure.
enum job_limit { LIMIT_NONE, LIMIT_MEMORY, LIMIT_PROCESSES };

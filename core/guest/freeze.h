// Keeps every process of the sandbox stopped: until its next use after PAUSE, or for as long as the
// channel of a FREEZE is open. The timeouts of jobs stand still meanwhile.
#pragma once

#include "guest/connection.h"

// Comes before each request. Most of them end a pause.
void freeze_note_request(enum frame_type type);

// Follows every turn of the loop. A paused sandbox with no process still stops when it is idle.
void freeze_review(bool (*has_processes)(void));

// Lets the processes go on, whoever holds them.
void freeze_end(void);

request_handler request_pause;
request_handler request_resume;
request_handler request_freeze;

#pragma once

#include "guest/connection.h"

// Reports changes under a folder until the caller closes the channel, or the folder goes.
request_handler request_watch;

#pragma once

#include "guest/connection.h"

// Tells what the sandbox's processes use, and how full the file system under a path is.
request_handler request_usage;

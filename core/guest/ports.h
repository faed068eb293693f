#pragma once

#include "guest/connection.h"

// Tells whether anything listens on a TCP port. It asks the kernel, because a trial connection
// would use up a server that accepts only one.
request_handler request_listening;

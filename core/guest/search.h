#pragma once

#include "guest/connection.h"

request_handler request_search;

// The one spelling of a host name that every rule and every check compares.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { HOST_NAME_SIZE = 254 };

// Lower case, with no final dot. False for anything but labels of letters, digits, "-" and "_",
// and for a name that ends in a number, which resolvers would read as an address.
bool host_name_normalize(const char *text, size_t size, char name[HOST_NAME_SIZE]);

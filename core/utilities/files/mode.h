// Permissions as chmod reads them and ls shows them.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

enum { MODE_TEXT_SIZE = sizeof "-rwxrwxrwx" };

// Changes the permissions in `mode` as "644" or "u+x,go=r" says. A folder's mode has S_IFDIR.
// A clause for nobody in particular spares the bits of `mask`. False if `text` is malformed.
bool mode_change(const char *text, mode_t mask, mode_t *mode);

// The letter that ls has for the type.
char mode_type_letter(mode_t mode);

const char *mode_text(mode_t mode, char text[MODE_TEXT_SIZE]);

mode_t mode_umask(void);

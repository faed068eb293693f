#pragma once

// Turns a forked process into `sh -c command`, with `fd`, unless negative, as descriptor `target`.
_Noreturn void become_shell_command(const char *command, int fd, int target, char **environment);

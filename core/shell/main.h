// The shell as a program.
#pragma once

struct shell;

// Returns the exit status, having freed all that it took. `stack_base` is that of the shell that
// called it, or NULL.
int shell_main(int argc, char **argv, char **environment, const char *stack_base);

// Runs the commands on standard input, with prompts if the shell is interactive.
int shell_run_standard_input(struct shell *sh);

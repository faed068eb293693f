// An exec that starts no program: it calls a utility's main.
#pragma once

// Whether execvp would find the program with these variables. Returns -1 and sets errno if not.
int program_check(const char *program, char **env);

// Each of these is the bottom of a process's stack, which every later exec returns to.
_Noreturn void program_run(const char *program, char **argv, char **env);
int program_run_shell(char **argv, char **env);

// Lets a test run collect the sanitizers' reports from every process, wherever its stderr leads.
// In other builds these do nothing.
#pragma once

#ifdef MOONBOX_SANITIZE
// From now on reports also go to the file that MOONBOX_SANITIZER_LOG names, or that the parent
// passed on.
void sanitizer_start(void);

// Keeps that file open across the next exec, for a program that cannot reach it by its path.
void sanitizer_pass_on(void);

// For a process that ends without running its exit handlers.
void sanitizer_check_leaks(void);
#else
#define sanitizer_start() ((void)0)
#define sanitizer_pass_on() ((void)0)
#define sanitizer_check_leaks() ((void)0)
#endif

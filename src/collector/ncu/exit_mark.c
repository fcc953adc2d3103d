// Loaded into the command under ncu, whose own log is the same for a crash in mid-run and a crash
// in an exit handler. Each process that reaches exit() says so in $RCOMPUTE_EXIT_MARKS.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// glibc runs a thread's destructors before every atexit handler, whenever those were registered.
extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *) __attribute__((weak));
extern void *__dso_handle;

static void mark(void *unused) {
    (void)unused;
    const char *path = getenv("RCOMPUTE_EXIT_MARKS");
    int file = path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666) : -1;
    if (file < 0) return;
    dprintf(file, "==EXIT== Process %d (%s) has begun to exit\n", getpid(),
            program_invocation_short_name);
    close(file);
}

__attribute__((constructor)) static void watch_for_exit(void) {
    // ncu's own launcher loads this too, and exits in order whatever the command does.
    if (strstr(program_invocation_short_name, "TreeLauncher")) return;
    if (__cxa_thread_atexit_impl) __cxa_thread_atexit_impl(mark, NULL, &__dso_handle);
}

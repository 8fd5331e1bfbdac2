// Preloaded into a process, this lets the `Kernel` of guest.py imitate configfs, set the time of
// day and skip sleeps.

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define BILLION 1000000000LL

// Sends one request, and waits for the number that answers it.
static long long ask(const char *verb, const char *argument) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", getenv("STAND_IN_KERNEL"));
    int kernel = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    long long answer;
    if (connect(kernel, (struct sockaddr *)&address, sizeof address) != 0 ||
        dprintf(kernel, "%s %s\n", verb, argument) < 0 ||
        recv(kernel, &answer, sizeof answer, MSG_WAITALL) != sizeof answer) {
        abort();
    }
    close(kernel);
    return answer;
}

int mkdir(const char *path, mode_t mode) {
    return syscall(SYS_mkdirat, AT_FDCWD, path, mode) != 0 ? -1 : ask("made", path);
}

int rmdir(const char *path) {
    ask("removing", path);
    return syscall(SYS_unlinkat, AT_FDCWD, path, AT_REMOVEDIR);
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock != CLOCK_REALTIME) {
        return syscall(SYS_clock_gettime, clock, time);
    }
    long long now = ask("time", "");
    *time = (struct timespec){now / BILLION, now % BILLION};
    return 0;
}

int nanosleep(const struct timespec *time, struct timespec *left) {
    char seconds[32];
    snprintf(seconds, sizeof seconds, "%ld.%09ld", (long)time->tv_sec, time->tv_nsec);
    return ask("sleep", seconds);
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left) {
    // Python's own sleeps are until a moment, and stay real.
    return flags ? syscall(SYS_clock_nanosleep, clock, flags, time, left) : nanosleep(time, left);
}

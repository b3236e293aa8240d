/* Opens and stats a file of the home again and again, and prints the nanoseconds that one turn took. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { TURNS = 10000 };

static long long nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(void) {
    struct stat status;
    close(creat("notes.txt", 0600));
    long long started = nanoseconds();
    for (int turn = 0; turn < TURNS; turn++) {
        if (close(open("notes.txt", O_RDONLY)) != 0 || stat("notes.txt", &status) != 0) return 1;
    }
    printf("%lld\n", (nanoseconds() - started) / TURNS);
    return 0;
}

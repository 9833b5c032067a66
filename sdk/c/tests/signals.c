// The library as a guest in a process that has left its signals as they were.

#define _GNU_SOURCE

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cases.h"
#include "check.h"

// The system does this to a thread that writes to a closed connection, which no test can time. Gives their number.
static int break_the_pipes_of_other_threads(void) {
    DIR *threads = opendir("/proc/self/task");
    CHECK(threads != NULL);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(threads)) != NULL;) {
        const pid_t thread = atoi(entry->d_name);
        if (thread != 0 && thread != gettid() && tgkill(getpid(), thread, SIGPIPE) == 0) count++;
    }
    closedir(threads);
    return count;
}

void a_broken_pipe_does_not_end_the_game(const char *gateway) {
    signal(SIGPIPE, SIG_DFL);
    TwClient *client = new_guest(gateway);
    CHECK(break_the_pipes_of_other_threads() > 0);
    TwCall *call = NULL;
    EXPECT(OK, tw_client_log_in(client, &call));
    EXPECT(OK, finish(call));

    sigset_t own_mask;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &own_mask) == 0 && !sigismember(&own_mask, SIGPIPE));
    EXPECT(OK, tw_client_destroy(client));
}

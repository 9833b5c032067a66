#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static char last_answer[16384];

void check(bool holds, const char *what, const char *file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: expected %s (last error: %s)\n", file, line, what, tw_last_error_message());
    exit(EXIT_FAILURE);
}

double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void rest(void) { nanosleep(&(struct timespec){.tv_nsec = 15000000}, NULL); }

TwResult finish(TwCall *call) {
    TwResult result = TW_RESULT_NOTHING;
    UNTIL(result != TW_RESULT_NOTHING, result = tw_call_poll(call, BUFFER(last_answer)));
    EXPECT(OK, tw_call_destroy(call));
    return result;
}

const char *answer(void) { return last_answer; }

const char *field(const char *json, const char *pointer) {
    static char text[256];
    return tw_json_get(json, pointer, BUFFER(text)) == TW_RESULT_OK ? text : "";
}

bool equal(const char *text, const char *other) { return strcmp(text, other) == 0; }

TwClient *new_guest(const char *gateway) {
    TwClient *client = NULL;
    EXPECT(OK, tw_client_create(gateway, NULL, &client));
    return client;
}

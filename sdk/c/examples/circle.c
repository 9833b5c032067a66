// Walks in a circle in a relay room for five seconds, and prints where the others are.
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "tickwire.h"

static int fail(void) {
    fprintf(stderr, "%s\n", tw_last_error_message());
    return 1;
}

int main(int argc, char **argv) {
    TwClient *client;
    TwSession *session;
    if (tw_client_create(argc > 1 ? argv[1] : "http://127.0.0.1:8080", NULL, &client) < 0) return fail();
    if (tw_client_join(client, &(TwJoin){.mode = "relay"}, &session) < 0) return fail();

    TwStatus status = {0};
    for (float played = 0; tw_session_update(session) == TW_RESULT_OK;) {
        tw_session_status(session, &status);
        if (status.loaded) {
            if (played == 0) tw_relay_spawn(session, "player", &(TwTransform){0}, NULL, 0, NULL);
            played += status.dt;
            if (played > 5) tw_session_leave(session);

            static uint8_t bytes[1 << 17];
            TwEvent event;
            while (tw_room_poll_event(session, &event, &(TwBuffer){bytes, sizeof bytes, 0}) == TW_RESULT_OK)
                if (event.kind == TW_EVENT_KIND_PLAYER_JOINED) printf("seat %u is here\n", event.seat);

            TwEntity entities[256];
            size_t count;
            if (tw_room_sample(session, entities, 256, &count) < 0) return fail();
            for (const TwEntity *it = entities; it < entities + count; it++) {
                const TwVector at = it->transform.position, next = {sinf(played), 1 - cosf(played), 0};
                if (it->own) tw_room_report_move(session, it->id, &(TwTransform){.position = next});
                else printf("%u is at %.2f, %.2f\n", it->id, at.x, at.y);
            }
        }
        tw_session_flush(session);
        nanosleep(&(struct timespec){.tv_nsec = 16000000}, NULL);
    }
    tw_session_status(session, &status);
    const int code = status.end_reason == TW_END_REASON_LEFT ? 0 : fail();
    tw_session_destroy(session);
    tw_client_destroy(client);
    return code;
}

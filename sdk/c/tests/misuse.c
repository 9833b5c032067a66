// A caller's mistakes, which must give errors and leave the library working.

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cases.h"
#include "check.h"
#include "game.h"

static const TwJoin PRIVATE_ROOM = {.mode = "relay", .private_room = true};

void null_pointers_are_errors(const char *gateway) {
    TwClient *client = new_guest(gateway), *unmade = NULL;
    Game game = game_join(client, PRIVATE_ROOM);
    TwSession *session = game.session;
    TwCall *call = NULL;
    char text[64];
    size_t count = 0;

    EXPECT(NULL_POINTER, tw_client_create(NULL, NULL, &unmade));
    CHECK(equal(tw_last_error_message(), "`gateways` is null") && unmade == NULL);
    EXPECT(NULL_POINTER, tw_client_create(gateway, NULL, NULL));
    EXPECT(NULL_POINTER, tw_client_create(gateway, &(TwLogin){.name = "ana"}, &unmade));
    EXPECT(NULL_POINTER, tw_client_destroy(NULL));
    EXPECT(NULL_POINTER, tw_client_log_in(NULL, &call));
    EXPECT(NULL_POINTER, tw_client_log_out(client, NULL));
    EXPECT(NULL_POINTER, tw_client_join_party(client, NULL, &call));
    EXPECT(NULL_POINTER, tw_client_player_id(client, NULL));
    EXPECT(NULL_POINTER, tw_client_player_id(client, &(TwBuffer){.capacity = 64}));
    EXPECT(NULL_POINTER, tw_client_join(client, NULL, &session));
    EXPECT(NULL_POINTER, tw_client_join(client, &PRIVATE_ROOM, NULL));
    EXPECT(NULL_POINTER, tw_call_poll(NULL, BUFFER(text)));
    EXPECT(NULL_POINTER, tw_json_get(NULL, "", BUFFER(text)));
    EXPECT(NULL_POINTER, tw_document_create("{}", NULL));
    EXPECT(NULL_POINTER, tw_document_get(NULL, "", BUFFER(text)));
    EXPECT(NULL_POINTER, tw_document_count(NULL, "", &count));
    EXPECT(NULL_POINTER, tw_document_destroy(NULL));
    EXPECT(NULL_POINTER, tw_session_update(NULL));
    EXPECT(NULL_POINTER, tw_session_status(session, NULL));
    EXPECT(NULL_POINTER, tw_session_stats(session, NULL));
    EXPECT(NULL_POINTER, tw_room_sample(session, NULL, 8, &count));
    EXPECT(NULL_POINTER, tw_room_sample(session, game.entities, 8, NULL));
    EXPECT(NULL_POINTER, tw_room_report_move(session, 1, NULL));
    EXPECT(NULL_POINTER, tw_room_send(session, NULL, 4, 0, NULL));
    EXPECT(NULL_POINTER, tw_room_poll_event(session, NULL, BUFFER(text)));
    EXPECT(NULL_POINTER, tw_room_poll_step(session, 0, &(TwStep){0}, NULL));
    EXPECT(NULL_POINTER, tw_relay_spawn(session, NULL, &(TwTransform){0}, NULL, 0, NULL));
    EXPECT(NULL_POINTER, tw_relay_emit(session, NULL, NULL, 0, NULL));
    EXPECT(NULL_POINTER, tw_relay_finish(session, NULL, 1, NULL, NULL));

    // The failed joins have not replaced the session.
    game_spawn(&game);
    game_leave(&game);
    EXPECT(OK, tw_client_destroy(client));
}

// Takes events until one does not fit, and says whether that has happened.
static bool overflows(TwSession *session, TwBuffer *buffer) {
    EXPECT(OK, tw_session_flush(session));
    EXPECT(OK, tw_session_update(session));
    TwEvent event;
    TwResult result;
    do result = tw_room_poll_event(session, &event, buffer);
    while (result == TW_RESULT_OK);
    return result == TW_RESULT_BUFFER_TOO_SMALL;
}

void small_buffers_are_errors_that_lose_nothing(const char *gateway) {
    TwClient *client = new_guest(gateway);
    Game game = game_join(client, PRIVATE_ROOM);
    game_spawn(&game);

    size_t count = 0;
    EXPECT(BUFFER_TOO_SMALL, tw_room_sample(game.session, NULL, 0, &count));
    CHECK(count == 1);
    TwBuffer measure = {0};
    EXPECT(BUFFER_TOO_SMALL, tw_client_poll_credentials(client, &measure));
    // On the heap, where valgrind sees a byte too many.
    TwBuffer exact = {.data = malloc(measure.length + 1), .capacity = measure.length};
    EXPECT(BUFFER_TOO_SMALL, tw_client_poll_credentials(client, &exact));
    exact.capacity++;
    EXPECT(OK, tw_client_poll_credentials(client, &exact));
    CHECK(strlen((const char *)exact.data) == measure.length);
    free(exact.data);

    const char line[] = "a line of chat that is much longer than the id of a match, or anything else that is said here";
    char small[64], large[sizeof line];
    TwBuffer *buffer = BUFFER(small);
    bool overflowed = false;
    EXPECT(OK, tw_room_chat(game.session, line));
    UNTIL(overflowed, overflowed = overflows(game.session, buffer));
    CHECK(buffer->length == strlen(line));
    TwEvent event;
    EXPECT(OK, tw_room_poll_event(game.session, &event, BUFFER(large)));
    CHECK(event.kind == TW_EVENT_KIND_CHAT && event.seat == game.status.seat && equal(large, line));

    game_leave(&game);
    EXPECT(OK, tw_client_destroy(client));
}

void bad_text_and_arguments_are_errors(const char *gateway) {
    const char *const not_utf8 = "caf\xe9";
    TwClient *client = new_guest(gateway), *unmade = NULL;
    Game game = game_join(client, PRIVATE_ROOM);
    TwSession *session = game.session;
    TwCall *call = NULL;
    const uint32_t own = game_spawn(&game);

    EXPECT(INVALID_UTF8, tw_client_create(not_utf8, NULL, &unmade));
    EXPECT(INVALID_UTF8, tw_client_create(gateway, &(TwLogin){.name = "ana", .password = not_utf8}, &unmade));
    EXPECT(INVALID_UTF8, tw_client_join(client, &(TwJoin){.mode = "relay", .name = not_utf8}, &session));
    EXPECT(INVALID_UTF8, tw_client_save_data(client, 0, not_utf8, &call));
    EXPECT(INVALID_UTF8, tw_room_chat(session, not_utf8));
    CHECK(strncmp(tw_last_error_message(), "`line`: ", 8) == 0);

    EXPECT(INVALID_ARGUMENT, tw_client_create("", NULL, &unmade));
    EXPECT(INVALID_ARGUMENT, tw_client_create("no-scheme", NULL, &unmade));
    EXPECT(INVALID_ARGUMENT, tw_client_create(gateway, &(TwLogin){.credentials = "{"}, &unmade));
    EXPECT(INVALID_ARGUMENT, tw_client_create(gateway, &(TwLogin){.reserved[7] = 1}, &unmade));
    EXPECT(INVALID_ARGUMENT, tw_client_join(client, &(TwJoin){0}, &session));
    EXPECT(INVALID_ARGUMENT, tw_client_join(client, &(TwJoin){.mode = "relay", .reserved[0] = 1}, &session));
    EXPECT(INVALID_ARGUMENT, tw_client_save_data(client, 0, "[]", &call));
    EXPECT(INVALID_ARGUMENT, tw_room_report_move(session, own, &(TwTransform){.position.x = NAN}));
    EXPECT(INVALID_ARGUMENT, tw_room_report_move(session, own, &(TwTransform){.position.x = 1e30f}));
    EXPECT(INVALID_ARGUMENT, tw_room_report_move_at(session, own, &(TwTransform){0}, INFINITY));
    EXPECT(INVALID_ARGUMENT, tw_room_send(session, (const uint8_t *)"", SIZE_MAX, 0, NULL));
    EXPECT(INVALID_ARGUMENT, tw_session_set_smoothing(session, NAN));
    EXPECT(INVALID_ARGUMENT, tw_session_simulate_link(session, 0, 0, 101));
    game_leave(&game);

    game = game_start(client, (TwJoin){.room_code = "NOROOM"});
    UNTIL(game.status.phase == TW_PHASE_ENDED, game_frame(&game));
    CHECK(game.status.end_reason == TW_END_REASON_NOT_ADMITTED && equal(tw_last_error_code(), "room_not_found"));
    EXPECT(SESSION_ENDED, tw_room_chat(game.session, "hello"));
    EXPECT(OK, tw_session_destroy(game.session));
    EXPECT(OK, tw_client_destroy(client));
}

void destroyed_handles_are_errors(const char *gateway) {
    TwClient *client = new_guest(gateway);
    TwCall *call = NULL;
    char text[64];
    EXPECT(OK, tw_client_log_in(client, &call));
    const Game game = game_start(client, PRIVATE_ROOM);
    EXPECT(INVALID_HANDLE, tw_session_update((TwSession *)client));

    EXPECT(OK, tw_client_destroy(client));
    EXPECT(INVALID_HANDLE, tw_client_destroy(client));
    EXPECT(INVALID_HANDLE, tw_client_player_id(client, BUFFER(text)));
    EXPECT(OK, finish(call));
    EXPECT(INVALID_HANDLE, tw_call_poll(call, BUFFER(text)));
    EXPECT(OK, tw_session_destroy(game.session));
    EXPECT(INVALID_HANDLE, tw_session_update(game.session));
    EXPECT(INVALID_HANDLE, tw_room_chat(game.session, "hello"));
}

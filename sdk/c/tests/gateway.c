// Accounts, saved data, the queue, parties, boards and maintenance.

#include <stdio.h>
#include <stdlib.h>

#include "cases.h"
#include "check.h"
#include "game.h"

void saves_data_and_logs_in_by_password(const char *gateway) {
    TwClient *guest = new_guest(gateway), *returning = NULL;
    TwCall *call = NULL;
    EXPECT(OK, tw_client_saved_data(guest, &call));
    EXPECT(OK, finish(call));
    const uint64_t version = strtoull(field(answer(), "/version"), NULL, 10);
    EXPECT(OK, tw_client_save_data(guest, version, "{\"level\":7}", &call));
    EXPECT(OK, finish(call));
    EXPECT(OK, tw_client_save_data(guest, version, "{\"level\":1}", &call));
    EXPECT(REFUSED, finish(call));
    CHECK(equal(tw_last_error_code(), "version_conflict"));
    EXPECT(OK, tw_client_add_password(guest, "ritchie", "a long password", &call));
    EXPECT(OK, finish(call));

    EXPECT(OK, tw_client_create(gateway, &(TwLogin){.name = "ritchie", .password = "a long password"}, &returning));
    EXPECT(OK, tw_client_saved_data(returning, &call));
    EXPECT(OK, finish(call));
    CHECK(equal(field(answer(), "/client/level"), "7"));
    EXPECT(OK, tw_client_export_account(returning, &call));
    EXPECT(OK, finish(call));
    CHECK(equal(field(answer(), "/name"), "ritchie") && equal(field(answer(), "/data/client/level"), "7"));
    EXPECT(OK, tw_client_delete_account(returning, &call));
    EXPECT(OK, finish(call));
    EXPECT(OK, tw_client_destroy(guest));
    EXPECT(OK, tw_client_destroy(returning));
}

void a_device_that_was_shut_out_signs_in_again(const char *gateway) {
    TwClient *phone = new_guest(gateway), *laptop = NULL;
    TwCall *call = NULL;
    EXPECT(OK, tw_client_add_password(phone, "thompson", "the first password", &call));
    EXPECT(OK, finish(call));
    Game game = game_join(phone, (TwJoin){.mode = "relay", .private_room = true});
    TwPlayer me;
    size_t count = 0;
    EXPECT(OK, tw_room_players(game.session, &me, 1, &count));
    CHECK(me.name_is_registered);

    EXPECT(OK, tw_client_create(gateway, &(TwLogin){.name = "thompson", .password = "the first password"}, &laptop));
    EXPECT(OK, tw_client_change_password(laptop, "the first password", "the second password", &call));
    EXPECT(OK, finish(call));
    UNTIL(game.status.phase == TW_PHASE_ENDED, game_frame(&game));
    CHECK(game.status.end_reason == TW_END_REASON_LOGGED_OUT);
    EXPECT(OK, tw_session_destroy(game.session));
    EXPECT(OK, tw_client_profile(phone, &call));
    EXPECT(LOGGED_OUT, finish(call));
    CHECK(equal(tw_last_error_code(), "sign_in_required"));

    EXPECT(NULL_POINTER, tw_client_sign_in(phone, NULL, &call));
    EXPECT(OK, tw_client_sign_in(phone, &(TwLogin){.name = "thompson", .password = "the second password"}, &call));
    EXPECT(OK, finish(call));
    EXPECT(OK, tw_client_add_device(phone, &call));
    EXPECT(OK, finish(call));
    EXPECT(OK, tw_client_destroy(phone));
    EXPECT(OK, tw_client_destroy(laptop));
}

static size_t player_count(const Game *game) {
    TwPlayer players[2];
    size_t count = 0;
    return tw_room_players(game->session, players, 2, &count) == TW_RESULT_OK ? count : 0;
}

void queues_and_is_seated_with_a_party(const char *gateway) {
    TwClient *leader = new_guest(gateway), *member = new_guest(gateway);
    Game alone = game_start(leader, (TwJoin){.mode = "duel"});
    UNTIL(alone.status.phase == TW_PHASE_QUEUED, game_frame(&alone));
    CHECK(alone.status.queue_position == 1);
    EXPECT(NOT_READY, tw_room_chat(alone.session, "anybody?"));
    game_leave(&alone);

    TwCall *call = NULL;
    size_t members = 0;
    EXPECT(OK, tw_client_create_party(leader, &call));
    EXPECT(OK, finish(call));
    EXPECT(OK, tw_client_join_party(member, field(answer(), "/code"), &call));
    EXPECT(OK, finish(call));
    EXPECT(OK, tw_json_count(answer(), "/members", &members));
    CHECK(members == 2);

    Game ana = game_start(leader, (TwJoin){.mode = "duel", .with_party = true});
    char missing[128], member_id[64];
    UNTIL(ana.status.waiting_for_count == 1, game_frame(&ana));
    EXPECT(OK, tw_session_waiting_for(ana.session, BUFFER(missing)));
    EXPECT(OK, tw_client_player_id(member, BUFFER(member_id)));
    CHECK(equal(field(missing, "/0"), member_id));
    Game ben = game_start(member, (TwJoin){.follow_party = true});
    UNTIL(player_count(&ana) == 2 && player_count(&ben) == 2, (game_frame(&ana), game_frame(&ben)));
    game_leave(&ana);
    game_leave(&ben);
    EXPECT(OK, tw_client_destroy(leader));
    EXPECT(OK, tw_client_destroy(member));
}

static size_t entries_of(TwClient *client, TwBoardQuery query) {
    TwCall *call = NULL;
    size_t count = 0;
    query.mode = "horde";
    EXPECT(OK, tw_client_query_leaderboards(client, &query, &call));
    EXPECT(OK, finish(call));
    EXPECT(OK, tw_json_count(answer(), "/boards/0/entries", &count));
    return count;
}

void reads_a_past_season_in_pages_and_around_a_player(const char *gateway) {
    TwClient *client = new_guest(gateway);
    CHECK(entries_of(client, (TwBoardQuery){0}) == 0 && equal(field(answer(), "/season"), "2"));
    CHECK(entries_of(client, (TwBoardQuery){.board = "score", .season = 1, .limit = 2}) == 2);
    CHECK(entries_of(client, (TwBoardQuery){.cursor = field(answer(), "/boards/0/next_cursor")}) == 1);

    char last[64];
    snprintf(last, sizeof last, "%s", field(answer(), "/boards/0/entries/0/player_id"));
    CHECK(entries_of(client, (TwBoardQuery){.around = last, .season = 1, .limit = 2}) == 2);
    CHECK(equal(field(answer(), "/boards/0/entries/1/player_id"), last));
    EXPECT(OK, tw_client_destroy(client));
}

void is_told_of_maintenance(const char *gateway) {
    TwClient *client = new_guest(gateway);
    Game game = game_start(client, (TwJoin){.mode = "horde"});
    UNTIL(game.status.phase == TW_PHASE_ENDED, game_frame(&game));
    CHECK(game.status.end_reason == TW_END_REASON_MAINTENANCE);
    EXPECT(SESSION_ENDED, tw_session_update(game.session));
    CHECK(equal(tw_last_error_code(), "maintenance"));
    CHECK(equal(tw_last_error_message(), "closed for maintenance: Back at noon"));
    EXPECT(OK, tw_session_destroy(game.session));
    EXPECT(OK, tw_client_destroy(client));
}

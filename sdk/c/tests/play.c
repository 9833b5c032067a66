// Playing in a room.

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cases.h"
#include "check.h"
#include "game.h"

// The relay bot answers the first with the second.
enum { PING = 1, PONG = 2 };

static void frames(Game *game, Game *other) {
    game_frame(game);
    game_frame(other);
}

static void step_towards(Game *game, uint32_t id, float x) {
    TwEntity own;
    EXPECT(OK, tw_room_entity(game->session, id, &own));
    const float reach = 4 * fminf(game->status.dt, 0.1f);
    own.transform.position.x += fmaxf(-reach, fminf(reach, x - own.transform.position.x));
    EXPECT(OK, tw_room_report_move(game->session, id, &own.transform));
}

static bool draws_at(const Game *game, uint32_t seat, float x) {
    const TwEntity *entity = game_player_of(game, seat);
    return entity != NULL && fabsf(entity->transform.position.x - x) < 0.02f;
}

// Only another client can tell that a move has gone through the server.
static void walk_in_view(Game *game, uint32_t id, float x, Game *witness) {
    UNTIL(draws_at(witness, game->status.seat, x), (frames(game, witness), step_towards(game, id, x)));
    CHECK(game->moves_refused == 0);
}

static float distance(TwVector from, TwVector to) { return hypotf(to.x - from.x, to.y - from.y); }

static void see_move(Game *game, uint32_t seat, Game *witness) {
    UNTIL(game_player_of(game, seat) != NULL, frames(game, witness));
    const TwVector start = game_player_of(game, seat)->transform.position;
    UNTIL(distance(start, game_player_of(game, seat)->transform.position) > 1, frames(game, witness));
}

static void ping(Game *game, uint32_t seat, const char *text) {
    const TwRelayEmit emit = {.code = PING, .to_seat = seat};
    EXPECT(OK, tw_relay_emit(game->session, &emit, (const uint8_t *)text, strlen(text), NULL));
}

static void hear_pong(Game *game, uint32_t seat, const char *text, Game *witness) {
    UNTIL(equal(game->heard_body, text), frames(game, witness));
    CHECK(game->heard.code == PONG && game->heard.sender == seat);
}

static uint32_t leader_of(const Game *game) {
    TwRelayShared shared;
    char data[64];
    EXPECT(OK, tw_relay_read_shared(game->session, &shared, BUFFER(data)));
    return shared.leader;
}

static TwResult log_in(TwClient *client) {
    TwCall *call = NULL;
    EXPECT(OK, tw_client_log_in(client, &call));
    return finish(call);
}

static bool has_open_room(TwClient *client) {
    TwCall *call = NULL;
    EXPECT(OK, tw_client_open_rooms(client, "relay", NULL, &call));
    EXPECT(OK, finish(call));
    return equal(field(answer(), "/items/0/state"), "playing");
}

static Game join_room_of(const Game *host, TwClient *client, bool no_udp) {
    char description[2048];
    EXPECT(OK, tw_room_describe(host->session, BUFFER(description)));
    return game_join(client, (TwJoin){.room_code = field(description, "/code"), .no_udp = no_udp});
}

void plays_beside_a_bot_and_resumes(const char *gateway) {
    TwClient *client = new_guest(gateway), *friend = new_guest(gateway);
    char text[64];
    EXPECT(NOTHING, tw_client_player_id(client, BUFFER(text)));
    // Valgrind translates code as it first runs, so on a busy machine the first call can outlast its timeout.
    TwResult logged_in = TW_RESULT_UNREACHABLE;
    UNTIL(logged_in != TW_RESULT_UNREACHABLE, logged_in = log_in(client));
    EXPECT(OK, logged_in);
    EXPECT(OK, tw_client_player_id(client, BUFFER(text)));
    CHECK(equal(text, field(answer(), "/player_id")));

    bool bot_plays = false;
    UNTIL(bot_plays, bot_plays = has_open_room(client));
    Game game = game_join(client, (TwJoin){.mode = "relay", .name = "Zoë"});
    Game witness = join_room_of(&game, friend, true);
    const uint32_t seat = game.status.seat, bot = leader_of(&game), own = game_spawn(&game);
    EXPECT(OK, tw_room_player_name(game.session, bot, BUFFER(text)));
    CHECK(equal(text, "Bot 1"));
    EXPECT(OK, tw_room_player_name(witness.session, seat, BUFFER(text)));
    CHECK(equal(text, "Zoë"));

    EXPECT(OK, tw_session_set_smoothing(game.session, 0.2f));
    UNTIL(game.status.udp, frames(&game, &witness));
    walk_in_view(&game, own, 2, &witness);
    see_move(&game, bot, &witness);
    ping(&game, bot, "before");
    hear_pong(&game, bot, "before", &witness);
    EXPECT(NOT_OWNED, tw_room_report_move(game.session, game_player_of(&game, bot)->id, &(TwTransform){0}));

    const TwStats before = game.stats;
    EXPECT(OK, tw_session_cut_connection(game.session));
    ping(&game, bot, "during");
    UNTIL(game.stats.resumes > before.resumes && game.stats.udp_bindings > before.udp_bindings && game.status.udp,
          frames(&game, &witness));
    CHECK(game.status.seat == seat && game.stats.connections_lost > before.connections_lost);
    hear_pong(&game, bot, "during", &witness);
    walk_in_view(&game, own, 0, &witness);
    see_move(&game, bot, &witness);

    EXPECT(OK, tw_session_suspend(game.session));
    UNTIL(game.status.phase == TW_PHASE_SUSPENDED, frames(&game, &witness));
    EXPECT(OK, tw_session_resume(game.session));
    EXPECT(OK, tw_session_simulate_link(game.session, 150, 0, 0));
    ping(&game, bot, "after");
    hear_pong(&game, bot, "after", &witness);
    UNTIL(game.stats.ping > 0.25f, frames(&game, &witness));
    CHECK(witness.stats.udp_bindings == 0);

    game_leave(&game);
    game_leave(&witness);
    EXPECT(OK, tw_client_destroy(client));
    EXPECT(OK, tw_client_destroy(friend));
}

void a_restarted_game_reclaims_its_seat(const char *gateway) {
    TwClient *client = new_guest(gateway);
    Game game = game_join(client, (TwJoin){.mode = "relay", .private_room = true});
    const uint32_t seat = game.status.seat, own = game_spawn(&game);
    char saved[4096];
    EXPECT(OK, tw_client_poll_credentials(client, BUFFER(saved)));
    EXPECT(NOTHING, tw_client_poll_credentials(client, BUFFER(saved)));
    EXPECT(OK, tw_client_destroy(client));
    EXPECT(OK, tw_session_destroy(game.session));

    EXPECT(OK, tw_client_create(gateway, &(TwLogin){.credentials = saved}, &client));
    game = game_join(client, (TwJoin){.held_seat = true});
    UNTIL(game_player_of(&game, seat) != NULL, game_frame(&game));
    CHECK(game.status.seat == seat && game_player_of(&game, seat)->id == own);
    game_leave(&game);
    EXPECT(OK, tw_client_destroy(client));
}

static bool has_state(const Game *game, uint32_t id, const char *state) {
    char data[64];
    return tw_room_entity_state(game->session, id, BUFFER(data)) == TW_RESULT_OK && equal(data, state);
}

static bool shares(const Game *game, const char *text) {
    char data[64];
    return tw_relay_read_shared(game->session, &(TwRelayShared){0}, BUFFER(data)) == TW_RESULT_OK && equal(data, text);
}

void a_leader_runs_a_room_that_a_friend_joins_by_code(const char *gateway) {
    TwClient *host = new_guest(gateway), *friend = new_guest(gateway);
    Game ana = game_join(host, (TwJoin){.mode = "relay", .private_room = true});
    const uint32_t own = game_spawn(&ana);
    Game ben = join_room_of(&ana, friend, false);
    CHECK(leader_of(&ben) == ana.status.seat);

    EXPECT(OK, tw_relay_set_shared(ana.session, (const uint8_t *)"wave 3", 6, NULL));
    EXPECT(OK, tw_relay_set_state(ana.session, own, (const uint8_t *)"angry", 5, NULL));
    EXPECT(OK, tw_relay_teleport(ana.session, own, &(TwTransform){.position.x = 300}, NULL));
    EXPECT(OK, tw_relay_despawn(ben.session, own, NULL));
    UNTIL(shares(&ben, "wave 3") && has_state(&ben, own, "angry") && draws_at(&ben, ana.status.seat, 300) &&
              strncmp(ben.refusal, "not_owner:", 10) == 0,
          frames(&ana, &ben));
    EXPECT(OK, tw_relay_hand_over(ana.session, own, ben.status.seat, NULL));
    UNTIL(draws_at(&ben, ben.status.seat, 300), frames(&ana, &ben));

    const TwRelayStanding winner = {.seat = ben.status.seat, .rank = 1, .score = 12, .stats_json = "{\"hits\":3}"};
    EXPECT(OK, tw_relay_finish(ana.session, &winner, 1, "{\"waves\":4}", NULL));
    UNTIL(ben.result[0] != '\0', frames(&ana, &ben));
    CHECK(equal(field(ben.result, "/unverified"), "true") && equal(field(ben.result, "/summary/waves"), "4"));
    CHECK(equal(field(ben.result, "/players/1/stats/hits"), "3"));

    game_leave(&ana);
    game_leave(&ben);
    EXPECT(OK, tw_client_destroy(host));
    EXPECT(OK, tw_client_destroy(friend));
}

static bool holds(const Game *viewer, uint32_t seat, const char *text) {
    char hand[64];
    return tw_room_private_player_state(viewer->session, seat, BUFFER(hand)) == TW_RESULT_OK && equal(hand, text);
}

void a_team_keeps_a_secret_from_a_spectator(const char *gateway) {
    TwClient *host = new_guest(gateway), *friend = new_guest(gateway);
    Game ana = game_join(host, (TwJoin){.mode = "pairs", .private_room = true, .has_team = true, .team = 1});
    char room[1024], code[32];
    EXPECT(OK, tw_room_describe(ana.session, BUFFER(room)));
    snprintf(code, sizeof(code), "%s", field(room, "/code"));
    Game ben = game_join(friend, (TwJoin){.room_code = code, .spectate = true});

    TwPlayer seated;
    size_t count;
    EXPECT(OK, tw_room_players(ben.session, &seated, 1, &count));
    CHECK(count == 1 && seated.has_team && seated.team == 1);
    EXPECT(OK, tw_room_spectators(ben.session, &seated, 1, &count));
    CHECK(count == 1 && seated.seat == ben.status.seat && !seated.has_team);
    EXPECT(OK, tw_room_follow_player(ben.session, ana.status.seat));
    EXPECT(INVALID_ARGUMENT, tw_room_chat_to_team(ben.session, "psst"));

    const TwRelayAudience team = {.kind = TW_AUDIENCE_TEAM, .number = 1};
    EXPECT(OK, tw_relay_set_private_state(ana.session, 0, &team, (const uint8_t *)"ace", 3, NULL));
    UNTIL(holds(&ana, ana.status.seat, "ace"), frames(&ana, &ben));
    const TwRelayEmit to_team = {.code = PING, .to = team};
    const TwRelayEmit to_spectators = {.code = PONG, .to.kind = TW_AUDIENCE_SPECTATORS};
    EXPECT(OK, tw_relay_emit(ana.session, &to_team, NULL, 0, NULL));
    EXPECT(OK, tw_relay_emit(ana.session, &to_spectators, NULL, 0, NULL));
    UNTIL(ana.heard.code == PING && ben.heard.code == PONG, frames(&ana, &ben));
    CHECK(!holds(&ben, ana.status.seat, "ace"));

    game_leave(&ben);
    game_leave(&ana);
    EXPECT(OK, tw_client_destroy(host));
    EXPECT(OK, tw_client_destroy(friend));
}

typedef struct {
    uint32_t id;
    uint64_t last_live_tick;
    int live_steps, confirmed_steps;
} Wave;

static void take_steps(const Game *game, Wave *wave) {
    static uint8_t bytes[1 << 17];
    TwBuffer *buffer = BUFFER(bytes);
    TwStep step;
    TwResult result;
    while ((result = tw_room_poll_step(game->session, UINT64_MAX, &step, buffer)) == TW_RESULT_OK) {
        if (wave->id == 0) {
            CHECK((step.action == TW_STEP_ACTION_SPAWN || step.action == TW_STEP_ACTION_RESTORE) && buffer->length > 0);
            wave->id = step.id;
        } else if (step.id == wave->id && step.action == TW_STEP_ACTION_LIVE) {
            CHECK(wave->live_steps++ == 0 || step.tick == wave->last_live_tick + 1);
            wave->last_live_tick = step.tick;
        } else if (step.id == wave->id && step.action == TW_STEP_ACTION_REPLAY_CONFIRMED) {
            wave->confirmed_steps++;
        }
    }
    EXPECT(NOTHING, result);
    uint64_t first = 0, end = 1;
    EXPECT(OK, tw_room_due_ticks(game->session, &first, &end));
    CHECK(first >= end);
}

void gets_the_steps_of_a_simulated_object(const char *gateway) {
    TwClient *client = new_guest(gateway);
    Game game = game_join(client, (TwJoin){.mode = "wave", .private_room = true});
    Wave wave = {0};
    UNTIL(wave.live_steps >= 10 && wave.confirmed_steps >= 10, (game_frame(&game), take_steps(&game, &wave)));
    game_leave(&game);
    EXPECT(OK, tw_client_destroy(client));
}

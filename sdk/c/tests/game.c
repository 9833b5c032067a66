#include "game.h"

#include <stdio.h>

#include "check.h"

Game game_start(TwClient *client, TwJoin join) {
    Game game = {0};
    EXPECT(OK, tw_client_join(client, &join, &game.session));
    return game;
}

Game game_join(TwClient *client, TwJoin join) {
    Game game = game_start(client, join);
    UNTIL(game.status.loaded || game.status.phase == TW_PHASE_ENDED, game_frame(&game));
    CHECK(game.status.phase == TW_PHASE_PLAYING);
    return game;
}

static void take_events(Game *game) {
    char bytes[sizeof game->result] = "";
    TwBuffer *buffer = BUFFER(bytes);
    TwEvent event;
    TwResult result;
    while ((result = tw_room_poll_event(game->session, &event, buffer)) == TW_RESULT_OK) {
        if (event.kind == TW_EVENT_KIND_GAME) {
            tw_relay_read_event(buffer->data, buffer->length, &game->heard, BUFFER(game->heard_body));
        } else if (event.kind == TW_EVENT_KIND_REFUSED) {
            snprintf(game->refusal, sizeof game->refusal, "%.255s", bytes);
        } else if (event.kind == TW_EVENT_KIND_MATCH_ENDED) {
            snprintf(game->result, sizeof game->result, "%s", bytes);
        } else if (event.kind == TW_EVENT_KIND_PLACED && event.refusal != TW_MOVE_REFUSAL_NOT_REFUSED) {
            game->moves_refused++;
        }
    }
    EXPECT(NOTHING, result);
}

void game_frame(Game *game) {
    EXPECT(OK, tw_session_flush(game->session));
    const TwResult updated = tw_session_update(game->session);
    EXPECT(OK, tw_session_status(game->session, &game->status));
    EXPECT(OK, tw_session_stats(game->session, &game->stats));
    CHECK(updated == (game->status.phase == TW_PHASE_ENDED ? TW_RESULT_SESSION_ENDED : TW_RESULT_OK));
    if (game->status.seat == 0) return;
    EXPECT(OK, tw_room_sample(game->session, game->entities, ENTITIES_MAX, &game->entity_count));
    take_events(game);
}

void game_leave(Game *game) {
    EXPECT(OK, tw_session_leave(game->session));
    UNTIL(game->status.phase == TW_PHASE_ENDED, game_frame(game));
    CHECK(game->status.end_reason == TW_END_REASON_LEFT);
    EXPECT(OK, tw_session_destroy(game->session));
}

uint32_t game_spawn(Game *game) {
    uint32_t key = 0;
    EXPECT(OK, tw_relay_spawn(game->session, "player", &(TwTransform){0}, NULL, 0, &key));
    const TwEntity *own = NULL;
    UNTIL((own = game_player_of(game, game->status.seat)) != NULL, game_frame(game));
    CHECK(own->own && own->key == key);
    return own->id;
}

const TwEntity *game_player_of(const Game *game, uint32_t seat) {
    uint32_t kind = 0;
    EXPECT(OK, tw_room_find_kind(game->session, "player", &kind));
    for (size_t index = 0; index < game->entity_count; index++) {
        const TwEntity *entity = &game->entities[index];
        if (entity->kind == kind && entity->owner == seat) return entity;
    }
    return NULL;
}

// A game's loop, which keeps what the tests ask about.

#ifndef GAME_H
#define GAME_H

#include "tickwire.h"

enum { ENTITIES_MAX = 64 };

typedef struct {
    TwSession *session;
    TwStatus status;
    TwStats stats;
    TwEntity entities[ENTITIES_MAX];
    size_t entity_count;
    // The last relay event, refusal and match result.
    TwRelayEvent heard;
    char heard_body[64];
    char refusal[256];
    char result[2048];
    // How often the server has refused a move.
    int moves_refused;
} Game;

// Starts joining, and does not wait.
Game game_start(TwClient *client, TwJoin join);
// Joins, and waits until the room is ready to play in.
Game game_join(TwClient *client, TwJoin join);
void game_frame(Game *game);
// Frees the seat and destroys the session.
void game_leave(Game *game);

// Spawns a `player` at the origin, and gives its id.
uint32_t game_spawn(Game *game);
// A visible entity of the kind `player` that this seat owns, or null.
const TwEntity *game_player_of(const Game *game, uint32_t seat);

#endif

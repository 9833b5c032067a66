-- Moments are microseconds since the Unix epoch, flags are 0 or 1 and JSON is text, so that one query serves both
-- databases. Keys that are compared by order use the "C" collation, which is SQLite's.

CREATE TABLE players (
    id            TEXT COLLATE "C" PRIMARY KEY,
    created_at    BIGINT NOT NULL,
    -- These three are null for an account without a password. The key is the name in lower case.
    name          TEXT,
    name_key      TEXT COLLATE "C",
    password_hash TEXT,
    -- A reason with no end is a ban for ever.
    ban_reason    TEXT,
    ban_until     BIGINT,
    data_version  BIGINT NOT NULL DEFAULT 0,
    client_data   TEXT NOT NULL DEFAULT '{}',
    server_data   TEXT NOT NULL DEFAULT '{}',
    -- For each key of server_data, the end of the latest match that changed it.
    server_stamps TEXT NOT NULL DEFAULT '{}'
);
CREATE UNIQUE INDEX players_by_name ON players (name_key) WHERE name_key IS NOT NULL;

CREATE TABLE identities (
    -- A hash of the identity, since a device id is a secret.
    id         TEXT COLLATE "C" PRIMARY KEY,
    player_id  TEXT COLLATE "C" NOT NULL REFERENCES players ON DELETE CASCADE,
    kind       TEXT NOT NULL,
    label      TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX identities_by_player ON identities (player_id);

-- One row for each family of refresh tokens. It holds hashes, never a token.
CREATE TABLE logins (
    id            TEXT COLLATE "C" PRIMARY KEY,
    player_id     TEXT COLLATE "C" NOT NULL REFERENCES players ON DELETE CASCADE,
    salt          TEXT NOT NULL,
    current_hash  TEXT NOT NULL,
    previous_hash TEXT,
    expires_at    BIGINT NOT NULL
);
CREATE INDEX logins_by_player ON logins (player_id);
CREATE INDEX logins_by_expiry ON logins (expires_at);

CREATE TABLE matches (
    id         TEXT COLLATE "C" PRIMARY KEY,
    room_id    TEXT NOT NULL,
    mode       TEXT NOT NULL,
    map        TEXT NOT NULL,
    server_id  TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    ended_at   BIGINT NOT NULL,
    ending     TEXT NOT NULL,
    unverified BIGINT NOT NULL,
    summary    TEXT NOT NULL
);

CREATE TABLE match_players (
    match_id  TEXT COLLATE "C" NOT NULL REFERENCES matches ON DELETE CASCADE,
    player_id TEXT COLLATE "C" NOT NULL REFERENCES players ON DELETE CASCADE,
    -- Repeated from the match, so that a page of history is one range of an index.
    ended_at  BIGINT NOT NULL,
    name      TEXT NOT NULL,
    rank      BIGINT,
    score     DOUBLE PRECISION,
    stats     TEXT NOT NULL,
    PRIMARY KEY (match_id, player_id)
);
CREATE INDEX match_players_by_player ON match_players (player_id, ended_at, match_id);

CREATE TABLE ratings (
    player_id   TEXT COLLATE "C" NOT NULL REFERENCES players ON DELETE CASCADE,
    mode        TEXT COLLATE "C" NOT NULL,
    rating      DOUBLE PRECISION NOT NULL,
    uncertainty DOUBLE PRECISION NOT NULL,
    matches     BIGINT NOT NULL,
    PRIMARY KEY (player_id, mode)
);

CREATE TABLE boards (
    mode            TEXT COLLATE "C" NOT NULL,
    name            TEXT COLLATE "C" NOT NULL,
    lower_is_better BIGINT NOT NULL,
    PRIMARY KEY (mode, name)
);

-- Each player's best on each board.
CREATE TABLE scores (
    player_id   TEXT COLLATE "C" NOT NULL REFERENCES players ON DELETE CASCADE,
    mode        TEXT COLLATE "C" NOT NULL,
    board       TEXT COLLATE "C" NOT NULL,
    name        TEXT NOT NULL,
    score       DOUBLE PRECISION NOT NULL,
    -- The score, negated where higher is better, so that the best always sorts first.
    sort_key    DOUBLE PRECISION NOT NULL,
    match_id    TEXT NOT NULL,
    achieved_at BIGINT NOT NULL,
    PRIMARY KEY (player_id, mode, board)
);
CREATE INDEX scores_by_rank ON scores (mode, board, sort_key, achieved_at);

-- No foreign key: these arrive in batches, which one deleted account must not spoil.
CREATE TABLE disconnects (
    player_id TEXT COLLATE "C" NOT NULL,
    at        BIGINT NOT NULL,
    reason    TEXT NOT NULL,
    room_id   TEXT NOT NULL,
    PRIMARY KEY (player_id, at, reason)
);
CREATE INDEX disconnects_by_age ON disconnects (at);

CREATE TABLE settings (
    id         BIGINT PRIMARY KEY CHECK (id = 1),
    player_cap BIGINT
);
INSERT INTO settings (id) VALUES (1);

CREATE TABLE audit (
    -- A version 7 UUID, so entries sort by time.
    id         TEXT COLLATE "C" PRIMARY KEY,
    at         BIGINT NOT NULL,
    action     TEXT NOT NULL,
    target     TEXT NOT NULL,
    detail     TEXT NOT NULL,
    outcome    TEXT NOT NULL,
    address    TEXT NOT NULL,
    request_id TEXT NOT NULL
);

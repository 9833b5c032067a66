-- Staff with tokens of their own. A token is kept only as its hash.
CREATE TABLE admins (
    id         TEXT NOT NULL PRIMARY KEY,
    name       TEXT NOT NULL,
    role       TEXT NOT NULL,
    token_hash TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);
CREATE UNIQUE INDEX admins_by_name ON admins (name) WHERE revoked_at IS NULL;

ALTER TABLE audit ADD COLUMN actor TEXT NOT NULL DEFAULT 'admin_token';
CREATE INDEX audit_by_age ON audit (at);
CREATE INDEX audit_by_target ON audit (target);

-- Every name that a player has played under. A gateway fills in the folded names that are missing.
CREATE TABLE played_names (
    player_id   TEXT NOT NULL REFERENCES players ON DELETE CASCADE,
    name        TEXT NOT NULL,
    folded_name TEXT,
    played_at   BIGINT NOT NULL,
    PRIMARY KEY (player_id, name)
);
INSERT INTO played_names (player_id, name, played_at)
SELECT player_id, name, MAX(played_at) FROM (
    SELECT player_id, name, ended_at AS played_at FROM match_players
    UNION ALL SELECT player_id, name, achieved_at FROM scores
) AS known WHERE name <> '' GROUP BY player_id, name;
CREATE INDEX played_names_by_folded_name ON played_names (folded_name, player_id);

-- How the session's link was. These are null where a seat ended with no connection.
ALTER TABLE disconnects ADD COLUMN duration_ms BIGINT;
ALTER TABLE disconnects ADD COLUMN ping_ms DOUBLE PRECISION;
ALTER TABLE disconnects ADD COLUMN ping_ms_max DOUBLE PRECISION;
ALTER TABLE disconnects ADD COLUMN loss DOUBLE PRECISION;
ALTER TABLE disconnects ADD COLUMN udp_share DOUBLE PRECISION;
ALTER TABLE disconnects ADD COLUMN game_version BIGINT;
ALTER TABLE disconnects ADD COLUMN server_name TEXT;
ALTER TABLE disconnects ADD COLUMN server_version TEXT;

-- Hashes of the ids of deleted accounts, so that a deletion can be repeated after a backup is restored.
CREATE TABLE erasures (
    account   TEXT NOT NULL PRIMARY KEY,
    erased_at BIGINT NOT NULL
);

-- The hashed ways into accounts that were deleted while banned. The account is a hash, as in erasures.
CREATE TABLE banned_identities (
    id        TEXT NOT NULL PRIMARY KEY,
    account   TEXT NOT NULL,
    ban_until BIGINT
);
CREATE INDEX banned_identities_by_account ON banned_identities (account);

-- When the player last logged in or refreshed a login, to the hour. Null until they first come back.
ALTER TABLE players ADD COLUMN seen_at BIGINT;
CREATE INDEX players_by_last_visit ON players ((COALESCE(seen_at, created_at)), id) WHERE name IS NULL;
-- When visits began to be recorded. Nobody counts as having stayed away before it.
ALTER TABLE settings ADD COLUMN visits_known_since BIGINT;

-- Matches that ended before this may have been pruned, so a result that old cannot be told from a repeat.
ALTER TABLE settings ADD COLUMN matches_pruned_before BIGINT;
CREATE INDEX matches_by_end ON matches (ended_at, id);
CREATE INDEX matches_by_mode ON matches (mode, ended_at, id);

-- The same for commits. A room's stream is pruned once this is past the end of the day of its last commit.
ALTER TABLE settings ADD COLUMN streams_pruned_before BIGINT;
ALTER TABLE commit_streams ADD COLUMN used_until BIGINT;
CREATE INDEX commit_streams_by_age ON commit_streams (used_until);

ALTER TABLE settings ADD COLUMN maintenance_message TEXT;
CREATE TABLE maintenance_players (
    player_id TEXT NOT NULL PRIMARY KEY REFERENCES players ON DELETE CASCADE
);

CREATE TABLE mode_settings (
    mode     TEXT NOT NULL PRIMARY KEY,
    settings TEXT NOT NULL,
    revision BIGINT NOT NULL
);

-- Events that an endpoint has not yet taken. One with no next attempt has been given up.
CREATE TABLE outbox (
    id              TEXT NOT NULL PRIMARY KEY,
    endpoint        TEXT NOT NULL,
    event           TEXT NOT NULL,
    -- The id of a player or a match.
    subject         TEXT NOT NULL,
    data            TEXT NOT NULL,
    created_at      BIGINT NOT NULL,
    attempts        BIGINT NOT NULL DEFAULT 0,
    next_attempt_at BIGINT,
    last_error      TEXT
);
CREATE INDEX outbox_by_next_attempt ON outbox (endpoint, next_attempt_at);
CREATE INDEX outbox_by_subject ON outbox (subject);

-- A mode's seasons after its first. In boards and scores, the column `mode` holds a season's key, and the first
-- season's key is the mode's name. A season may start in the future.
CREATE TABLE seasons (
    mode       TEXT NOT NULL,
    number     BIGINT NOT NULL,
    season_key TEXT NOT NULL UNIQUE,
    started_at BIGINT NOT NULL,
    PRIMARY KEY (mode, number)
);

CREATE TABLE season_schedules (
    mode      TEXT NOT NULL PRIMARY KEY,
    starts_at BIGINT NOT NULL,
    period    TEXT
);

DROP INDEX scores_by_rank;
CREATE INDEX scores_by_rank ON scores (mode, board, sort_key, achieved_at, player_id);

-- The end of the player's ban, or 0, repeated so that the hidden scores above a rank can be counted from one index.
ALTER TABLE scores ADD COLUMN hidden_until BIGINT NOT NULL DEFAULT 0;
UPDATE scores SET hidden_until = (SELECT COALESCE(ban_until, 9223372036854775807) FROM players WHERE id = player_id)
WHERE player_id IN (SELECT id FROM players WHERE ban_reason IS NOT NULL);
CREATE INDEX scores_hidden ON scores (mode, board, sort_key, hidden_until) WHERE hidden_until > 0;

-- Marks along a large board, so that a rank is counted from the nearest and not from the top. The scores that are
-- better than a mark number its `ahead`, plus the deltas of the score_changes that are better than it.
CREATE TABLE score_marks (
    mode     TEXT NOT NULL,
    board    TEXT NOT NULL,
    sort_key DOUBLE PRECISION NOT NULL,
    ahead    BIGINT NOT NULL,
    PRIMARY KEY (mode, board, sort_key)
);

-- Scores that have come (1) or gone (-1) since the marks were moved. A delta of 0 asks for a look at the board.
CREATE TABLE score_changes (
    id       INTEGER PRIMARY KEY,
    mode     TEXT NOT NULL,
    board    TEXT NOT NULL,
    sort_key DOUBLE PRECISION NOT NULL,
    delta    BIGINT NOT NULL
);
CREATE INDEX score_changes_by_board ON score_changes (mode, board);
INSERT INTO score_changes (mode, board, sort_key, delta) SELECT mode, name, 0, 0 FROM boards;

-- Triggers keep these, so that they also follow a cascade, and an older gateway's writes during an update.
CREATE TRIGGER score_added AFTER INSERT ON scores BEGIN
    INSERT INTO score_changes (mode, board, sort_key, delta) VALUES (NEW.mode, NEW.board, NEW.sort_key, 1);
END;

CREATE TRIGGER score_removed AFTER DELETE ON scores BEGIN
    INSERT INTO score_changes (mode, board, sort_key, delta) VALUES (OLD.mode, OLD.board, OLD.sort_key, -1);
END;

CREATE TRIGGER score_changed AFTER UPDATE OF sort_key ON scores BEGIN
    INSERT INTO score_changes (mode, board, sort_key, delta) VALUES (OLD.mode, OLD.board, OLD.sort_key, -1);
    INSERT INTO score_changes (mode, board, sort_key, delta) VALUES (NEW.mode, NEW.board, NEW.sort_key, 1);
END;

CREATE TRIGGER score_hidden AFTER INSERT ON scores
WHEN EXISTS (SELECT 1 FROM players WHERE id = NEW.player_id AND ban_reason IS NOT NULL) BEGIN
    UPDATE scores SET hidden_until = (SELECT COALESCE(ban_until, 9223372036854775807) FROM players WHERE id = player_id)
    WHERE player_id = NEW.player_id;
END;

CREATE TRIGGER ban_changed AFTER UPDATE OF ban_reason, ban_until ON players BEGIN
    UPDATE scores
    SET hidden_until = CASE WHEN NEW.ban_reason IS NULL THEN 0 ELSE COALESCE(NEW.ban_until, 9223372036854775807) END
    WHERE player_id = NEW.id;
END;

-- How far each room's commits have their verdicts. It is never pruned, so that none can apply twice.
CREATE TABLE commit_streams (
    room_id     TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    last_number BIGINT NOT NULL
);

-- Each commit and its verdict, kept for as long as the ledger is.
CREATE TABLE commits (
    -- A version 7 UUID, so commits sort by time.
    id        TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    at        BIGINT NOT NULL,
    -- 'room', 'backend' or 'admin'.
    source    TEXT NOT NULL,
    -- The room's id, the idempotency key, or the admin's name.
    writer    TEXT COLLATE "C" NOT NULL,
    -- Its number in its room, or 0.
    number    BIGINT NOT NULL,
    label     TEXT NOT NULL,
    -- A RefusalReason, or 0 for a commit that was stored.
    refusal   BIGINT NOT NULL,
    detail    TEXT NOT NULL,
    -- How many entries it made in the ledger, which shows whether an account has gone since.
    players   BIGINT NOT NULL,
    undone_by TEXT
);
CREATE UNIQUE INDEX commits_by_room ON commits (writer, number) WHERE number > 0;
CREATE INDEX commits_by_age ON commits (at);

-- What each commit did to each player.
CREATE TABLE ledger (
    player_id TEXT COLLATE "C" NOT NULL REFERENCES players ON DELETE CASCADE,
    commit_id TEXT COLLATE "C" NOT NULL REFERENCES commits ON DELETE CASCADE,
    changes   TEXT NOT NULL,
    PRIMARY KEY (player_id, commit_id)
);
CREATE INDEX ledger_by_commit ON ledger (commit_id);

-- The keys that the backend has used. They last as long as the account, so that none can apply twice.
CREATE TABLE idempotency_keys (
    player_id TEXT COLLATE "C" NOT NULL REFERENCES players ON DELETE CASCADE,
    key       TEXT COLLATE "C" NOT NULL,
    at        BIGINT NOT NULL,
    refusal   BIGINT NOT NULL,
    detail    TEXT NOT NULL,
    version   BIGINT NOT NULL,
    -- The data in the first reply, until the ledger forgets the commit.
    reply     TEXT,
    PRIMARY KEY (player_id, key)
);
CREATE INDEX idempotency_keys_by_age ON idempotency_keys (at) WHERE reply IS NOT NULL;

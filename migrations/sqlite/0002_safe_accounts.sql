-- The name as Unicode compares identifiers. A gateway fills it in, with the name's claims, for accounts that lack it.
ALTER TABLE players ADD COLUMN folded_name TEXT;
CREATE INDEX players_by_folded_name ON players (folded_name) WHERE name IS NOT NULL;

-- Seats from admissions up to this number are void, and are told this CloseReason and text.
ALTER TABLE players ADD COLUMN evicted_up_to BIGINT NOT NULL DEFAULT 0;
ALTER TABLE players ADD COLUMN eviction_reason BIGINT NOT NULL DEFAULT 0;
ALTER TABLE players ADD COLUMN eviction_detail TEXT NOT NULL DEFAULT '';

-- What each registered name looks like. Where names from before this table look alike, the oldest account has the claim.
CREATE TABLE name_claims (
    skeleton  TEXT NOT NULL PRIMARY KEY,
    player_id TEXT NOT NULL REFERENCES players ON DELETE CASCADE
);
CREATE INDEX name_claims_by_player ON name_claims (player_id);

-- The identity that made the login, or 'password', and when. Both are null for a login from before these columns.
ALTER TABLE logins ADD COLUMN identity_id TEXT;
ALTER TABLE logins ADD COLUMN proved_at BIGINT;

-- Devices that were shut out of an account, by the id that they had in identities.
CREATE TABLE revoked_devices (
    id         TEXT NOT NULL PRIMARY KEY,
    player_id  TEXT NOT NULL REFERENCES players ON DELETE CASCADE,
    revoked_at BIGINT NOT NULL
);
CREATE INDEX revoked_devices_by_player ON revoked_devices (player_id);

-- Hashes of the addresses and devices that a password's owner has used.
CREATE TABLE known_origins (
    player_id TEXT NOT NULL REFERENCES players ON DELETE CASCADE,
    origin    TEXT NOT NULL,
    used_at   BIGINT NOT NULL,
    PRIMARY KEY (player_id, origin)
);

-- The date that expiry goes by. It follows the gateways' wall clocks, but never jumps.
ALTER TABLE settings ADD COLUMN slewed_date BIGINT;

-- Written to find out whether the database takes writes.
CREATE TABLE probe (
    id     BIGINT PRIMARY KEY CHECK (id = 1),
    filler TEXT NOT NULL
);
INSERT INTO probe (id, filler) VALUES (1, '');

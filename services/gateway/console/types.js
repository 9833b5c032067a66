/** @file The admin API's replies, as far as the console reads them. Only the type checker loads this file. */

/**
 * @typedef {object} Server
 * @property {string} id
 * @property {string} name
 * @property {string} region
 * @property {string} state
 * @property {string} url
 * @property {number} rooms
 * @property {number} players
 * @property {number} reserved
 * @property {number} max_players
 * @property {number} tick_load
 * @property {string[]} modes
 */

/** @typedef {{mode: string, waiting: number, longest_wait: number, admitted_per_second: number}} Queue */

/**
 * @typedef {object} Room
 * @property {string} id
 * @property {string} mode
 * @property {string} server
 * @property {string} state
 * @property {number} players
 * @property {number} reserved
 * @property {number} max_players
 * @property {number} tick
 * @property {string} code
 * @property {boolean} private
 * @property {boolean} locked
 * @property {string} label
 * @property {string} map
 * @property {string} opened_at
 */

/**
 * @typedef {object} Seat
 * @property {string} player_id
 * @property {string} name
 * @property {string} state
 * @property {string} transport
 * @property {number} ping_ms
 * @property {number} loss
 * @property {number} refused_moves
 * @property {number | null} viewpoint
 */

/** @typedef {{id: number, kind: number, x: number, y: number, heading: number, owner: string | null}} Entity */
/** @typedef {{name: string, near_m: number, enter_m: number, leave_m: number}} Kind */

/**
 * @typedef {Room & {
 *   seats: Seat[], entity_count: number, tick_ms_mean: number, tick_ms_max: number,
 *   entities: Entity[], kinds: Kind[], outline: number[][],
 * }} RoomDetail
 */

/** @typedef {{reason: string, until: string | null}} Ban */
/** @typedef {{id: string, name: string | null, created_at: string, ban: Ban | null}} Player */

/**
 * @typedef {Player & {
 *   identities: {kind: string, label: string, created_at: string}[],
 *   ratings: {mode: string, rating: number, uncertainty: number, matches: number}[],
 *   data: {version: number, client: object, server: object},
 *   admission: {status: string, mode: string | null, room_id?: string} | null,
 *   disconnects: {at: string, reason: string, room_id: string}[],
 * }} PlayerDetail
 */

/**
 * @typedef {object} Match
 * @property {string} id
 * @property {string} mode
 * @property {string} map
 * @property {string} started_at
 * @property {string} ended_at
 * @property {string} ending
 * @property {boolean} unverified
 * @property {{player_id: string, rank: number | null, score: number}[]} players
 */

/**
 * @typedef {object} AuditEntry
 * @property {string} id
 * @property {string} at
 * @property {string} action
 * @property {string} target
 * @property {object} detail
 * @property {string} outcome
 * @property {string} address
 * @property {string} request_id
 */

/**
 * What a page is given. `signal` aborts when the admin leaves it.
 * @typedef {{id: string, query: URLSearchParams, signal: AbortSignal}} Route
 */

export {};

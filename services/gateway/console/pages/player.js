/** @file One account. */

import { removeAllScores, removeScore } from "../actions/boards.js";
import { ban, deleteAccount, exportAccount, kick, liftBan, resetPassword } from "../actions/players.js";
import { editData } from "../actions/saved-data.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { count, duration, millis, moment, percent, score, shortId, words } from "../format.js";
import { live } from "../live.js";
import { badge, card, empty, filteredLink, heading, link, muted, row, table, typed } from "../widgets.js";
import { ledger } from "./ledger.js";
import { matchList } from "./matches.js";
import { playerName } from "./players.js";

/** @import {Ban, Disconnect, Match, PlayerDetail, Route} from "../types.js" */

const REFRESH_MS = 5000;

/** @param {Route} route */
export function playerPage({ id, signal }) {
  const lists = h("div", { class: "stack" });

  const account = live(signal, REFRESH_MS, async () => {
    /** @type {PlayerDetail} */
    const player = await get(`players/${id}`);
    // Only once the player is known to exist, so that a wrong id gets one complaint.
    if (!lists.hasChildNodes()) lists.append(card("Ledger", ledger(id, signal)), card("Matches", matches(id, signal)));
    return [
      playerHeading(player),
      player.ban && banNotice(player.ban),
      h("div", { class: "halves" }, identities(player), names(player), ratings(player), scores(player)),
      sessions(player),
      savedData(player),
    ];
  });
  return [account, lists];
}

/** @param {PlayerDetail} player */
function playerHeading(player) {
  const { id, admission } = player;
  const name = playerName(player);
  const whereabouts = admission?.room_id
    ? link("rooms", admission.room_id, `in a room of ${admission.mode}`)
    : badge(admission ? "in the queue" : "not playing");
  return heading(
    typed(name),
    [player.name === null && badge("guest"), whereabouts, h("code", { class: "muted" }, id)],
    player.name !== null && resetPassword(id, name),
    admission && kick(id, name),
    player.ban ? liftBan(id, name) : ban(id, name),
    exportAccount(id, name),
    deleteAccount(id, name),
  );
}

/** @param {Ban} ban */
function banNotice({ reason, until }) {
  return h("p", { class: "alert" }, until ? `Banned until ${moment(until)}: ` : "Banned with no end: ", typed(reason));
}

/** @param {PlayerDetail} player */
function identities(player) {
  const content = table({
    items: player.identities,
    key: ({ kind, created_at }) => kind + created_at,
    columns: {
      Kind: (identity) => badge(identity.kind),
      Label: (identity) => typed(identity.label),
      Added: (identity) => moment(identity.created_at),
    },
    whenEmpty: empty("There is no way to log in"),
  });
  return card("Identities", content);
}

/** @param {PlayerDetail} player */
function ratings(player) {
  const content = table({
    items: player.ratings,
    key: (rating) => rating.mode,
    columns: {
      Mode: (rating) => rating.mode,
      Rating: ({ rating, uncertainty }) => row(count(rating), muted(`± ${count(uncertainty)}`)),
      Matches: (rating) => count(rating.matches),
    },
    whenEmpty: empty("No rating yet"),
  });
  return card("Ratings", content);
}

/** @param {PlayerDetail} player */
function names(player) {
  const content = table({
    items: player.names,
    key: ({ name }) => name,
    columns: {
      Name: ({ name }) => typed(name),
      "Last used": ({ played_at }) => moment(played_at),
    },
    whenEmpty: empty("They have played under no name"),
  });
  return card("Names", content);
}

/** @param {PlayerDetail} player */
function scores(player) {
  const name = playerName(player);
  const content = table({
    items: player.scores,
    key: ({ mode, board, season }) => JSON.stringify([mode, board, season]),
    columns: {
      Board: ({ mode, board, season }) =>
        filteredLink("boards", { mode, board, season: `${season}`, around: player.id }, typed(`${mode} ${board}`)),
      Season: (own) => own.season,
      Score: (own) => link("matches", own.match_id, score(own.score)),
      "": (own) => removeScore(player.id, name, own),
    },
    whenEmpty: empty("They are on no board"),
  });
  return card("Scores", content, h("footer", {}, player.scores.length > 0 && removeAllScores(player.id, name)));
}

/** @param {PlayerDetail} player */
function savedData(player) {
  const content = player.data.version ? h("pre", {}, JSON.stringify(player.data, null, 2)) : empty("Nothing is saved");
  return card("Saved data", content, h("footer", {}, editData(player.id, playerName(player))));
}

/** @param {PlayerDetail} player */
function sessions(player) {
  const content = table({
    items: player.disconnects,
    key: ({ at, reason }) => at + reason,
    columns: {
      Ended: ({ at }) => moment(at),
      Why: ({ reason }) => words(reason),
      Length: ({ duration_ms }) => duration_ms !== null && duration(duration_ms / 1000),
      Ping: ping,
      Loss: ({ loss }) => loss !== null && percent(loss),
      Path: path,
      "Game version": (session) => session.game_version,
      Server: (session) => row(session.server_name, muted(session.server_version)),
      Room: ({ room_id }) => link("rooms", room_id, h("code", {}, shortId(room_id))),
    },
    whenEmpty: empty("None has ended in the last week"),
  });
  return card("Sessions", content);
}

/** @param {Disconnect} session */
function ping({ ping_ms, ping_ms_max }) {
  return ping_ms !== null && row(millis(ping_ms), ping_ms_max !== null && muted(`worst ${millis(ping_ms_max)}`));
}

/** @param {Disconnect} session */
function path({ udp_share }) {
  if (udp_share === null) return null;
  const isMostlyUdp = udp_share >= 0.5;
  return row(badge(isMostlyUdp ? "udp" : "tcp"), muted(percent(isMostlyUdp ? udp_share : 1 - udp_share)));
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 */
function matches(id, signal) {
  /** @param {Match} match */
  const own = (match) => match.players.find((player) => player.player_id === id);
  return matchList(signal, `players/${id}/matches`, { limit: 10 }, {
    Rank: (match) => own(match)?.rank ?? muted("none"),
    Score: (match) => {
      const points = own(match)?.score ?? null;
      return points !== null && score(points);
    },
  });
}

/** @file One account. */

import { ban, kick, liftBan, resetPassword } from "../actions.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { count, elapsed, moment, shortId, words } from "../format.js";
import { live, paged } from "../live.js";
import { badge, card, empty, heading, link, muted, row, table, typed } from "../widgets.js";
import { playerName } from "./players.js";

/** @import {Ban, Match, PlayerDetail, Route} from "../types.js" */

const REFRESH_MS = 5000;

/** @param {Route} route */
export function playerPage({ id, signal }) {
  const matches = card("Matches");
  matches.hidden = true;

  const account = live(signal, REFRESH_MS, async () => {
    /** @type {PlayerDetail} */
    const player = await get(`players/${id}`);
    // Only once the player is known to exist, so that a wrong id gets one complaint.
    if (matches.hidden) matches.append(matchList(id, signal));
    matches.hidden = false;
    const cards = [identities(player), ratings(player), savedData(player), disconnects(player)];
    return [playerHeading(player), player.ban && banNotice(player.ban), h("div", { class: "halves" }, ...cards)];
  });
  return [account, matches];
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
    [whereabouts, h("code", { class: "muted" }, id)],
    player.name !== null && resetPassword(id, name),
    admission && kick(id, name),
    player.ban ? liftBan(id, name) : ban(id, name),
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
function savedData({ data }) {
  return card("Saved data", data.version ? h("pre", {}, JSON.stringify(data, null, 2)) : empty("Nothing is saved"));
}

/** @param {PlayerDetail} player */
function disconnects(player) {
  const content = table({
    items: player.disconnects,
    key: ({ at, reason }) => at + reason,
    columns: {
      When: ({ at }) => moment(at),
      Reason: ({ reason }) => words(reason),
      Room: ({ room_id }) => link("rooms", room_id, h("code", {}, shortId(room_id))),
    },
    whenEmpty: empty("None in the last week"),
  });
  return card("Disconnects", content);
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 */
function matchList(id, signal) {
  /** @param {Match} match */
  const own = (match) => match.players.find((player) => player.player_id === id);
  return paged(signal, REFRESH_MS, async (cursor) => {
    /** @type {{matches: Match[], next_cursor: string | null}} */
    const page = await get(`players/${id}/matches`, { cursor, limit: 10 });
    const content = table({
      items: page.matches,
      key: (match) => match.id,
      columns: {
        Ended: (match) => moment(match.ended_at),
        Mode: (match) => match.mode,
        Map: (match) => match.map,
        Length: (match) => elapsed(match.started_at, match.ended_at),
        Ending: (match) => row(badge(match.ending), match.unverified && badge("unverified")),
        Rank: (match) => own(match)?.rank ?? muted("none"),
        Score: (match) => own(match)?.score?.toLocaleString(),
        Players: (match) => match.players.length,
      },
      whenEmpty: empty("No match yet"),
    });
    return { content, next: page.next_cursor };
  });
}

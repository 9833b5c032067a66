/** @file One match that has ended. */

import { get } from "../api.js";
import { h } from "../dom.js";
import { elapsed, moment, score, shortId } from "../format.js";
import { live } from "../live.js";
import { badge, card, empty, heading, json, link, muted, row, table, typed } from "../widgets.js";
import { matchBadges } from "./matches.js";

/** @import {Match, Route} from "../types.js" */

const REFRESH_MS = 60_000;

/** @param {Route} route */
export function matchPage({ id, signal }) {
  const content = live(signal, REFRESH_MS, async () => {
    /** @type {Match} */
    const match = await get(`matches/${id}`);
    const times = `${elapsed(match.started_at, match.ended_at)} · ended ${moment(match.ended_at)}`;
    return [
      heading(`A match of ${match.mode}`, [...matchBadges(match), typed(match.map), muted(times)]),
      card("Players", playerTable(match)),
      card("Summary", h("pre", {}, JSON.stringify(match.summary, null, 2))),
    ];
  });
  return [content];
}

/** @param {Match} match */
function playerTable(match) {
  return table({
    items: match.players,
    key: (player) => player.player_id,
    columns: {
      Rank: (player) => row(player.rank ?? muted("none"), player.walked_out && badge("walked out")),
      ...(match.players.some((player) => player.team !== null) && { Team: (player) => player.team }),
      Name: ({ player_id, name }) => link("players", player_id, typed(name || shortId(player_id))),
      Score: (player) => player.score !== null && score(player.score),
      Stats: (player) => h("span", { class: "wraps" }, json(player.stats)),
    },
    whenEmpty: empty("None of its players has an account now"),
  });
}

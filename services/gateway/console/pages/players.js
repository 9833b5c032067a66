/** @file Finding a player. */

import { get } from "../api.js";
import { h } from "../dom.js";
import { moment, shortId } from "../format.js";
import { paged } from "../live.js";
import { badge, empty, filters, heading, link, table, typed } from "../widgets.js";

/** @import {Player, Route} from "../types.js" */

const REFRESH_MS = 15_000;

/** @param {Route} route */
export function playersPage({ query: parameters, signal }) {
  const query = parameters.get("query") ?? "";
  const hint = "An id, or the start of a name";
  const input = h("input", { type: "search", name: "query", value: query, placeholder: hint, "aria-label": hint });

  const list = paged(signal, REFRESH_MS, async (cursor) => {
    /** @type {{players: Player[], next_cursor: string | null}} */
    const page = await get("players", { query, cursor });
    const content = table({
      items: page.players,
      key: (player) => player.id,
      columns: {
        Name: (player) => link("players", player.id, typed(playerName(player))),
        Account: (player) => badge(player.name === null ? "guest" : "registered"),
        Id: (player) => h("code", {}, player.id),
        "First seen": (player) => moment(player.created_at),
        "": (player) => player.ban && badge("banned"),
      },
      whenEmpty: query
        ? empty("No player matches", "It looks at the start of every name that was registered or played under.")
        : empty("Nobody has logged in yet"),
    });
    return { content, next: page.next_cursor };
  });
  const search = filters("players", input, h("button", {}, "Search"));
  return [heading("Players", [], search), h("div", { class: "card" }, list)];
}

/** @param {Player} player */
export const playerName = (player) => player.name ?? player.played_as ?? `Guest ${shortId(player.id)}`;

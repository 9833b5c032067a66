/** @file Lists of matches. */

import { get } from "../api.js";
import { h, patch } from "../dom.js";
import { elapsed, moment } from "../format.js";
import { paged, poll } from "../live.js";
import { badge, choice, empty, filters, heading, link, row, table, typed } from "../widgets.js";

/** @import {Child} from "../dom.js" */
/** @import {Match, Mode, Route} from "../types.js" */

const REFRESH_MS = 5000;
const MODES_REFRESH_MS = 60_000;

/** @param {Route} route */
export function matchesPage({ query, signal }) {
  const mode = query.get("mode");
  const form = filters("matches");
  form.addEventListener("change", () => form.requestSubmit());
  poll(signal, MODES_REFRESH_MS, async () => {
    /** @type {{modes: Mode[]}} */
    const { modes } = await get("modes");
    patch(form, choice("mode", mode, modes.map(({ name }) => name)));
  });

  const list = matchList(signal, "matches", { mode, limit: 50 }, {
    First: (match) => typed(match.players.find((player) => player.rank === 1)?.name ?? ""),
  });
  return [heading("Matches", [], form), h("div", { class: "card" }, list)];
}

/**
 * @param {AbortSignal} signal
 * @param {string} path
 * @param {Record<string, string | number | null>} query
 * @param {Record<string, (match: Match) => Child>} moreColumns
 */
export function matchList(signal, path, query, moreColumns) {
  return paged(signal, REFRESH_MS, async (cursor) => {
    /** @type {{matches: Match[], next_cursor: string | null}} */
    const page = await get(path, { ...query, cursor });
    const content = table({
      items: page.matches,
      key: (match) => match.id,
      columns: {
        Ended: (match) => link("matches", match.id, moment(match.ended_at)),
        Mode: (match) => match.mode,
        Map: (match) => typed(match.map),
        Length: (match) => elapsed(match.started_at, match.ended_at),
        Ending: (match) => row(...matchBadges(match)),
        Players: (match) => match.players.length,
        ...moreColumns,
      },
      whenEmpty: empty("No match yet"),
    });
    return { content, next: page.next_cursor };
  });
}

/** @param {Match} match */
export function matchBadges(match) {
  return [badge(match.ending), match.unverified && badge("unverified")];
}

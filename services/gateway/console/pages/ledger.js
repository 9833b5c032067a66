/** @file The commits to one player's saved data. */

import { undoCommit } from "../actions/saved-data.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { moment, shortId, words } from "../format.js";
import { paged } from "../live.js";
import { badge, empty, json, link, muted, row, table, typed } from "../widgets.js";

/** @import {LedgerChange, LedgerEntry} from "../types.js" */

const REFRESH_MS = 5000;

/**
 * @param {string} id The player's.
 * @param {AbortSignal} signal
 */
export function ledger(id, signal) {
  return paged(signal, REFRESH_MS, async (cursor) => {
    /** @type {{entries: LedgerEntry[], next_cursor: string | null}} */
    const page = await get(`players/${id}/ledger`, { cursor, limit: 10 });
    const content = table({
      items: page.entries,
      key: (entry) => entry.commit_id,
      columns: {
        When: (entry) => moment(entry.at),
        From: writer,
        Label: ({ label, players }) => row(typed(label), players > 1 && muted(`${players} players`)),
        Changes: (entry) => h("div", { class: "changes" }, ...entry.changes.map(change)),
        Outcome: outcome,
        "": (entry) => !entry.refusal && !entry.undone_by && undoCommit(entry),
      },
      whenEmpty: empty("No commit has named this player"),
    });
    return { content, next: page.next_cursor };
  });
}

/** @param {LedgerEntry} entry */
function writer({ source, writer: name }) {
  return row(badge(source), source === "room" ? link("rooms", name, h("code", {}, shortId(name))) : typed(name));
}

/** @param {LedgerChange} entry */
function change({ key, operation, operand, effect, skipped }) {
  return row(
    json(key.length === 1 ? key[0] : key),
    words(operation),
    json(operand),
    effect && muted("(", json(effect.before), " → ", json(effect.after), ")"),
    skipped && muted("skipped: ", typed(skipped)),
  );
}

/** @param {LedgerEntry} entry */
function outcome({ refusal, undone_by }) {
  if (undone_by) return badge("undone");
  if (!refusal) return badge("stored", "good");
  return row(badge("refused"), h("span", { class: "wraps" }, typed(refusal.detail || words(refusal.reason))));
}

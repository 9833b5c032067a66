/** @file What admins have changed. */

import { freeIdentities } from "../actions/players.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { moment, shortId, words } from "../format.js";
import { paged } from "../live.js";
import { badge, empty, heading, link, table, typed } from "../widgets.js";

/** @import {AuditEntry, Route} from "../types.js" */

const REFRESH_MS = 5000;
/** A longer target is taken for an id. */
const NAME_LENGTH_MAX = 24;
const ACTIONS_ON_PLAYERS = ["kick", "ban", "lift_ban", "reset_password", "edit_data", "remove_scores", "export_player"];

/** @param {Route} route */
export function auditPage({ signal }) {
  const list = paged(signal, REFRESH_MS, async (cursor) => {
    /** @type {{entries: AuditEntry[], next_cursor: string | null}} */
    const page = await get("audit", { cursor, limit: 50 });
    const content = table({
      items: page.entries,
      key: (entry) => entry.id,
      columns: {
        When: (entry) => moment(entry.at),
        Who: (entry) => typed(entry.actor),
        Action: (entry) => words(entry.action),
        Target: target,
        Detail: ({ detail }) => typed(describeDetail(detail)),
        Outcome: (entry) => badge(words(entry.outcome), "bad"),
        From: (entry) => h("code", {}, entry.address),
        Request: (entry) => h("code", { class: "muted" }, entry.request_id),
        "": (entry) => entry.action === "delete_player" && entry.outcome === "ok" && freeIdentities(entry.target),
      },
      whenEmpty: empty("No admin has changed anything yet"),
    });
    return { content, next: page.next_cursor };
  });
  return [heading("Audit", []), h("div", { class: "card" }, list)];
}

/** @param {AuditEntry} entry */
function target({ action, target: id }) {
  if (!id) return null;
  const label = h("code", { title: id }, id.length > NAME_LENGTH_MAX ? shortId(id) : id);
  return ACTIONS_ON_PLAYERS.includes(action) ? link("players", id, label) : label;
}

/**
 * Values stay in JSON, so that text which someone typed cannot pass for another field.
 * @param {object} detail
 */
function describeDetail(detail) {
  const given = Object.entries(detail).filter(([, value]) => value !== "");
  return given.map(([name, value]) => `${words(name)}: ${JSON.stringify(value)}`).join(", ");
}

/** @file The named admins. */

import { addAdmin, revokeAdmin } from "../actions/admins.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { moment } from "../format.js";
import { paged } from "../live.js";
import { badge, empty, heading, muted, row, table, typed } from "../widgets.js";

/** @import {NamedAdmin, Route} from "../types.js" */

const REFRESH_MS = 15_000;

/** @param {Route} route */
export function adminsPage({ signal }) {
  const list = paged(signal, REFRESH_MS, async (cursor) => {
    /** @type {{admins: NamedAdmin[], next_cursor: string | null}} */
    const page = await get("admins", { cursor });
    const content = table({
      items: page.admins,
      key: (admin) => admin.id,
      columns: {
        Name: (admin) => typed(admin.name),
        Role: (admin) => badge(admin.role),
        Added: (admin) => moment(admin.created_at),
        Token: ({ revoked_at }) =>
          revoked_at ? row(badge("revoked"), muted(moment(revoked_at))) : badge("valid", "good"),
        "": (admin) => !admin.revoked_at && revokeAdmin(admin),
      },
      whenEmpty: empty("There is no named admin yet", "Give each person a token, and the audit log will name them."),
    });
    return { content, next: page.next_cursor };
  });
  return [heading("Admins", [], addAdmin()), h("div", { class: "card" }, list)];
}

/** @file Each mode's live settings. */

import { adjustMode, clearModeSettings } from "../actions/fleet.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { live } from "../live.js";
import { empty, filteredLink, heading, json, muted, row, table } from "../widgets.js";

/** @import {Mode, Route} from "../types.js" */

const REFRESH_MS = 5000;

/** @param {Route} route */
export function modesPage({ signal }) {
  const list = live(signal, REFRESH_MS, async () => {
    /** @type {{modes: Mode[]}} */
    const { modes } = await get("modes");
    const content = table({
      items: modes,
      key: (mode) => mode.name,
      columns: {
        Mode: ({ name }) => filteredLink("rooms", { mode: name }, name),
        Season: ({ name, season }) => filteredLink("boards", { mode: name }, season),
        "Live settings": ({ settings }) => (settings ? h("span", { class: "wraps" }, json(settings)) : muted("none")),
        "": (mode) => row(adjustMode(mode), mode.settings && clearModeSettings(mode)),
      },
      whenEmpty: empty("There are no modes", "Each appears when a game server offers it."),
    });
    return [content];
  });
  return [heading("Modes", []), h("div", { class: "card" }, list)];
}

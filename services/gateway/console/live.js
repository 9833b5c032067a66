/** @file Keeping a part of the page up to date. */

import { describe } from "./api.js";
import { h, patch } from "./dom.js";
import { button } from "./widgets.js";

/** @import {Child} from "./dom.js" */

/** Sent on `window` after the admin has changed something. */
export const CHANGED = "tickwire-changed";
const RETRY_MS = 2000;

/**
 * Runs `step` again and again, one at a time, until `signal` aborts. It rests while the tab is hidden.
 * @param {AbortSignal} signal
 * @param {number} intervalMs
 * @param {() => Promise<unknown>} step
 * @returns {HTMLElement} An alert, which is empty unless the last step failed.
 */
export function poll(signal, intervalMs, step) {
  const alert = h("p", { class: "alert", role: "alert" });
  const run = async () => {
    while (!signal.aborted) {
      let pauseMs = intervalMs;
      try {
        if (!document.hidden) await step();
        patch(alert);
      } catch (error) {
        patch(alert, describe(error));
        pauseMs = RETRY_MS;
      }
      await pause(pauseMs);
    }
  };
  run();
  return alert;
}

/**
 * A part of the page that shows what `render` returns. After a failure it says so, above what it last showed.
 * @param {AbortSignal} signal
 * @param {number} intervalMs
 * @param {() => Promise<Child[]>} render
 */
export function live(signal, intervalMs, render) {
  const content = h("div", { class: "stack" });
  const alert = poll(signal, intervalMs, async () => patch(content, ...(await render())));
  return h("div", { class: "live" }, alert, content);
}

/**
 * A live list that comes in pages.
 * @param {AbortSignal} signal
 * @param {number} intervalMs
 * @param {(cursor: string | null) => Promise<{content: Child, next: string | null}>} render
 */
export function paged(signal, intervalMs, render) {
  /** @type {string[]} */
  let cursors = [];
  /** @param {string[]} path */
  const turnTo = (path) => () => {
    cursors = path;
    dispatchEvent(new Event(CHANGED));
  };
  return live(signal, intervalMs, async () => {
    const path = cursors;
    const { content, next } = await render(path.at(-1) ?? null);
    const pager = h(
      "nav",
      { class: "pager", "aria-label": "Pages", "data-key": `${path.length} ${next}` },
      path.length > 0 && button("Previous", turnTo(path.slice(0, -1))),
      `Page ${path.length + 1}`,
      next && button("Next", turnTo([...path, next])),
    );
    return [content, (next || path.length > 0) && pager];
  });
}

/**
 * Ends early when there is a reason to look again.
 * @param {number} ms
 */
async function pause(ms) {
  const over = new AbortController();
  await new Promise((resolve) => {
    setTimeout(resolve, ms);
    addEventListener(CHANGED, resolve, { signal: over.signal });
    document.addEventListener("visibilitychange", resolve, { signal: over.signal });
  });
  over.abort();
}

/** @file A figure, with a small chart of its recent values. */

import { h, svg } from "./dom.js";

/** How many values a chart shows. */
export const CHART_POINTS = 90;

/**
 * @param {string} title
 * @param {string} figure
 * @param {string} note
 * @param {number[]} values Oldest first. The scale starts at zero.
 * @param {number} [floor] The scale reaches at least this, so that noise near zero looks like noise.
 */
export function chart(title, figure, note, values, floor = 1) {
  const top = Math.max(floor, ...values) * 1.15;
  const series = values.length === 1 ? [...values, ...values] : values;
  const place = series.map((value, index) => [(index / (series.length - 1)) * 100, 38 - (value / top) * 36]);
  const points = place.map((point) => point.map((part) => part.toFixed(1))).join(" ");
  return h(
    "section",
    { class: "card chart", "aria-label": title },
    h("h2", {}, title),
    h("p", {}, h("strong", {}, figure), note),
    svg(
      "svg",
      { viewBox: "0 0 100 40", preserveAspectRatio: "none", "aria-hidden": "true" },
      svg("polygon", { points: `0,40 ${points} 100,40` }),
      svg("polyline", { points }),
    ),
  );
}

/** @file The parts that pages are made of. */

import { h } from "./dom.js";

/** @import {Attributes, Child} from "./dom.js" */

const TONES = {
  good: ["ready", "playing", "finished", "udp", "ok"],
  warn: ["draining", "closing", "held", "tcp", "interrupted", "unverified", "unknown"],
  bad: ["degraded", "banned"],
};

/**
 * @param {string} state
 * @param {string} [tone] For a state that has no tone of its own.
 */
export function badge(state, tone = "plain") {
  const known = Object.entries(TONES).find(([, states]) => states.includes(state));
  return h("span", { class: `badge ${known?.[0] ?? tone}` }, state);
}

/**
 * Text from a player, kept from reordering what is around it. Where a table cuts it short, pointing shows it all.
 * @param {string} text
 */
export const typed = (text) => h("bdi", { title: text }, text);

/** @param {...Child} children */
export const muted = (...children) => h("span", { class: "muted" }, ...children);

/** @param {...Child} children */
export const row = (...children) => h("div", { class: "row" }, ...children);

/**
 * @param {string} label
 * @param {() => unknown} click
 * @param {Attributes} attributes
 */
export function button(label, click, attributes = {}) {
  return h("button", { type: "button", "data-key": label, click, ...attributes }, label);
}

/**
 * @param {"rooms" | "players"} section
 * @param {string} id
 * @param {Child} label
 */
export function link(section, id, label) {
  return h("a", { href: `#/${section}/${encodeURIComponent(id)}` }, label);
}

export function brand() {
  const icon = h("img", { src: new URL("icon.svg", import.meta.url).href, alt: "", width: 28, height: 28 });
  return h("span", { class: "brand" }, icon, "Tickwire");
}

/**
 * @param {Child} title
 * @param {Child[]} details
 * @param {...Child} actions
 */
export function heading(title, details, ...actions) {
  return h("header", { class: "heading" }, row(h("h1", {}, title), ...details), row(...actions));
}

/**
 * @param {string} title
 * @param {...Child} children
 */
export function card(title, ...children) {
  return h("section", { class: "card", "aria-label": title }, h("h2", {}, title), ...children);
}

/**
 * @param {string} title
 * @param {string} [advice]
 */
export function empty(title, advice) {
  return h("div", { class: "empty" }, h("strong", {}, title), advice && h("p", {}, advice));
}

/**
 * @param {number} share From 0 to 1.
 * @param {string} label
 */
export function gauge(share, label) {
  return row(h("meter", { value: share, low: 0.7, high: 0.9, optimum: 0, "aria-label": label }), label);
}

/**
 * @template Item
 * @param {object} spec
 * @param {Item[]} spec.items
 * @param {(item: Item) => string} spec.key
 * @param {Record<string, (item: Item) => Child>} spec.columns By their titles.
 * @param {Child} spec.whenEmpty
 */
export function table({ items, key, columns, whenEmpty }) {
  if (items.length === 0) return whenEmpty;
  const titles = Object.keys(columns).map((title) => h("th", { scope: "col" }, title));
  const rows = items.map((item) => {
    const cells = Object.values(columns).map((cell) => h("td", {}, cell(item)));
    return h("tr", { "data-key": key(item) }, ...cells);
  });
  const content = h("table", {}, h("thead", {}, h("tr", {}, ...titles)), h("tbody", {}, ...rows));
  return h("div", { class: "scrolls", "data-key": "table" }, content);
}

/**
 * Puts a form's fields in the address, where the page reads them and a link can keep them.
 * @param {string} section
 * @param {...Child} fields
 */
export function filters(section, ...fields) {
  const form = h("form", { class: "row", role: "search" }, ...fields);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const given = [...new FormData(form)].flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
    location.hash = `#/${section}?${new URLSearchParams(given)}`;
  });
  return form;
}

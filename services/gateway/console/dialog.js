/** @file Asking before a change, and saying how it went. */

import { describe } from "./api.js";
import { h, patch } from "./dom.js";
import { CHANGED } from "./live.js";
import { button, row } from "./widgets.js";

/** @import {Child} from "./dom.js" */

const TOAST_MS = 4000;

/**
 * @typedef {object} Question
 * @property {Child[]} title
 * @property {string} explanation
 * @property {Record<string, HTMLElement>} [fields] Inputs, by their labels.
 * @property {string} verb On the button that agrees.
 * @property {boolean} [dangerous]
 * @property {(answers: Record<string, string>) => Promise<unknown>} perform Takes the inputs by their names.
 * @property {string} done
 */

/**
 * The dialog stays open after a failure, with the reason and what was typed.
 * @param {Question} question
 */
export function ask({ title, explanation, fields = {}, verb, dangerous, perform, done }) {
  const alert = h("p", { class: "alert", role: "alert" });
  const agree = h("button", { class: dangerous ? "danger solid" : "solid" }, verb);
  const cancel = button("Cancel", () => dialog.close());
  const inputs = Object.entries(fields).map(([label, input]) => h("label", {}, label, input));
  const introduction = [h("h2", {}, ...title), h("p", { class: "muted" }, explanation)];
  const form = h("form", { class: "stack" }, ...introduction, ...inputs, alert, row(cancel, agree));
  const dialog = h("dialog", {}, form);

  dialog.addEventListener("close", () => dialog.remove());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    agree.disabled = true;
    try {
      await perform(Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)])));
      dialog.close();
      toast(done);
      dispatchEvent(new Event(CHANGED));
    } catch (error) {
      patch(alert, describe(error));
      agree.disabled = false;
    }
  });
  document.body.append(dialog);
  dialog.showModal();
}

/**
 * Shows a secret that cannot be had again. Closing the dialog removes it from the page.
 * @param {Child[]} title
 * @param {string} label
 * @param {string} secret
 */
export function reveal(title, label, secret) {
  const field = h("input", { readonly: true, value: secret });
  field.addEventListener("focus", () => field.select());
  const warning = h("p", { class: "muted" }, "Copy it now. It is never shown again.");
  const close = button("Done", () => dialog.close());
  const parts = [h("h2", {}, ...title), warning, h("label", {}, label, field), row(close)];
  const dialog = h("dialog", {}, h("div", { class: "stack" }, ...parts));
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {string} text */
function toast(text) {
  document.querySelector(".toast")?.remove();
  const note = h("p", { class: "toast", role: "status" }, text);
  document.body.append(note);
  setTimeout(() => note.remove(), TOAST_MS);
}

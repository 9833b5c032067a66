/** @file The button that every change starts from. */

import { may } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { button } from "../widgets.js";

/** @import {Question} from "../dialog.js" */
/** @import {Role} from "../types.js" */

/**
 * Gives a maker of buttons that only this role and an owner are offered.
 * @param {Role} role
 */
export function actionsOf(role) {
  /**
   * @param {string} label
   * @param {() => Question} question
   * @param {string} [key] Changes when the question does.
   */
  return (label, question, key = label) => may(role) && button(label, () => ask(question()), { "data-key": key });
}

/** @param {boolean} required */
export const reasonInput = (required) => h("input", { name: "reason", maxlength: 500, required, autocomplete: "off" });

/** @param {object | null} [present] */
export function settingsInput(present) {
  const attributes = { name: "json", rows: 4, required: true, placeholder: '{"name": value}' };
  return h("textarea", attributes, present && JSON.stringify(present, null, 2));
}

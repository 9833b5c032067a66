/** @file Asks for the admin token. */

import { ApiError, describe, signIn } from "../api.js";
import { h, patch } from "../dom.js";
import { brand } from "../widgets.js";

/**
 * @param {() => void} onSignedIn
 * @param {string} [complaint]
 */
export function signInPage(onSignedIn, complaint) {
  const rules = { required: true, autofocus: true, pattern: "[ -~]+", autocomplete: "current-password" };
  const token = h("input", { type: "password", ...rules });
  const alert = h("p", { class: "alert", role: "alert" }, complaint);

  /** @param {Event} event */
  const submit = async (event) => {
    event.preventDefault();
    try {
      await signIn(token.value.trim());
      onSignedIn();
    } catch (error) {
      patch(alert, error instanceof ApiError && error.status === 401 ? "That token is wrong." : describe(error));
    }
  };
  const form = h(
    "form",
    { class: "card stack", submit },
    h("h1", {}, brand()),
    h("p", { class: "muted" }, "Sign in with your admin token. Only this tab keeps it."),
    h("label", {}, "Token", token),
    alert,
    h("button", { class: "solid" }, "Sign in"),
  );
  return h("main", { class: "sign-in" }, form);
}

/** @file What a moderator can do to an account. */

import { download, send } from "../api.js";
import { h } from "../dom.js";
import { typed } from "../widgets.js";
import { actionsOf, reasonInput } from "./button.js";

const BAN_HOURS = { "One hour": 1, "One day": 24, "One week": 7 * 24, "30 days": 30 * 24, "No end": "" };

const action = actionsOf("moderator");

/**
 * @param {string} id
 * @param {string} name
 */
export const kick = (id, name) =>
  action(
    "Kick",
    () => ({
      title: ["Kick ", typed(name), "?"],
      explanation: "They lose their seat or their place in the queue, and may join again.",
      fields: { "Reason, for the player": reasonInput(false) },
      verb: "Kick",
      dangerous: true,
      perform: ({ reason }) => send("POST", `players/${id}/kick`, { reason }),
      done: "The player was kicked.",
    }),
    `kick ${name}`,
  );

/**
 * @param {string} id
 * @param {string} name
 */
export const ban = (id, name) =>
  action("Ban", () => {
    const lengths = Object.entries(BAN_HOURS).map(([label, value]) => h("option", { value }, label));
    return {
      title: ["Ban ", typed(name), "?"],
      explanation: "They are removed from any match, and cannot log in until the ban ends.",
      fields: { "Reason, for the player": reasonInput(true), Length: h("select", { name: "hours" }, ...lengths) },
      verb: "Ban",
      dangerous: true,
      perform: ({ reason, hours }) => {
        const until = hours ? new Date(Date.now() + Number(hours) * 3_600_000) : null;
        return send("PUT", `players/${id}/ban`, { reason, until });
      },
      done: "The player is banned.",
    };
  });

/**
 * @param {string} id
 * @param {string} name
 */
export const liftBan = (id, name) =>
  action("Lift ban", () => ({
    title: ["Lift the ban on ", typed(name), "?"],
    explanation: "They can log in again at once.",
    verb: "Lift ban",
    perform: () => send("DELETE", `players/${id}/ban`),
    done: "The ban is lifted.",
  }));

/**
 * @param {string} id
 * @param {string} name
 */
export const resetPassword = (id, name) =>
  action("Reset password", () => {
    const rules = { minlength: 8, maxlength: 256, required: true, autocomplete: "new-password" };
    return {
      title: ["Reset the password of ", typed(name)],
      explanation: "Every login of this account ends.",
      fields: { "New password": h("input", { name: "password", type: "password", ...rules }) },
      verb: "Reset",
      dangerous: true,
      perform: ({ password }) => send("PUT", `players/${id}/password`, { password }),
      done: "The password is reset.",
    };
  });

/**
 * @param {string} id
 * @param {string} name
 */
export const exportAccount = (id, name) =>
  action("Export", () => ({
    title: ["Export ", typed(name), "?"],
    explanation: "You get a JSON file with all that is stored about the account. The audit log records it.",
    verb: "Export",
    perform: () => download(`players/${id}/export`, `player-${id}.json`),
    done: "The export is saved.",
  }));

/**
 * @param {string} id
 * @param {string} name
 */
export const deleteAccount = (id, name) =>
  action("Delete", () => ({
    title: ["Delete ", typed(name), " for good?"],
    explanation: "The account goes, with its data, scores and names. If it is banned, its identities stay banned.",
    fields: { 'Type "delete"': h("input", { pattern: "[Dd]elete", required: true, autocomplete: "off" }) },
    verb: "Delete account",
    dangerous: true,
    perform: async () => {
      await send("DELETE", `players/${id}`);
      location.hash = "#/players";
    },
    done: "The account is deleted.",
  }));

/** @param {string} id Of an account that has been deleted. */
export const freeIdentities = (id) =>
  action("Lift any ban", () => ({
    title: ["Lift the ban that this account left?"],
    explanation: "If it was deleted while banned, its devices and its name can then make a new account.",
    verb: "Lift ban",
    perform: () => send("DELETE", `players/${encodeURIComponent(id)}/ban`),
    done: "Its identities are free.",
  }));

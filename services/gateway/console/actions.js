/** @file A button for each change that an admin can make. A read-only token gets none. */

import { send, session } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { button, typed } from "./widgets.js";

/** @import {Question} from "./dialog.js" */
/** @import {Room, Server} from "./types.js" */

const BAN_HOURS = { "One hour": 1, "One day": 24, "One week": 7 * 24, "30 days": 30 * 24, "No end": "" };

/**
 * @param {string} label
 * @param {() => Question} question
 * @param {string} [key] Changes when the question does.
 */
function action(label, question, key = label) {
  return !session.readOnly && button(label, () => ask(question()), { "data-key": key });
}

/** @param {boolean} required */
const reasonInput = (required) => h("input", { name: "reason", maxlength: 500, required, autocomplete: "off" });

/** @param {Server} server */
export const drain = (server) =>
  action("Drain", () => ({
    title: [`Drain ${server.name}?`],
    explanation: "It takes no new players. Its matches finish, and then it exits.",
    verb: "Drain",
    dangerous: true,
    perform: () => send("POST", `servers/${server.id}/drain`),
    done: `${server.name} is draining.`,
  }));

/** @param {number | null} cap */
export const setPlayerCap = (cap) =>
  action(
    "Set player cap",
    () => ({
      title: ["Set the player cap"],
      explanation: "Players beyond it wait in the queue. Nobody is removed. Leave it empty for no cap.",
      fields: { Players: h("input", { name: "cap", type: "number", min: 0, value: cap ?? "" }) },
      verb: "Save",
      perform: (answers) => send("PUT", "settings", { player_cap: answers.cap ? Number(answers.cap) : null }),
      done: "The cap is saved.",
    }),
    `cap ${cap}`,
  );

/** @param {Room} [room] By default, every room. */
export const announce = (room) =>
  action("Announce", () => ({
    title: [room ? `Announce in ${room.code}` : "Announce in every room"],
    explanation: "Players who are in a room now get this text.",
    fields: { Text: h("input", { name: "text", maxlength: 500, required: true, autocomplete: "off" }) },
    verb: "Send",
    perform: ({ text }) => send("POST", "announcements", { text, room_id: room?.id }),
    done: "The announcement is sent.",
  }));

/** @param {Room} room */
export const adjustRoom = (room) =>
  action("Change settings", () => ({
    title: [`Change the settings of ${room.code}`],
    explanation: "The game reads this object at once, and says so if it refuses. Other rooms stay as they are.",
    fields: { JSON: h("textarea", { name: "json", rows: 4, required: true, placeholder: '{"name": value}' }) },
    verb: "Apply",
    perform: ({ json = "" }) => send("PATCH", `rooms/${room.id}/settings`, JSON.parse(json)),
    done: "The game took the settings.",
  }));

/** @param {Room} room */
export const closeRoom = (room) =>
  action("Close room", () => ({
    title: [`Close ${room.code}?`],
    explanation: "A running match ends as interrupted, and the players are sent away.",
    fields: { "Reason, for the players": reasonInput(false) },
    verb: "Close room",
    dangerous: true,
    perform: ({ reason }) => send("POST", `rooms/${room.id}/close`, { reason }),
    done: "The room is closing.",
  }));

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

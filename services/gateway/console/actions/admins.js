/** @file What an owner can do to admins. */

import { send } from "../api.js";
import { reveal } from "../dialog.js";
import { h } from "../dom.js";
import { typed } from "../widgets.js";
import { actionsOf } from "./button.js";

/** @import {NamedAdmin} from "../types.js" */

const ROLES = {
  viewer: "Viewer: looks, and changes nothing",
  moderator: "Moderator: handles players",
  operator: "Operator: handles servers",
  owner: "Owner: does both, and manages admins",
};

const action = actionsOf("owner");

export const addAdmin = () =>
  action("Add admin", () => {
    const roles = Object.entries(ROLES).map(([value, label]) => h("option", { value }, label));
    return {
      title: ["Add an admin"],
      explanation: "They get a token of their own, and the audit log names them.",
      fields: {
        Name: h("input", { name: "name", maxlength: 64, required: true, autocomplete: "off" }),
        Role: h("select", { name: "role" }, ...roles),
      },
      verb: "Add",
      perform: async ({ name, role }) => {
        /** @type {{name: string, token: string}} */
        const admin = await send("POST", "admins", { name, role });
        reveal(["The token of ", typed(admin.name)], "Token", admin.token);
      },
      done: "The admin is added.",
    };
  });

/** @param {NamedAdmin} admin */
export const revokeAdmin = ({ id, name }) =>
  action("Revoke", () => ({
    title: ["Revoke the token of ", typed(name), "?"],
    explanation: "It stops working at once, and for good.",
    verb: "Revoke",
    dangerous: true,
    perform: () => send("DELETE", `admins/${id}`),
    done: "The token is revoked.",
  }));

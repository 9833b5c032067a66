/** @file What a moderator can do to saved data. */

import { send } from "../api.js";
import { h } from "../dom.js";
import { parseExactly } from "../json.js";
import { typed } from "../widgets.js";
import { actionsOf } from "./button.js";

/** @import {LedgerEntry} from "../types.js" */

const OPERATIONS = { add: "Add", spend: "Spend", at_least: "Raise to at least", set: "Set (null removes it)" };

const action = actionsOf("moderator");

/**
 * @param {string} id
 * @param {string} name
 */
export const editData = (id, name) =>
  action("Edit data", () => {
    const operations = Object.entries(OPERATIONS).map(([value, label]) => h("option", { value }, label));
    const plain = { autocomplete: "off", autocapitalize: "off" };
    return {
      title: ["Edit the data of ", typed(name)],
      explanation: "This is a commit to the server's part. It goes in the ledger, and their room hears of it.",
      fields: {
        Key: h("input", { name: "key", required: true, placeholder: 'gold, or ["items", "sword"]', ...plain }),
        Operation: h("select", { name: "operation" }, ...operations),
        "Value, as JSON": h("input", { name: "value", required: true, ...plain }),
        "Label, for the ledger": h("input", { name: "label", maxlength: 64, ...plain }),
      },
      verb: "Commit",
      perform: ({ key = "", operation = "", value = "", label }) => {
        const change = { key: key.startsWith("[") ? JSON.parse(key) : key, [operation]: parseExactly(value) };
        return send("POST", `players/${id}/data`, { changes: [change], label });
      },
      done: "The commit is stored.",
    };
  });

/** @param {LedgerEntry} entry */
export const undoCommit = ({ commit_id, players }) =>
  action("Undo", () => ({
    title: [players > 1 ? `Undo this commit for all ${players} players in it?` : "Undo this commit?"],
    explanation: "All of it is reversed, or none if what it gave has been spent or what it set has changed.",
    verb: "Undo",
    dangerous: true,
    perform: () => send("POST", `commits/${commit_id}/undo`),
    done: "The commit is undone.",
  }));

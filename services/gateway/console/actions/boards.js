/** @file Seasons, which are an operator's, and the removal of scores, which is a moderator's. */

import { send } from "../api.js";
import { h } from "../dom.js";
import { typed } from "../widgets.js";
import { actionsOf } from "./button.js";

/** @import {Mode} from "../types.js" */

const operatorAction = actionsOf("operator");
const moderatorAction = actionsOf("moderator");

/** @param {string} mode */
const pathOf = (mode) => `leaderboards/${encodeURIComponent(mode)}`;

/** @param {Mode} mode */
export const startSeason = ({ name, season }) =>
  operatorAction(
    "Start next season",
    () => ({
      title: [`Start season ${season + 1} of ${name}?`],
      explanation: `Its boards start empty, and those of season ${season} are kept. This cannot be undone.`,
      verb: "Start season",
      dangerous: true,
      // With its number, two admins who both agree start one season.
      perform: () => send("POST", `${pathOf(name)}/seasons`, { season: season + 1 }),
      done: `Season ${season + 1} has begun.`,
    }),
    `season ${name} ${season}`,
  );

/** @param {Mode} mode */
export const scheduleSeasons = ({ name, schedule }) =>
  operatorAction(
    "Schedule seasons",
    () => ({
      title: [`Schedule the seasons of ${name}`],
      explanation: "A season starts at this moment, and after each period. Without a period, only that one starts.",
      fields: {
        "Start, in UTC": h("input", {
          name: "start",
          type: "datetime-local",
          required: true,
          value: schedule?.starts_at.slice(0, "2000-01-01T00:00".length),
        }),
        Period: h("input", { name: "every", placeholder: "1 month", value: schedule?.every ?? "" }),
      },
      verb: "Save",
      perform: ({ start, every }) =>
        send("PUT", `${pathOf(name)}/schedule`, { starts_at: new Date(`${start}Z`), every: every || null }),
      done: "The schedule is saved.",
    }),
    `schedule ${name} ${JSON.stringify(schedule)}`,
  );

/** @param {Mode} mode */
export const clearSchedule = ({ name }) =>
  operatorAction("Clear schedule", () => ({
    title: [`Clear the schedule of ${name}?`],
    explanation: "The current season runs on, until one is started by hand.",
    verb: "Clear",
    perform: () => send("DELETE", `${pathOf(name)}/schedule`),
    done: "The schedule is cleared.",
  }));

/**
 * @param {string} id
 * @param {string} name
 * @param {{mode: string, board: string, season: number}} score
 */
export const removeScore = (id, name, { mode, board, season }) =>
  moderatorAction(
    "Remove",
    () => ({
      title: ["Remove this score of ", typed(name), "?"],
      explanation: "It leaves this board for good. Its match and their other scores stay.",
      verb: "Remove score",
      dangerous: true,
      perform: () => {
        const filter = new URLSearchParams({ mode, board, season: `${season}` });
        return send("DELETE", `players/${id}/scores?${filter}`);
      },
      done: "The score is removed.",
    }),
    JSON.stringify([mode, board, season]),
  );

/**
 * @param {string} id
 * @param {string} name
 */
export const removeAllScores = (id, name) =>
  moderatorAction("Remove all scores", () => ({
    title: ["Remove every score of ", typed(name), "?"],
    explanation: "They leave every board of every season for good. Their matches stay.",
    verb: "Remove scores",
    dangerous: true,
    perform: () => send("DELETE", `players/${id}/scores`),
    done: "The scores are removed.",
  }));

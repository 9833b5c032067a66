/** @file A mode's leaderboards, in any season. */

import { clearSchedule, removeScore, scheduleSeasons, startSeason } from "../actions/boards.js";
import { get } from "../api.js";
import { h, patch } from "../dom.js";
import { count, moment, score, shortId } from "../format.js";
import { paged } from "../live.js";
import {
  badge, card, choice, empty, filteredLink, filters, heading, link, muted, row, table, typed,
} from "../widgets.js";

/** @import {Board, Boards, Mode, Route} from "../types.js" */

const REFRESH_MS = 5000;
const PREVIEW_ENTRIES = 10;
const PAGE_ENTRIES = 50;

/** @param {Route} route */
export function boardsPage({ query, signal }) {
  const filter = { board: query.get("board"), season: query.get("season"), around: query.get("around") };
  const modeForm = filters("boards");
  modeForm.addEventListener("change", () => modeForm.requestSubmit());

  const content = paged(signal, REFRESH_MS, async (cursor) => {
    /** @type {{modes: Mode[]}} */
    const { modes } = await get("modes");
    patch(modeForm, choice("mode", query.get("mode"), modes.map(({ name }) => name)));
    // Only a name from the gateway goes into a path, whatever the link says.
    const mode = modes.find(({ name }) => name === query.get("mode"));
    if (!mode) return { content: card("Seasons", seasonTable(modes)), next: null };

    const limit = filter.board === null ? PREVIEW_ENTRIES : PAGE_ENTRIES;
    /** @type {Boards} */
    const reply = await get(`leaderboards/${encodeURIComponent(mode.name)}`, { ...filter, cursor, limit });
    const boards = reply.boards.filter((board) => filter.board === null || board.name === filter.board);
    const cards = boards.map((board) => boardCard(mode, board, filter.board !== null, filter.around));
    const nothing = cards.length === 0 && empty("This mode has no board yet", "Its first score makes one.");
    return {
      content: h("div", { class: "stack" }, seasonHeading(mode, reply), ...cards, nothing),
      next: filter.board === null ? null : (boards[0]?.next_cursor ?? null),
    };
  });
  return [heading("Boards", [], modeForm), content];
}

/** @param {Mode[]} modes */
function seasonTable(modes) {
  return table({
    items: modes,
    key: (mode) => mode.name,
    columns: {
      Mode: ({ name }) => filteredLink("boards", { mode: name }, name),
      Season: (mode) => mode.season,
      Began: ({ started_at }) => started_at && moment(started_at),
      Ends: ({ ends_at }) => (ends_at ? moment(ends_at) : muted("when the next is started")),
      Period: (mode) => mode.schedule?.every,
    },
    whenEmpty: empty("There are no modes", "Each appears when a game server offers it."),
  });
}

/**
 * @param {Mode} mode
 * @param {Boards} shown
 */
function seasonHeading(mode, { season, started_at, ends_at }) {
  const isCurrent = season === mode.season;
  /** @param {number} other */
  const seasonLink = (other) => filteredLink("boards", { mode: mode.name, season: `${other}` }, `Season ${other}`);
  const dates = [
    started_at && `from ${moment(started_at)}`,
    ends_at && `until ${moment(ends_at)}`,
    isCurrent && mode.schedule?.every && `then every ${mode.schedule.every}`,
  ];
  const facts = row(
    h("h2", {}, `${mode.name}, season ${season}`),
    isCurrent ? badge("current", "good") : badge("past"),
    muted(dates.filter(Boolean).join(" · ")),
    season > 1 && seasonLink(season - 1),
    season < mode.season && seasonLink(season + 1),
  );
  const actions = row(scheduleSeasons(mode), mode.schedule && clearSchedule(mode), startSeason(mode));
  return h("header", { class: "heading" }, facts, actions);
}

/**
 * @param {Mode} mode
 * @param {Board} board
 * @param {boolean} isAlone
 * @param {string | null} around The id of the player to point out.
 */
function boardCard(mode, board, isAlone, around) {
  const place = { mode: mode.name, board: board.name, season: board.season };
  const content = table({
    items: board.entries,
    key: (entry) => entry.player_id,
    columns: {
      Rank: (entry) => count(entry.rank),
      Name: ({ player_id: id, name }) =>
        row(link("players", id, typed(name || shortId(id))), id === around && badge("this player")),
      [board.lower_is_better ? "Score, lowest first" : "Score"]: (entry) => score(entry.score),
      Match: (entry) => link("matches", entry.match_id, moment(entry.achieved_at)),
      "": (entry) => removeScore(entry.player_id, entry.name, place),
    },
    whenEmpty: empty(around ? "That player is not on this board" : "No score in this season"),
  });
  const more = filteredLink("boards", { ...place, season: `${board.season}` }, "The whole board");
  return card(board.name, content, h("footer", {}, !isAlone && board.next_cursor && more));
}

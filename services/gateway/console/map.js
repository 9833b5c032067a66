/** @file A room from above: its outline, its entities, and one player's interest rings. */

import { h } from "./dom.js";

/** @import {Entity, Kind, RoomDetail} from "./types.js" */
/** @typedef {{left: number, top: number, right: number, bottom: number}} Bounds */

const KIND_COLOURS = ["#f5c451", "#f2777a", "#b99cff", "#8fd16a", "#ff9e64", "#f08ac9", "#c5cedb", "#d8e86b"];
const PLAYER_COLOUR = "#4fd6be";
const RING_COLOUR = "#6cb2ff";
/** An entity that moves faster than this, in metres a second, has teleported, and is not slid across the map. */
const SPEED_MAX = 150;
/** The fewest metres that the view spans. */
const SPAN_MIN = 10;
const MARGIN_PX = 24;

/**
 * The colour of each kind. Kinds that players look from share one.
 * @param {RoomDetail} room
 */
export function kindColours({ kinds, entities, seats }) {
  const viewpoints = new Set(seats.map((seat) => seat.viewpoint));
  const played = new Set(entities.filter((entity) => viewpoints.has(entity.id)).map((entity) => entity.kind));
  return kinds.map((_, kind) => (played.has(kind) ? PLAYER_COLOUR : (KIND_COLOURS[kind % KIND_COLOURS.length] ?? "")));
}

export class RoomMap {
  canvas = h("canvas", { role: "img", "aria-label": "The room from above" });
  /** @type {string | null} The player whose rings are drawn. */
  chosen = null;
  /** Games differ in which way +y points. */
  yUp = false;

  #outline = new Path2D();
  /** @type {Bounds | null} It only grows, so that the view holds still. */
  #bounds = null;
  /** @type {RoomDetail | null} */
  #room = null;
  /** @type {Map<number, Entity>} Where each entity was drawn when `#room` arrived. */
  #starts = new Map();
  #arrivedAt = 0;
  #glideMs = 1;

  /** @param {AbortSignal} signal */
  constructor(signal) {
    const frame = () => {
      if (signal.aborted) return;
      this.#draw();
      requestAnimationFrame(frame);
    };
    requestAnimationFrame(frame);
  }

  /** @param {number[][]} shapes Each is x and y in turn. */
  setOutline(shapes) {
    this.#outline = new Path2D();
    this.#bounds = null;
    for (const shape of shapes) {
      for (let index = 0; index < shape.length; index += 2) {
        const [x = 0, y = 0] = shape.slice(index, index + 2);
        this.#outline[index === 0 ? "moveTo" : "lineTo"](x, y);
        this.#include(x, y);
      }
      this.#outline.closePath();
    }
  }

  /**
   * Entities glide to their new places over the time that the last update took to come.
   * @param {RoomDetail} room
   */
  show(room) {
    const now = performance.now();
    this.#starts = new Map(this.#entitiesAt(now).map((entity) => [entity.id, entity]));
    this.#glideMs = Math.min(Math.max(now - this.#arrivedAt, 1), 1000);
    this.#arrivedAt = now;
    this.#room = room;
    for (const { x, y } of room.entities) this.#include(x, y);
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  #include(x, y) {
    const { left = x, top = y, right = x, bottom = y } = this.#bounds ?? {};
    const { min, max } = Math;
    this.#bounds = { left: min(left, x), top: min(top, y), right: max(right, x), bottom: max(bottom, y) };
  }

  /** @param {number} now */
  #entitiesAt(now) {
    const remaining = Math.max(0, 1 - (now - this.#arrivedAt) / this.#glideMs);
    return (this.#room?.entities ?? []).map((entity) => {
      const start = this.#starts.get(entity.id) ?? entity;
      const [dx, dy] = [start.x - entity.x, start.y - entity.y];
      if (Math.hypot(dx, dy) > (SPEED_MAX * this.#glideMs) / 1000) return entity;
      return { ...entity, x: entity.x + dx * remaining, y: entity.y + dy * remaining };
    });
  }

  #draw() {
    const { canvas } = this;
    const pen = canvas.getContext("2d");
    if (!pen || !this.#room || !this.#bounds || canvas.clientWidth === 0) return;
    // Setting the size also clears the canvas.
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `600 11px ${getComputedStyle(canvas).fontFamily}`;

    const view = fit(this.#bounds, canvas.clientWidth, canvas.clientHeight, this.yUp);
    const { seats, kinds } = this.#room;
    const colours = kindColours(this.#room);
    const entities = this.#entitiesAt(performance.now());
    const players = seats.flatMap((seat) => {
      const body = entities.find((entity) => entity.id === seat.viewpoint);
      return body ? [{ seat, body }] : [];
    });
    const eye = players.find(({ seat }) => seat.player_id === this.chosen)?.body;

    drawOutline(pen, view, this.#outline);
    if (eye) drawRings(pen, view, eye, kinds);
    for (const entity of entities) {
      const range = kinds[entity.kind]?.leave_m;
      pen.globalAlpha = eye && range && Math.hypot(entity.x - eye.x, entity.y - eye.y) > range ? 0.45 : 1;
      pen.fillStyle = colours[entity.kind] ?? "";
      pen.fill(circle(view.transformPoint(entity), 3.2));
    }
    pen.globalAlpha = 1;
    for (const { seat, body } of players) drawPlayer(pen, view, body, seat.name);
    drawScale(pen, view, canvas.clientHeight);
  }
}

/**
 * From metres to the pixels of a canvas of this size.
 * @param {Bounds} bounds
 * @param {number} width
 * @param {number} height
 * @param {boolean} yUp
 */
function fit({ left, top, right, bottom }, width, height, yUp) {
  const [across, down] = [Math.max(right - left, SPAN_MIN), Math.max(bottom - top, SPAN_MIN)];
  const scale = Math.min((width - 2 * MARGIN_PX) / across, (height - 2 * MARGIN_PX) / down);
  const centred = new DOMMatrix().translate(width / 2, height / 2);
  return centred.scale(scale, yUp ? -scale : scale).translate(-(left + right) / 2, -(top + bottom) / 2);
}

/**
 * @param {DOMPoint} centre
 * @param {number} radius
 */
function circle({ x, y }, radius) {
  const path = new Path2D();
  path.arc(x, y, radius, 0, 2 * Math.PI);
  return path;
}

/**
 * The even-odd rule fills the ground: the floor between a border and its walls, or a track between its edges.
 * @param {CanvasRenderingContext2D} pen
 * @param {DOMMatrix} view
 * @param {Path2D} outline
 */
function drawOutline(pen, view, outline) {
  const path = new Path2D();
  path.addPath(outline, view);
  // A stroke would show the seams between walls that touch.
  pen.fillStyle = "#273142";
  pen.fill(path, "evenodd");
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {DOMMatrix} view
 * @param {Entity} eye
 * @param {Kind[]} kinds
 */
function drawRings(pen, view, eye, kinds) {
  const centre = view.transformPoint(eye);
  const side = centre.y > pen.canvas.clientHeight / 2 ? -1 : 1;
  const rings = /** @type {const} */ ([
    ["near", "near_m", []],
    ["enter", "enter_m", [7, 5]],
    ["leave", "leave_m", [2, 5]],
  ]);
  pen.save();
  pen.strokeStyle = RING_COLOUR;
  pen.lineWidth = 1.5;
  for (const [name, field, dashes] of rings) {
    pen.setLineDash(dashes);
    for (const metres of new Set(kinds.map((kind) => kind[field]).filter(Boolean))) {
      const ring = circle(centre, metres * view.a);
      pen.fillStyle = `${RING_COLOUR}0d`;
      pen.fill(ring);
      pen.stroke(ring);
      const y = centre.y + side * (metres * view.a - 11);
      label(pen, `${name} ${+metres.toFixed(1)} m`, centre.x, y, RING_COLOUR);
    }
  }
  pen.restore();
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {DOMMatrix} view
 * @param {Entity} body
 * @param {string} name
 */
function drawPlayer(pen, view, body, name) {
  const centre = view.transformPoint(body);
  const angle = body.heading * Math.sign(view.d);
  pen.fillStyle = pen.strokeStyle = PLAYER_COLOUR;
  pen.lineWidth = 2;
  pen.fill(circle(centre, 5.5));
  pen.beginPath();
  pen.moveTo(centre.x, centre.y);
  pen.lineTo(centre.x + 11 * Math.cos(angle), centre.y + 11 * Math.sin(angle));
  pen.stroke();
  label(pen, name, centre.x, centre.y - 17, "#e6ebf2");
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {DOMMatrix} view
 * @param {number} height
 */
function drawScale(pen, view, height) {
  const metres = 10 ** Math.floor(Math.log10(160 / view.a));
  pen.fillStyle = "#8c98aa";
  pen.fillRect(MARGIN_PX, height - 9, metres * view.a, 2);
  label(pen, `${metres} m`, MARGIN_PX + metres * view.a + 22, height - 9, "#8c98aa");
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {string} colour
 */
function label(pen, text, x, y, colour) {
  pen.save();
  pen.setLineDash([]);
  Object.assign(pen, { textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: 3 });
  pen.strokeStyle = "#151b24";
  pen.strokeText(text, x, y);
  pen.fillStyle = colour;
  pen.fillText(text, x, y);
  pen.restore();
}

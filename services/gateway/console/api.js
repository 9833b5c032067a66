/** @file Calls to the admin API, and the token that they carry. */

import { parseExactly } from "./json.js";

/** @import {Role} from "./types.js" */

const BASE = new URL("../v1/", import.meta.url);
/** Several gateways may share an origin under different prefixes. */
const TOKEN_KEY = `tickwire-token ${BASE.pathname}`;
const TIMEOUT_MS = 15_000;

/** A call that failed, with a message to show. */
export class ApiError extends Error {
  /**
   * @param {number} status 0 when nothing answered.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** The token lasts as long as the tab. */
export const session = {
  token: sessionStorage.getItem(TOKEN_KEY),
  name: "",
  /** @type {Role} */
  role: "viewer",
  /** Called when the gateway stops accepting the token. */
  onRefused: () => {},
};

/** @param {string} token */
export async function signIn(token) {
  /** @type {{name: string, role: Role}} */
  const { name, role } = await read(await call(token, "GET", "access"));
  Object.assign(session, { token, name, role });
  sessionStorage.setItem(TOKEN_KEY, token);
}

/**
 * Whether the admin may do what needs this role. The gateway checks it again.
 * @param {Role} role
 */
export const may = (role) => session.role === role || session.role === "owner";

export function signOut() {
  session.token = null;
  sessionStorage.removeItem(TOKEN_KEY);
}

/**
 * @template Reply
 * @param {string} path
 * @param {Record<string, string | number | boolean | null>} query Empty values are left out.
 * @returns {Promise<Reply>}
 */
export function get(path, query = {}) {
  const given = Object.entries(query).flatMap(([key, value]) => (value ? [[key, String(value)]] : []));
  return send("GET", given.length ? `${path}?${new URLSearchParams(given)}` : path);
}

/**
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 */
export async function send(method, path, body) {
  return read(await callSignedIn(method, path, body));
}

/**
 * Saves a reply as a file, byte for byte.
 * @param {string} path
 * @param {string} fileName
 */
export async function download(path, fileName) {
  const response = await callSignedIn("GET", path);
  const anchor = document.createElement("a");
  anchor.href = URL.createObjectURL(await response.blob());
  anchor.download = fileName;
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), TIMEOUT_MS);
}

/**
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 */
async function callSignedIn(method, path, body) {
  const { token } = session;
  try {
    return await call(token ?? "", method, path, body);
  } catch (error) {
    if (error instanceof ApiError && error.status === 401 && token && token === session.token) session.onRefused();
    throw error;
  }
}

/**
 * @param {string} token
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 */
async function call(token, method, path, body) {
  const response = await fetch(new URL(path, BASE), {
    method,
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new ApiError(0, "The gateway does not answer.");
  });
  if (response.ok) return response;
  /** @type {{detail?: string}} */
  const problem = await read(response);
  throw problem.detail ? new ApiError(response.status, problem.detail) : unreadable(response);
}

/** @param {Response} response */
async function read(response) {
  if (response.status === 204) return undefined;
  // A proxy's error page is not JSON.
  const reply = await response.text().then(parseExactly).catch(() => null);
  if (!reply) throw unreadable(response);
  return reply;
}

/** @param {Response} response */
const unreadable = ({ status }) => new ApiError(status, `The gateway's reply (${status}) cannot be read.`);

/** @param {unknown} error */
export function describe(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");
}

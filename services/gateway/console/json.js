/** @file JSON whose whole numbers keep all their digits, since saved data holds 64-bit ones. */

/** @type {((text: string) => unknown) | undefined} */
const rawJSON = Reflect.get(JSON, "rawJSON");

/**
 * A whole number that a double would round becomes a value that `JSON.stringify` writes back as it was.
 * @param {string} text
 */
export function parseExactly(text) {
  // A reviver is slow, and a room's entities come five times a second.
  return /\d{16}/.test(text) ? JSON.parse(text, keepDigits) : JSON.parse(text);
}

/**
 * @param {string} _key
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function keepDigits(_key, value, context) {
  const source = context?.source ?? "";
  const isRounded = /^-?\d+$/.test(source) && !Number.isSafeInteger(value);
  return isRounded && rawJSON ? rawJSON(source) : value;
}

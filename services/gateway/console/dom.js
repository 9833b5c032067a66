/** @file Builds and updates elements. Strings only ever become text nodes, so nothing that a player typed is parsed. */

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} Attributes */

/**
 * Makes an element. A function under a key such as `click` listens for that event.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Gives `parent` these children, but keeps the elements that are already there, so that a refresh takes away no focus,
 * selection or click. A kept element keeps its listeners: give a `data-key` to whatever they depend on.
 * @param {Element} parent
 * @param {...Child} children
 */
export function patch(parent, ...children) {
  const wanted = toNodes(children);
  const keys = new Set(wanted.map(keyOf));
  for (const child of [...parent.children]) {
    if (keyOf(child) && !keys.has(keyOf(child))) child.remove();
  }
  wanted.forEach((fresh, index) => {
    const present = parent.childNodes[index];
    if (!present) parent.append(fresh);
    else if (present.nodeName !== fresh.nodeName || keyOf(present) !== keyOf(fresh)) present.replaceWith(fresh);
    else if (!present.isEqualNode(fresh)) update(present, fresh);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/**
 * @param {Node} present
 * @param {Node} fresh
 */
function update(present, fresh) {
  if (!(present instanceof Element && fresh instanceof Element)) {
    present.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of present.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) present.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) present.setAttribute(name, value);
  patch(present, ...fresh.childNodes);
}

/** @param {Node} node */
function keyOf(node) {
  return node instanceof Element ? node.getAttribute("data-key") : null;
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...toNodes(children));
  return element;
}

/** @param {Child[]} children */
function toNodes(children) {
  const shown = children.filter((child) => child || child === 0);
  return shown.map((child) => (child instanceof Node ? child : new Text(String(child))));
}

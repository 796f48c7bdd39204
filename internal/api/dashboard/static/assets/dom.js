// Builds elements, and brings those on the page up to date. A string is always text, never markup.

/** @typedef {Node | string | number | null | undefined | false | Children} Child */
/** @typedef {Child[]} Children */
/**
 * Attributes by their HTML names. `true` sets one empty, and `false`, null and undefined leave it out.
 * `onclick` and the like take a function. `key` tells `patch` which item of a list an element is.
 * @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes
 */

/** @type {WeakMap<EventTarget, Record<string, (event: Event) => unknown>>} */
const handlers = new WeakMap();
/** @type {WeakMap<Node, string>} */
const keys = new WeakMap();

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | null} [attributes]
 * @param {Children} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | null} [attributes]
 * @param {Children} children
 * @returns {SVGElementTagNameMap[Tag]}
 */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes | null | undefined} attributes
 * @param {Children} children
 * @returns {E}
 */
function fill(element, attributes, children) {
  /** @type {Record<string, (event: Event) => unknown>} */
  const own = {};
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") own[name.slice(2)] = value;
    else if (value === false || value === null || value === undefined) continue;
    else if (name === "key") keys.set(element, String(value));
    else setAttribute(element, name, value === true ? "" : String(value));
  }
  listen(element, own);
  element.append(...nodes(children));
  return element;
}

/** @param {Element} element @param {string} name @param {string} value */
function setAttribute(element, name, value) {
  // The content security policy refuses the style attribute, but not the property.
  if (name === "style") /** @type {HTMLElement} */ (element).style.cssText = value;
  else element.setAttribute(name, value);
}

/** @param {Element} element @param {Record<string, (event: Event) => unknown>} own */
function listen(element, own) {
  handlers.set(element, own);
  for (const type of Object.keys(own)) element.addEventListener(type, dispatch);
}

/** @param {Event} event */
function dispatch(event) {
  if (event.currentTarget) handlers.get(event.currentTarget)?.[event.type]?.(event);
}

/** @param {Child} child @returns {Node[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child === null || child === undefined || child === false) return [];
  return [child instanceof Node ? child : document.createTextNode(String(child))];
}

/**
 * Makes `parent` show `children`, and changes only what differs. Focus, selected text, scrolling,
 * what was typed and which `details` are open all stay. The elements on the page are kept and the
 * given ones dropped, so a handler finds its element in `event.currentTarget`.
 * @param {Element} parent
 * @param {Children} children
 */
export function patch(parent, ...children) {
  /** @type {Map<string, Node[]>} */
  const spare = new Map();
  for (const old of parent.childNodes) {
    const alike = spare.get(kindOf(old));
    if (alike) alike.push(old);
    else spare.set(kindOf(old), [old]);
  }
  const wanted = nodes(children).map((fresh) => {
    const old = spare.get(kindOf(fresh))?.shift();
    return old ? update(old, fresh) : fresh;
  });
  for (const left of spare.values()) for (const old of left) parent.removeChild(old);

  // Moving an element takes its focus and selection, so the others move around it.
  const pinned = wanted.find((node) => node.parentNode === parent && (node.contains(document.activeElement) || isSelected(node)));
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next || node === pinned) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {Node} node */
function kindOf(node) {
  return `${node.nodeName} ${keys.get(node) ?? ""}`;
}

/** @param {Node} node */
function isSelected(node) {
  const selection = getSelection();
  return selection !== null && selection.type === "Range" && selection.getRangeAt(0).intersectsNode(node);
}

/** @param {Node} old @param {Node} fresh @returns {Node} */
function update(old, fresh) {
  if (old === fresh) return old;
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue && !isSelected(old)) old.nodeValue = fresh.nodeValue;
    return old;
  }
  const isSetByUser = (/** @type {string} */ name) => name === "open" && old instanceof HTMLDetailsElement;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !isSetByUser(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !isSetByUser(name)) setAttribute(old, name, value);
  }
  listen(old, handlers.get(fresh) ?? {});
  patch(old, [...fresh.childNodes]);
  return old;
}

// Builds elements. Every string becomes a text node in which nothing is hidden; no markup is ever parsed.
import { unseen } from './unseen.js';

function spell(run) {
  const codes = Array.from(run, c => c.codePointAt(0));
  if (codes.every(code => code >= 0xe0020 && code < 0xe007f)) {
    return `[hidden text: ${codes.map(code => String.fromCharCode(code - 0xe0000)).join('')}]`;
  }
  return codes.map(code => `[U+${code.toString(16).toUpperCase().padStart(4, '0')}]`).join('');
}

// visible is for places that take no elements, such as attributes.
export const visible = text => text.replace(unseen, spell);

/**
 * visibleJSON is for JSON that is read back: its escapes show what is invisible, and keep the value.
 * @param {string} json
 * @returns {string}
 */
export function visibleJSON(json) {
  const escape = unit => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return json.replace(unseen, run => run.split('').map(escape).join(''));
}

// fill replaces an element's children. It flattens arrays, and leaves out false, null and undefined.
export function fill(element, ...children) {
  const nodes = new DocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) nodes.append(child);
    else if (child !== false && child != null) {
      const text = typeof child === 'object' ? JSON.stringify(child) : String(child);
      text.split(unseen).forEach((part, i) => part && nodes.append(i % 2 ? h('mark', spell(part)) : part));
    }
  }
  element.replaceChildren(nodes);
  return element;
}

function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? '' : value);
  }
  return element;
}

// h makes an element from 'tag.class.class' and its children.
export const h = (selector, ...children) => el(selector, {}, ...children);

// el is h with attributes. They are a parameter of their own, so that a server's object can never pass for them.
export function el(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = set(document.createElement(tag), attributes);
  element.classList.add(...classes);
  return fill(element, children);
}

export function svg(tag, attributes, ...children) {
  return fill(set(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes), children);
}

// Makes a form from a JSON Schema, which sends exactly what it shows. The server does the validating.
import { control, jsonControl, objectControl } from './controls.js';
import { el, fill, h, visible } from './dom.js';
import { asArray, asObject, asText } from './json.js';
import { button } from './widgets.js';

/** @import { Control, Schema } from './controls.js' */

/**
 * @typedef {object} Property
 * @property {Schema} schema
 * @property {boolean} required
 * @property {boolean} alwaysSent Leaving it out is not a choice, so its field starts with the default.
 */

/** @typedef {Control & {name: string, element: HTMLElement}} Field */

/** @type {Property} What a member of the raw JSON is, if the schema does not have it. */
const unlisted = { schema: { description: 'This is not in the schema.' }, required: false, alwaysSent: false };

let lastID = 0;

/**
 * resolve follows a reference of the form #/POINTER (RFC 6901).
 * @param {string} ref
 * @param {any} root
 * @returns {unknown}
 */
function resolve(ref, root) {
  let pointer = ref;
  try {
    pointer = decodeURIComponent(ref);
  } catch {
    // A % that starts no escape stands for itself.
  }
  return pointer.split('/').slice(1).reduce((at, token) => at?.[token.replaceAll('~1', '/').replaceAll('~0', '~')], root);
}

// plain follows a local $ref, and takes the one type of a schema that also allows null.
function plain(schema, root) {
  let s = asObject(schema);
  for (let hops = 0; hops < 8; hops++) {
    const { $ref, anyOf, ...rest } = s;
    const others = asArray(anyOf).filter(option => option?.type !== 'null');
    if (asText($ref).startsWith('#/')) s = { ...asObject(resolve($ref, root)), ...rest };
    else if (others.length === 1) s = { ...asObject(others[0]), ...rest };
    else break;
  }
  const types = [s.type ?? []].flat().filter(type => type !== 'null');
  return { ...s, type: types.length === 1 ? types[0] : undefined };
}

/**
 * @param {Schema} root
 * @param {unknown} whole The schema that a $ref starts from.
 * @param {boolean} sendsDefaults
 * @returns {Map<string, Property>}
 */
function propertiesOf(root, whole, sendsDefaults) {
  return new Map(Object.entries(asObject(root.properties)).map(([name, definition]) => {
    const schema = plain(definition, whole);
    const required = asArray(root.required).includes(name);
    return [name, { schema, required, alwaysSent: required || (sendsDefaults && schema.default != null) }];
  }));
}

/**
 * field shows a value, which is undefined if there is none. One that the schema's control would change is shown as JSON.
 * @param {string} name
 * @param {Property} property
 * @param {unknown} value
 * @returns {Field}
 */
function field(name, { schema, required, alwaysSent }, value) {
  const leftOut = schema.default == null ? '(left out)' : `(left out; default: ${visible(asText(schema.default))})`;
  const blank = alwaysSent ? '' : leftOut;
  let chosen = control(schema, blank);
  let type = asText(schema.type);
  if (value !== undefined && !chosen.show(value)) {
    chosen = jsonControl(schema, blank);
    chosen.show(value);
    type = 'JSON';
  }

  const { input } = chosen;
  const id = `field-${++lastID}`;
  input.id = id;
  input.dataset.field = name;
  input.setAttribute('aria-describedby', `${id}-hint`);
  const element = h('div.field',
    el('label', { for: id }, h('b', schema.title ?? name), h('span.muted', type, required && ' · required')),
    input, el('p.hint', { id: `${id}-hint` }, schema.description));
  return { ...chosen, name, element };
}

/**
 * schemaForm returns a form that gives its values to submit.
 * @param {unknown} schema
 * @param {object} options
 * @param {boolean} [options.raw] The values can also be typed as one JSON object.
 * @param {boolean} [options.sendsDefaults] A default is put in for what is left out, as in the answer to a question.
 * @param {Record<string, unknown>} [options.values] What it starts with, in place of the defaults.
 * @param {Node | Node[]} options.buttons
 * @param {(values: Record<string, unknown>) => void} options.submit
 * @returns {HTMLFormElement}
 */
export function schemaForm(schema, { raw, sendsDefaults = false, values: given, buttons, submit }) {
  const root = plain(schema, schema);
  const properties = propertiesOf(root, schema, sendsDefaults);
  const body = h('div.fields');
  const json = objectControl('Arguments as JSON');
  const toggle = raw && button('Raw JSON', switchView, { 'aria-pressed': 'false' });
  /** @type {Field[]} */
  let fields = [];

  /** @param {Map<string, unknown>} values */
  function showFields(values) {
    const names = new Set([...properties.keys(), ...values.keys()]);
    fields = [...names].map(name => field(name, properties.get(name) ?? unlisted, values.get(name)));
    fill(body, fields.map(f => f.element));
  }

  // Only the view that is shown holds the values. Reading them marks each control whose text is no value.
  const read = () => json.input.isConnected ? json.read() : Object.fromEntries(fields.map(f => [f.name, f.read()]));

  function switchView() {
    const values = read();
    const mistake = [...form.elements].find(input => input.validity.customError);
    if (mistake) { // The other view could not show it.
      mistake.reportValidity();
      return;
    }
    if (json.input.isConnected) {
      showFields(new Map(Object.entries(values)));
    } else {
      json.show(values);
      fill(body, json.input);
    }
    toggle.ariaPressed = json.input.isConnected;
  }

  const form = el('form', {
    novalidate: true,
    onsubmit(event) {
      event.preventDefault();
      const values = read();
      if (form.reportValidity()) submit(values);
    },
    onkeydown(event) {
      if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
      if (event.ctrlKey || event.metaKey || event.target.matches('.line')) {
        event.preventDefault();
        form.requestSubmit();
      }
    },
  }, body, h('div.actions', buttons, toggle));

  const alwaysSent = [...properties].filter(([, property]) => property.alwaysSent);
  showFields(new Map(given ? Object.entries(given) : alwaysSent.map(([name, property]) => [name, property.schema.default])));
  if (raw && !fields.length && (root.oneOf || root.anyOf || root.allOf || root.additionalProperties)) switchView();
  return form;
}

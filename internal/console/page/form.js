// Makes a form from a JSON Schema. What has no plain control is typed as JSON. The server does the validating.
import { el, fill, h, visible } from './dom.js';
import { asArray, asObject, asText, isObject, parse, pretty } from './json.js';
import { button } from './widgets.js';

let lastID = 0;

// plain follows a local $ref, and takes the one type of a schema that also allows null.
function plain(schema, root) {
  let s = asObject(schema);
  for (let hops = 0; hops < 8; hops++) {
    const { $ref, anyOf, ...rest } = s;
    const others = asArray(anyOf).filter(option => option?.type !== 'null');
    if (asText($ref).startsWith('#/')) s = { ...asObject($ref.split('/').slice(1).reduce((at, name) => at?.[name], root)), ...rest };
    else if (others.length === 1) s = { ...asObject(others[0]), ...rest };
    else break;
  }
  const types = [s.type ?? []].flat().filter(type => type !== 'null');
  return { ...s, type: types.length === 1 ? types[0] : undefined };
}

// choices returns each value that a schema allows with its label, or nothing if there is no end to them.
function choices(s) {
  if (s.type === 'boolean') return [[true, 'yes'], [false, 'no']];
  if (Array.isArray(s.enum)) return s.enum.map((value, i) => [value, asArray(s.enumNames)[i] ?? value]);
  const options = asArray(s.oneOf ?? s.anyOf);
  return options.every(option => option?.const !== undefined) ? options.map(option => [option.const, option.title ?? option.const]) : [];
}

function parseAs(text, fits, advice) {
  let value;
  try {
    value = parse(text);
  } catch (error) {
    throw new Error(`${advice} ${error.message}`);
  }
  if (!fits(value)) throw new Error(advice);
  return value;
}

// control returns an input, and a function that reads it. That gives undefined for an empty one, and throws for a wrong one.
function control(s, required) {
  const placeholder = s.default === undefined ? null : visible(asText(s.default));
  const options = choices(s);
  if (options.length) {
    const input = h('select', el('option', { value: '' }, placeholder ? `(default: ${placeholder})` : ''),
      options.map(([, label], i) => el('option', { value: i }, asText(label))));
    return [input, () => options[input.value]?.[0]];
  }
  if (s.type === 'string') { // A textarea keeps the line breaks of pasted text.
    const input = el('textarea.line', { rows: 1, placeholder });
    return [input, () => input.value || (required ? '' : undefined)];
  }
  if (s.type === 'integer' || s.type === 'number') { // type=number would round.
    const input = el('input', { placeholder, autocomplete: 'off' });
    const advice = s.type === 'integer' ? 'Write a whole number, such as 42.' : 'Write a number, such as 1.5.';
    const form = s.type === 'integer' ? /^-?(0|[1-9]\d*)$/ : /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;
    return [input, () => {
      const text = input.value.trim();
      if (text && !form.test(text)) throw new Error(advice);
      return text ? parse(text) : undefined;
    }];
  }
  const input = el('textarea.code', { rows: 2, spellcheck: 'false', placeholder: placeholder ?? (s.type === 'array' ? 'JSON, such as ["a", "b"]' : 'JSON') });
  return [input, () => input.value.trim() ? parseAs(input.value, () => true, 'Write JSON.') : undefined];
}

// checked returns what read does, and makes its error the input's own.
function checked(input, read) {
  try {
    input.setCustomValidity('');
    return read();
  } catch (error) {
    input.setCustomValidity(error.message);
  }
}

function field(name, s, required) {
  const [input, read] = control(s, required);
  const id = input.id = `field-${++lastID}`;
  input.dataset.field = name;
  input.required = required && s.default === undefined && (s.type !== 'string' || s.minLength > 0);
  input.setAttribute('aria-describedby', `${id}-hint`);
  const element = h('div.field',
    el('label', { for: id }, h('b', s.title ?? name), h('span.muted', asText(s.type), required && ' · required')),
    input, el('p.hint', { id: `${id}-hint` }, s.description));
  return { name, element, read: () => checked(input, read) };
}

// schemaForm returns a form that gives its values to submit. With raw, they can also be typed as one JSON object.
export function schemaForm(schema, { raw, buttons, submit }) {
  const root = plain(schema, schema);
  const fields = Object.entries(asObject(root.properties)).map(([name, s]) => field(name, plain(s, schema), asArray(root.required).includes(name)));
  const json = el('textarea.code', { rows: 6, spellcheck: 'false', 'aria-label': 'Arguments as JSON' });
  const body = h('div.fields', fields.map(f => f.element));
  const fromFields = () => Object.fromEntries(fields.map(f => [f.name, f.read()]));
  const values = () => json.isConnected ? checked(json, () => parseAs(json.value, isObject, 'Write a JSON object.')) : fromFields();

  let copied; // Edits to the JSON are kept until the fields change.
  const toggle = raw && button('Raw JSON', () => {
    const text = pretty(fromFields());
    if (text !== copied) json.value = copied = text;
    fill(body, json.isConnected ? fields.map(f => f.element) : json);
    toggle.ariaPressed = json.isConnected;
  }, { 'aria-pressed': 'false' });

  const form = el('form', {
    novalidate: true,
    onsubmit(event) {
      event.preventDefault();
      const given = values();
      if (form.reportValidity()) submit(given);
    },
    onkeydown(event) {
      if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
      if (event.ctrlKey || event.metaKey || event.target.matches('.line')) {
        event.preventDefault();
        form.requestSubmit();
      }
    },
  }, body, h('div.actions', buttons, toggle));
  if (toggle && !fields.length && (root.oneOf || root.anyOf || root.allOf || root.additionalProperties)) {
    json.value = copied = '{}';
    fill(body, json);
    toggle.ariaPressed = true;
  }
  return form;
}

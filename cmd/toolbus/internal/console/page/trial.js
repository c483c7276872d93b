// Shows one tool, resource or prompt, and tries it.
import { showPage } from './app.js';
import { el, fill, h } from './dom.js';
import { schemaForm } from './form.js';
import { asArray, asText, parse, pretty } from './json.js';
import { reopen } from './question.js';
import { result } from './result.js';
import { cancel, forget, start, trials, watchTrials } from './trials.js';
import { block, button, counted, folded, problem } from './widgets.js';

function strings(members) {
  return {
    properties: Object.fromEntries(members.map(m => [asText(m?.name), { type: 'string', description: m?.description, default: m?.default }])),
    required: members.filter(m => m?.required).map(m => m.name),
  };
}

// A template whose variables are all of the form {name} gets a field for each. For any other, the URI is typed whole.
function template({ target }) {
  const variable = /\{(\w+)\}/g;
  const read = { verb: 'Read', method: 'resources/read' };
  if (target.replace(variable, '').includes('{')) {
    return { ...read, schema: strings([{ name: 'uri', required: true, default: target }]), name: ({ uri }) => uri };
  }
  const schema = strings(Array.from(target.matchAll(variable), ([, name]) => ({ name, required: true })));
  return { ...read, schema, name: values => target.replace(variable, (_, name) => encodeURIComponent(values[name])) };
}

function plan(feature, definition) {
  const name = () => feature.target;
  switch (feature.kind) {
    case 'tool': return { verb: 'Call', method: 'tools/call', schema: definition.inputSchema, name };
    case 'prompt': return { verb: 'Get', method: 'prompts/get', schema: strings(asArray(definition.arguments)), name };
    case 'resource': return { verb: 'Read', method: 'resources/read', schema: {}, name };
    default: return template(feature);
  }
}

export const slotOf = feature => `${feature.server}\n${feature.kind}\n${feature.name}`;

const latestIn = slot => [...trials.values()].find(t => t.slot === slot);

// report shows how far a trial is.
function report(trial, fault) {
  const { id, progress, questions, outcome } = trial;
  if (outcome?.result) return result(outcome.result);
  if (outcome) return problem(outcome.cancelled ? 'Cancelled. The call may have run.' : `The request failed: ${outcome.error}`);
  if (questions.length) return h('div.actions', h('span.muted', 'It waits for your answer.'), button('Answer', () => reopen(trial)));
  return h('div.actions', button('Cancel', () => cancel(id).catch(fault)),
    h('span.muted', 'Running… ', progress && [progress.progress, progress.total && [' of ', progress.total], ' ', progress.message]));
}

// A bench is a feature's form, with what is typed in it.
function bench(feature, values) {
  const { verb, method, schema, name } = plan(feature, parse(feature.definition));
  const go = h('button.primary', verb);
  const clear = button('Clear');
  const faults = h('div.output');
  const fault = error => fill(faults, problem(error.message));
  let starting = false;

  async function submit(typed) {
    if (starting || go.ariaDisabled) return;
    starting = true;
    fill(faults);
    await start({ method, name: name(typed), arguments: typed, slot: slotOf(feature) }).catch(fault);
    starting = false;
  }

  const form = schemaForm(schema, { raw: feature.kind === 'tool', values, buttons: [go, clear], submit });
  return { definition: feature.definition, parts: [form, faults], go, clear, fault };
}

// The benches by slot, so that a look at another feature loses nothing.
const benches = new Map();

// trial shows a feature with its latest call, and follows that until gone is aborted.
export function trial(feature, gone) {
  const slot = slotOf(feature);
  const [benchBox, place] = [h('div.bench'), h('div.beside')];
  const output = el('div.output', { 'aria-live': 'polite' });
  let shown = null;

  function mount(own) {
    benches.set(slot, own);
    own.clear.onclick = clear;
    fill(benchBox, own.parts);
  }

  async function clear() {
    if (shown && !shown.outcome) return;
    mount(bench(feature));
    benches.get(slot).clear.focus();
    if (shown) await forget(shown.id).catch(benches.get(slot).fault);
  }

  function draw() {
    const latest = latestIn(slot);
    if (latest === shown) return;
    shown = latest;
    const own = benches.get(slot);
    own.go.ariaDisabled = own.clear.ariaDisabled = latest && !latest.outcome ? 'true' : null;
    fill(output, latest && report(latest, own.fault));
    showPage(place, feature, latest);
  }

  const kept = benches.get(slot);
  mount(kept?.definition === feature.definition ? kept : bench(feature, latestIn(slot)?.arguments));
  watchTrials(draw, gone);
  return [
    h('div.bar', h('h2.name', feature.target), h('span.cost', feature.tokens ? `about ${counted(feature.tokens, 'token')}` : feature.server)),
    h('div.body',
      feature.description ? h('p.description', feature.description) : null,
      benchBox, place, output,
      folded('Definition', block(pretty(parse(feature.definition))))),
  ];
}

// What the page knows, kept current. Views subscribe to the parts that they draw.
import { call } from './api.js';

const maxCalls = 5000;

// A part is null until it is known.
export const data = { servers: null, lists: 0, waiting: [], approved: [], running: [], calls: [], logged: true, faults: [], features: null, changedServers: 0 };

const changes = new EventTarget();
const texts = new Map();

// watch calls draw now, and whenever one of the named parts of data changes.
export function watch(parts, draw) {
  for (const part of parts) changes.addEventListener(part, draw);
  draw();
}

// update tells nobody of an equal value, so that a redraw does not take away a selection or the focus.
export function update(part, value) {
  const text = JSON.stringify(value);
  if (text === texts.get(part)) return false;
  texts.set(part, text);
  data[part] = value;
  changes.dispatchEvent(new Event(part));
  return true;
}

let loading = false;
let outdated = false;

// loadFeatures has one request out at a time, since each may wait for a slow server.
export async function loadFeatures() {
  outdated = true;
  if (loading) return;
  loading = true;
  while (outdated) {
    outdated = false;
    await call('features').then(features => update('features', features), () => update('lists', null)); // The next poll tries again.
  }
  loading = false;
}

export async function poll() {
  const state = await call('state', { after: data.calls.at(-1)?.number ?? 0 });
  if (state.calls.length) update('calls', data.calls.concat(state.calls).slice(-maxCalls));
  for (const part of ['waiting', 'approved', 'running', 'logged', 'faults']) update(part, state[part]);
  if ([update('servers', state.servers), update('lists', state.lists)].includes(true)) loadFeatures();
}

watch(['servers'], () => update('changedServers', data.servers?.filter(server => server.changed).length ?? 0));

const followMillis = 1000;

/**
 * Asks for something that only one view shows, for as long as that is on the page. Draw hears of each change.
 * @param {string} name of the request
 * @param {HTMLElement} element
 * @param {(answer: any, error?: Error) => void} draw
 */
export async function followWhileShown(name, element, draw) {
  for (let drawn, wait = 0; ; wait = followMillis) {
    await new Promise(resolve => setTimeout(resolve, wait));
    if (!element.isConnected || document.hidden) continue;
    const [answer, error] = await call(name).then(answer => [answer], error => [null, error]);
    const text = error?.message ?? JSON.stringify(answer);
    if (text !== drawn) draw(answer, error);
    drawn = text;
  }
}

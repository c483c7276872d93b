// The calls made from this page. They live in the console's process, so they go on through a reload.
import { call, callExactly } from './api.js';

/**
 * @typedef {object} Request
 * @property {'tools/call' | 'prompts/get' | 'resources/read' | 'resources/list' | 'resources/templates/list'} method
 * @property {string} [name] The gateway's name for a tool or prompt, or a URI.
 * @property {string} [cursor] Continues a list.
 * @property {Record<string, unknown>} [arguments]
 * @property {string} [slot] Names the form that shows it. A slot has only its latest trial.
 */

/** @typedef {{progress: number, total?: number, message?: string}} Progress */

/** @typedef {{result?: Record<string, any>, error?: string, cancelled?: true}} Outcome One of these is set. */

/**
 * @typedef {object} Trial A change gives a new object with the same id.
 * @property {string} id
 * @property {string} slot
 * @property {string} name
 * @property {Record<string, unknown>} arguments
 * @property {Progress} [progress]
 * @property {{id: string, question: Record<string, any>}[]} questions Those that are open.
 * @property {Outcome} [outcome] It is missing while the call runs.
 */

// After an action the page looks this often, so that a quick call seems quick. Then the poll of each second is enough.
const glanceMillis = [10, 20, 40, 80, 160, 320];

/** @type {Map<string, Trial>} by id */
export const trials = new Map();

const changes = new EventTarget();
let revision = 0;

/** @type {(draw: () => void, signal?: AbortSignal) => void} It calls draw now, and after each change until signal is aborted. */
export function watchTrials(draw, signal) {
  changes.addEventListener('change', draw, { signal });
  draw();
}

export async function pollTrials() {
  const news = await callExactly('trials', { after: revision });
  if (news.revision <= revision) return;
  revision = news.revision;
  for (const trial of news.changed) trials.set(trial.id, trial);
  for (const id of trials.keys()) {
    if (!news.kept.includes(id)) trials.delete(id);
  }
  changes.dispatchEvent(new Event('change'));
}

const glance = () => pollTrials().catch(() => null); // The next poll reports a lost connection.
let glances = [];

async function act(name, body) {
  const reply = await call(name, body);
  await pollTrials();
  glances.forEach(clearTimeout);
  glances = glanceMillis.map(ms => setTimeout(glance, ms));
  return reply;
}

/** @type {(request: Request) => Promise<{id: string}>} */
export const start = request => act('try', request);
export const cancel = id => act('cancel-trial', { id });
export const forget = id => act('forget-trial', { id });
export const answer = (id, action, content) => act('answer', { id, action, content });

/**
 * attempt makes a call that no form shows, and gives its outcome. Its questions are put to the person.
 * @param {Request} request
 * @param {AbortSignal} [signal] Cancels the call.
 * @param {(progress: Progress) => void} [onProgress] Hears of the latest progress, each time that it has changed.
 * @returns {Promise<Outcome>}
 */
export async function attempt(request, signal, onProgress) {
  const { id } = await start(request);
  if (signal?.aborted) await cancel(id);
  const ended = new AbortController();
  signal?.addEventListener('abort', () => cancel(id).catch(() => null), { signal: ended.signal });
  let reported;
  const outcome = await new Promise(resolve => watchTrials(() => {
    const progress = trials.get(id)?.progress;
    if (progress && JSON.stringify(progress) !== JSON.stringify(reported)) onProgress?.(progress);
    reported = progress;
    const found = trials.has(id) ? trials.get(id).outcome : { error: 'the console no longer has its result' };
    if (found) resolve(found);
  }, ended.signal));
  ended.abort();
  forget(id).catch(() => null); // Otherwise it expires.
  return outcome;
}

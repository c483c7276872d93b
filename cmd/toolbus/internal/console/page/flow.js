// What callers have received, which decides whether their outbound calls need approval.
import { call } from './api.js';
import { fill, h } from './dom.js';
import { followWhileShown } from './store.js';
import { action, empty, panel, problem, status } from './widgets.js';

/** @typedef {{id: string, caller: string, inSession: boolean, untrusted: string[], private: string[], allowed: string[]}} Flow */

/**
 * @param {Flow} flow
 * @returns {HTMLElement}
 */
function card(flow) {
  const note = h('span.muted', 'Clear it once that conversation is over: a model remembers what it has read.');
  const line = (label, names) => names.length > 0 && h('p', label, ' ', h('span.name', names.join(', ')));
  const asks = flow.untrusted.length > 0 && flow.private.length > 0;
  return h('article.card',
    h('div.actions', h('h3.name', flow.caller || 'you'), flow.inSession && h('span.muted', 'in a host’s session'),
      asks && [status('asking'), h('span.muted', 'outbound calls need approval')]),
    line('Untrusted text from', flow.untrusted), line('Private data from', flow.private), line('Allowed to send to', flow.allowed),
    h('div.actions', action('Clear', note, () => call('clear-flow', { id: flow.id }), {}), note));
}

/** @returns {HTMLElement} */
export function flowState() {
  const box = h('div');
  followWhileShown('flows', box, (flows, error) => {
    if (error) fill(box, problem(`The flow state cannot be read: ${error.message}`));
    else fill(box, flows.length ? flows.map(card) : empty('No caller has received untrusted text or private data.'));
  });
  return panel('Flow state', h('span.muted', 'what callers have received'), box);
}

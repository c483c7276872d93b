// The servers that keepers hold alive between commands, as toolbus ps and toolbus stop have them.
import { call } from './api.js';
import { fill, h } from './dom.js';
import { followWhileShown } from './store.js';
import { action, clock, panel, problem, table } from './widgets.js';

/** @typedef {{keeper: number, name: string, session: string, folder: string, clients: number, lastUsed: string}} Kept */

const columns = [['Server', 'name'], ['Folder', 'name wide'], ['Use'], ['', 'buttons']];

/**
 * @param {Kept} kept
 * @param {HTMLElement} outcome where a failure to stop it is shown
 * @returns {Array} its cells
 */
function cells(kept, outcome) {
  const stop = action('Stop', outcome, () => call('stop-kept', { keeper: kept.keeper }), { 'aria-label': `Stop ${kept.name}` });
  const use = kept.clients ? `used by ${kept.clients}` : ['idle since ', clock(kept.lastUsed)];
  return [[kept.name, kept.session && h('span.muted', ` session ${kept.session}`)], kept.folder, use, stop];
}

/** @returns {HTMLElement} a panel that is hidden while nothing is kept */
export function keptServers() {
  const [box, outcome] = [h('div'), h('div')];
  const element = panel('Kept servers', h('span.muted', 'alive between commands'), box, outcome);
  element.hidden = true;
  followWhileShown('kept', element, kept => {
    if (!kept) return; // The page says that it is out of touch.
    element.hidden = !kept.servers.length && !kept.error;
    fill(box, table(columns, kept.servers.map(k => cells(k, outcome))), kept.error && problem(kept.error));
  });
  return element;
}

// The table of servers: their state, what they offer, and the buttons that check and restart one.
import { call } from './api.js';
import { el, fill, h } from './dom.js';
import { data, watch } from './store.js';
import { button, clock, count, empty, panel, problem, status, table } from './widgets.js';

/** @typedef {{name: string, state: string, error: string, check: string, checkError: string, checked?: string, changed: boolean}} Server */

const columns = [['Server', 'name'], ['State'], ['Tools', 'number'], ['Tokens', 'number wide'], ['Resources', 'number wide'], ['Prompts', 'number wide'], ['', 'buttons']];

/**
 * @param {Server} server
 * @returns {HTMLElement[]} why it is unavailable, and what its latest check found
 */
function remarks(server) {
  const remark = (...text) => h('p.reason', h('b', server.name), ' ', text);
  if (server.error) return [remark(server.error)];
  if (server.checkError) return [remark(`is running, but a second start failed: ${server.checkError}`)];
  return server.changed ? [remark('has ', el('a', { href: '#approvals' }, 'changes to approve'), '.')] : [];
}

/**
 * @param {Server} server
 * @returns {HTMLElement | false}
 */
function checkNote(server) {
  if (server.check === 'checking') return h('div.hint', 'checking…');
  return server.check === 'passed' && h('div.hint', 'checked ', clock(server.checked));
}

/** @returns {HTMLElement} */
export function servers() {
  const [box, outcome] = [h('div'), h('div')];

  /**
   * @param {string} label
   * @param {Server} server
   * @returns {HTMLElement} a button that makes the request named like its label
   */
  function command(label, server) {
    const run = () => call(label.toLowerCase(), { server: server.name }).then(() => fill(outcome), error => fill(outcome, problem(error.message)));
    return button(label, run, { 'aria-label': `${label} ${server.name}` });
  }

  function draw() {
    if (!data.servers.length) {
      fill(box, empty('No server is configured. Add one with toolbus add, or toolbus import.'));
      return;
    }
    const offers = Map.groupBy(data.features ?? [], f => f.server);
    const rows = data.servers.map(server => {
      const own = offers.get(server.name) ?? [];
      const of = (...kinds) => own.filter(f => kinds.includes(f.kind)).length;
      const tokens = own.reduce((sum, f) => sum + (f.tokens ?? 0), 0);
      const numbers = [of('tool'), tokens, of('resource', 'template'), of('prompt')].map(n => n ? count(n) : '–');
      return [server.name, [status(server.state), checkNote(server)], ...numbers, h('div.actions', command('Check', server), command('Restart', server))];
    });
    const focused = box.querySelector('button:focus')?.ariaLabel;
    fill(box, table(columns, rows), data.servers.map(remarks));
    [...box.querySelectorAll('button')].find(b => b.ariaLabel === focused)?.focus();
  }

  watch(['servers', 'features'], draw);
  return panel('Servers', null, box, outcome);
}

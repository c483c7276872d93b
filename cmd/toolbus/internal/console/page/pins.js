// Shows how each server differs from its pins, and approves what is shown.
import { call } from './api.js';
import { el, fill, h } from './dom.js';
import { data, loadFeatures, watch } from './store.js';
import { action, button, counted, panel, problem, status } from './widgets.js';

const callersNamed = 10;

const diffLine = line => h(line[0] === '+' ? 'ins' : line[0] === '-' ? 'del' : 'span', line);

/** @typedef {{kind: string, name: string, difference: string, diff: string, findings: object[], consequence: string}} Change */
/** @typedef {{id: string, firstSight: boolean, perCaller: boolean, callers: string[], changes: Change[]}} Review */

/**
 * Says whom or what a review is about, where the server's name does not say it all.
 * @param {Review} review
 * @returns {string}
 */
function subtitle(review) {
  if (review.firstSight) return 'not pinned yet';
  if (!review.perCaller) return '';
  if (!review.callers.length) return 'the lock file holds definitions that may be one caller’s';
  const named = review.callers.slice(0, callersNamed).map(name => name ? `“${name}”` : 'you');
  const rest = review.callers.length - named.length;
  return `offered to ${named.join(', ')}${rest ? ` and ${rest} more` : ''}`;
}

/**
 * @param {Change} c
 * @returns {HTMLElement}
 */
function change(c) {
  return h('div.change',
    h('div.actions', status(c.difference), h('span', c.kind, ' ', h('b.name', c.name)), h('span.muted', c.consequence)),
    h('pre.diff', c.diff.trimEnd().split('\n').map(diffLine)),
    c.findings.map(f => h('p.finding', status(f.blocks ? 'blocked' : 'note'), ' ', h('b', f.kind), ` in ${f.where}: `, h('q', f.excerpt), ' ', f.advice)));
}

/**
 * @param {string} server
 * @param {Review} review
 * @param {() => void} [onApproved]
 * @returns {HTMLElement}
 */
export function reviewCard(server, review, onApproved) {
  const [outcome, note] = [el('div.actions', { tabindex: -1 }), h('span')];
  const element = h('article.card', h('div.actions', h('h3.name', server), h('span.muted', subtitle(review))), review.changes.map(change), outcome);
  const blocked = review.changes.some(c => c.findings.some(f => f.blocks));
  const what = review.changes.length ? counted(review.changes.length, 'change') : 'pinning';
  fill(outcome, action(`Approve ${what}${blocked ? ' despite the scan' : ''}`, note, async () => {
    element.classList.add('decided');
    const { restarted } = await call('approve-pins', { id: review.id });
    fill(outcome, status('approved'), 'Pinned as shown.', restarted && ' The server was restarted, since its process was older.').focus();
    loadFeatures();
    onApproved?.();
  }), note);
  return element;
}

/** @returns {string} how far the checks have got */
function progress() {
  const pending = data.servers.filter(s => s.check === 'checking').map(s => s.name);
  if (pending.length) return `Checking ${pending.join(', ')}…`;
  if (data.servers.length && !data.servers.some(s => s.check)) return 'Checking…';
  const unchanged = data.servers.filter(s => s.check === 'passed' && !s.changed).length;
  if (!unchanged) return 'Checked.';
  return `Checked. Nothing to approve for ${counted(unchanged, unchanged < data.servers.length ? 'other server' : 'server')}.`;
}

// Each visit checks every server. A card that was approved stays until the next, as a receipt.
export function pins() {
  const [box, failures, summary] = [h('div.pins'), h('div'), el('p.empty', { role: 'status' })];
  /** @type {Map<string, HTMLElement>} */
  const slots = new Map();

  /** @returns {Promise<void>} */
  async function checkAll() {
    for (const receipt of box.querySelectorAll('.decided')) receipt.classList.remove('decided');
    drawCards();
    fill(summary, 'Checking…');
    await call('check').catch(error => fill(summary, problem(error.message)));
  }

  function drawCards() {
    const servers = new Map(data.servers.flatMap(s => s.reviews.map(id => [id, s.name])));
    for (const [id, slot] of slots) {
      if (servers.has(id) || slot.querySelector('.decided')) continue;
      slot.remove();
      slots.delete(id);
    }
    for (const [id, server] of servers) {
      if (slots.has(id)) continue;
      const slot = box.appendChild(h('div'));
      slots.set(id, slot);
      call('review', { id }).then(review => fill(slot, reviewCard(server, review)), error => fill(slot, problem(error.message)));
    }
  }

  const element = panel('Pin changes', button('Check again', checkAll), box, failures, summary);
  watch(['servers'], () => {
    drawCards();
    fill(failures, data.servers.filter(s => s.checkError).map(s => h('p.reason', h('b', s.name), ` could not be checked: ${s.checkError}`)));
    fill(summary, progress());
  });
  addEventListener('hashchange', () => element.isConnected && checkAll());
  checkAll();
  return element;
}

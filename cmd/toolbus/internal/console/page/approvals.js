// The view of what needs a person's yes: waiting calls, flow state, and changes to pinned definitions.
import { call } from './api.js';
import { el, fill, h } from './dom.js';
import { flowState } from './flow.js';
import { pins } from './pins.js';
import { data, watch } from './store.js';
import { action, clock, empty, panel, status } from './widgets.js';

/** @typedef {{id: string, tool: string, caller: string, time: string, question: string}} Waiting */

/**
 * @param {Waiting} waiting
 * @returns {{element: HTMLElement, showApproved: () => void}}
 */
function card(waiting) {
  const [outcome, note] = [el('div.actions', { tabindex: -1 }), h('span')];
  const element = h('article.card',
    h('div.actions', h('h3.name', waiting.tool), h('span.muted', waiting.caller && `${waiting.caller} · `, clock(waiting.time), ` · ${waiting.id}`)),
    h('pre', waiting.question), outcome);
  const decline = label => action(label, note, async () => {
    await call('decline-call', { id: waiting.id });
    fill(outcome, status('declined')).focus();
  }, {});
  const approve = action('Approve once', note, async () => {
    await call('approve-call', { id: waiting.id });
    showApproved();
    outcome.focus();
  });

  function showApproved() {
    if (!outcome.contains(approve)) return;
    fill(outcome, status('approved'), 'The client must now make the same call again, within an hour.', decline('Take back'), note);
  }

  fill(outcome, approve, decline('Decline'), note);
  return { element, showApproved };
}

// A card goes when its call has run, was declined or has expired. While the pointer is on a card below it,
// it only turns invisible, so that no other call's button moves under the pointer.
function waitingCalls() {
  const [box, none] = [h('div.waiting'), empty('No call waits for approval.')];
  const cards = new Map();

  function draw() {
    const calls = new Map([...data.approved, ...data.waiting].map(waiting => [waiting.id, waiting]));
    for (const [id, waiting] of calls) {
      if (cards.has(id)) continue;
      cards.set(id, card(waiting));
      box.append(cards.get(id).element);
    }
    for (const { id } of data.approved) cards.get(id).showApproved();
    for (const [id, { element }] of cards) {
      const holdsPlace = element.nextSibling && box.matches(':hover');
      element.classList.toggle('gone', !calls.has(id));
      if (calls.has(id) || holdsPlace) continue;
      element.remove();
      cards.delete(id);
    }
    none.hidden = calls.size > 0;
  }

  box.addEventListener('pointerleave', draw);
  watch(['waiting', 'approved'], () => queueMicrotask(draw)); // An approval changes both, one after the other.
  return panel('Waiting calls', h('span.muted', 'from clients that cannot be asked'), box, none);
}

export const approvals = () => h('div.approvals', h('div.stack', waitingCalls(), flowState()), pins());

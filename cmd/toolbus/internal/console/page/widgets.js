// The parts and formats that several views share.
import { el, fill, h } from './dom.js';

const tones = new Map(Object.entries({
  good: ['ready', 'ok', 'approved'],
  busy: ['running'],
  warn: ['starting', 'asking', 'refused', 'withheld', 'limited', 'declined', 'changed', 'compatible', 'reworded', 'new', 'note'],
  bad: ['unavailable', 'error', 'failed', 'deny', 'blocked'],
}).flatMap(([tone, words]) => words.map(word => [word, tone])));

export const status = word => h(`span.status.${tones.get(word) ?? 'plain'}`, word);
export const button = (label, onclick, attributes) => el('button', { type: 'button', onclick, ...attributes }, label);
export const empty = text => h('p.empty', text);
export const problem = text => el('p.problem', { role: 'alert' }, text);
export const block = (...text) => el('pre', { tabindex: 0 }, text);
export const folded = (label, ...children) => h('details', h('summary', label), children);
export const filter = (label, oninput) => el('input', { type: 'search', 'aria-label': label, placeholder: `${label}  ( / )`, oninput });
export const panel = (title, aside, ...children) => h('section.panel', h('div.bar', h('h2', title), aside), children);

// matcher returns a test for texts that hold each word of a query.
export function matcher(query) {
  const words = query.toLowerCase().split(/\s+/);
  return text => {
    const lower = text.toLowerCase();
    return words.every(word => lower.includes(word));
  };
}

// These take each column as [heading, class].
export const row = (columns, cells, tag = 'td') => h('tr', cells.map((cell, i) => el(tag, { class: columns[i][1] }, cell)));
export const headings = columns => h('thead', row(columns, columns.map(([heading]) => heading), 'th'));
export const table = (columns, rows) => h('table', headings(columns), h('tbody', rows.map(cells => row(columns, cells))));

// action is a button that runs once at a time, and shows its failure in outcome.
export function action(label, outcome, run, attributes = { class: 'primary' }) {
  const self = button(label, async () => {
    if (self.ariaDisabled) return;
    self.ariaDisabled = 'true'; // A disabled button would lose the focus.
    await run().catch(error => fill(outcome, problem(error.message)));
    self.ariaDisabled = null;
  }, attributes);
  return self;
}

const numbers = new Intl.NumberFormat('en');
const times = new Intl.DateTimeFormat('en-GB', { timeStyle: 'medium' });
const days = new Intl.DateTimeFormat('en-GB', { day: 'numeric', month: 'short' });

export const count = n => numbers.format(n);
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;
export const duration = ms => ms >= 1000 ? `${(ms / 1000).toFixed(2)} s` : `${ms.toFixed(ms < 10 ? 2 : ms < 100 ? 1 : 0)} ms`;

// moment gives the time of day for today, and else the date.
export function moment(time) {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? times : days).format(date);
}

export const clock = time => el('time', { datetime: time, title: time }, moment(time));

// Tells whether the page is in touch with its process, so that what is old never passes for current.
import { fill, h } from './dom.js';
import { clock, problem } from './widgets.js';

// A suspended process refuses nothing, so only the wait shows it.
const patienceMillis = 3000;

const [label, banner] = ['#link', '#contact'].map(selector => document.querySelector(selector));
let lastHeard = null;
let shown = null;

// show takes what is wrong, or '' if nothing is.
function show(trouble) {
  if (trouble === shown) return;
  shown = trouble;
  document.body.classList.toggle('stale', Boolean(trouble));
  fill(label, trouble ? h('span.status.bad', 'out of touch') : h('span.status.good', 'live'));
  fill(banner, trouble && problem([
    h('b', 'This page is out of touch with Toolbus. '), trouble,
    lastHeard && [' What you see is from ', clock(lastHeard), '.'], ' The page keeps trying.',
  ]));
}

// contact runs one round of polling, and shows how it went. It passes an error on.
export async function contact(poll) {
  const late = setTimeout(show, patienceMillis, 'The process does not answer: it may be suspended, or very busy.');
  try {
    await poll();
    lastHeard = new Date().toISOString();
    show('');
  } catch (error) {
    show('The process has stopped, or cannot be reached. If you start it again, open the new link that it prints.');
    throw error;
  } finally {
    clearTimeout(late);
  }
}

// hideContact is for a page that shows no data any more.
export function hideContact() {
  document.body.classList.remove('stale');
  fill(label);
  fill(banner);
}

// Starts the page: enters, switches between views, and polls.
import { enter, Locked } from './api.js';
import { closePages } from './app.js';
import { approvals } from './approvals.js';
import { catalog } from './catalog.js';
import { contact, hideContact } from './contact.js';
import { el, fill, h } from './dom.js';
import { overview } from './overview.js';
import { putQuestions } from './question.js';
import { data, loadFeatures, poll, watch } from './store.js';
import { pollTrials } from './trials.js';
import { count, problem } from './widgets.js';

const pollMillis = 1000;
const [main, nav, faults] = ['main', 'nav', '#faults'].map(selector => document.querySelector(selector));

const offered = (...kinds) => () => data.features?.filter(f => kinds.includes(f.kind)).length;
const views = [
  { name: 'Overview', make: overview },
  { name: 'Tools', make: () => catalog('tool'), size: offered('tool') },
  { name: 'Resources', make: () => catalog('resource', 'template'), size: offered('resource', 'template') },
  { name: 'Prompts', make: () => catalog('prompt'), size: offered('prompt') },
  { name: 'Approvals', make: approvals, size: () => data.waiting.length + data.changedServers, urgent: true },
];

async function route() {
  const current = views.find(view => view.tab.hash === location.hash) ?? views[0];
  for (const view of views) view.tab.ariaCurrent = view === current ? 'page' : null;
  current.element ??= current.make();
  await closePages(main);
  main.replaceChildren(current.element);
  document.title = `${current.name} · Toolbus console`;
}

function shortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest('input, textarea, select, dialog')) return;
  const view = views[event.key - 1];
  if (view) {
    view.tab.focus();
    view.tab.click();
  } else if (event.key === '/') {
    event.preventDefault();
    main.querySelector('[type=search]')?.focus();
  }
}

function start() {
  views.forEach((view, i) => {
    const badge = h(view.urgent ? 'span.badge.urgent' : 'span.badge');
    view.tab = el('a', { href: `#${view.name.toLowerCase()}`, 'aria-keyshortcuts': i + 1 }, view.name, badge);
    watch(['features', 'waiting', 'changedServers'], () => fill(badge, view.size?.() ? count(view.size()) : null));
  });
  fill(nav, views.map(view => view.tab));
  watch(['faults'], () => fill(faults, data.faults.map(problem)));
  addEventListener('hashchange', route);
  addEventListener('hashchange', loadFeatures);
  addEventListener('keydown', shortcut);
  route();
  putQuestions();
}

async function lock(title, text) {
  removeEventListener('hashchange', route);
  hideContact();
  for (const part of [nav, faults]) fill(part);
  for (const dialog of document.querySelectorAll('dialog')) dialog.remove();
  await closePages(main);
  fill(main, h('section.locked', h('h1', title), h('p', text)));
}

async function run() {
  await enter();
  for (;;) {
    try {
      await contact(() => pollTrials().then(poll));
      if (!nav.firstChild) start();
    } catch (error) {
      if (error instanceof Locked) return lock('This console is locked', 'Open the newest link that toolbus printed. Each link works once.');
    }
    await new Promise(resolve => setTimeout(resolve, pollMillis));
  }
}

// A link that is opened over this page changes only the fragment.
addEventListener('hashchange', event => {
  if (location.hash.startsWith('#key=')) {
    event.stopImmediatePropagation();
    location.reload();
  }
});

// Another tab has opened the link of a new process, whose key works here too.
addEventListener('storage', event => event.key === 'key' && location.reload());

if (JSON.rawJSON) run().catch(error => lock('The console could not be opened', error.message));
else lock('This browser is too old', 'It lacks JSON.rawJSON, so it would round large numbers. Use a current one.');

// Shows the page of an App for one call, with what its author needs to know about it.
import { call } from './api.js';
import { host, permissionFeatures } from './app-host.js';
import { el, fill, h } from './dom.js';
import { asArray, asObject, parse } from './json.js';
import { reviewCard } from './pins.js';
import { attempt, trials, watchTrials } from './trials.js';
import { block, button, folded, problem } from './widgets.js';

const maxLogLines = 100;
const maxShownLength = 4000;
const pauseMillis = 3000;

const tones = { 'loading': 'busy', 'ready': 'good', 'failed': 'bad', 'blocked': 'bad', 'error': 'bad', 'ignored': 'warn', 'withheld': 'warn' };
const toned = word => h(`span.status.${tones[word] ?? 'plain'}`, word);

/** @param {string} text */
const shorten = text => text.length > maxShownLength ? `${text.slice(0, maxShownLength)}…` : text;

let pause = Promise.resolve();

/**
 * send makes a page's request. A question covers the whole console, so after one
 * that led nowhere the next request waits: the person must be able to leave the page.
 * @param {import('./trials.js').Request} request
 * @param {AbortSignal} signal
 * @param {(progress: import('./trials.js').Progress) => void} onProgress
 * @returns {Promise<import('./trials.js').Outcome>}
 */
async function send(request, signal, onProgress) {
  await pause;
  if (signal.aborted) return { cancelled: true };
  const ended = new AbortController();
  let asked = false;
  watchTrials(() => asked ||= [...trials.values()].some(trial => !trial.slot && trial.questions.length), ended.signal);
  const outcome = await attempt(request, signal, onProgress).finally(() => ended.abort());
  if (asked && (!outcome.result || outcome.result.isError)) pause = new Promise(resolve => setTimeout(resolve, pauseMillis));
  return outcome;
}

// An AppView draws its page while it is in the document. A frame cannot outlive that, so it is drawn anew on its return.
class AppView extends HTMLElement {
  #state = el('span', { role: 'status' });
  #notice = h('div.app-part');
  #permissions = h('div.actions.app-part');
  #stage = h('div.app-stage');
  #link = h('div.actions.app-part');
  #context = h('div.app-part');
  #log = el('div.app-log.app-part', { role: 'log', tabindex: 0, 'aria-label': 'What the page did' });
  #policy = h('div.app-part');
  #granted = [];
  #drawing = null; // stands for the latest drawing, from before its page is read
  #closed = Promise.resolve(); // the teardown of the last drawing that was closed
  #outcome = Promise.withResolvers();
  #feature;
  #input;

  constructor(feature, trial) {
    super();
    this.trialID = trial.id;
    this.#feature = feature;
    this.#input = trial.arguments;
    const again = button('Draw again', () => this.#draw());
    fill(this, h('div.actions', h('h3', 'Page'), this.#state, h('span.muted', 'from ', feature.server, ', in a sandbox'), again),
      this.#notice, this.#permissions, this.#stage, this.#link, this.#context, this.#log, this.#policy);
  }

  connectedCallback() {
    this.#draw();
  }

  disconnectedCallback() {
    this.close('The page was closed.');
  }

  /** @param {import('./trials.js').Outcome} outcome */
  finish(outcome) {
    this.#outcome.resolve(outcome);
  }

  /**
   * @param {string} reason
   * @returns {Promise<void>} resolves once the page has had its teardown
   */
  close(reason) {
    this.#closed = this.#drawing?.close?.(reason) ?? this.#closed;
    this.#drawing = null;
    return this.#closed;
  }

  async #draw() {
    const feature = this.#feature;
    const closed = this.close('The page is being drawn again.');
    const drawing = {};
    this.#drawing = drawing;
    for (const part of [this.#permissions, this.#link, this.#context, this.#log, this.#policy]) fill(part);
    this.#showState('loading');
    await closed;

    // A page that is being torn down shows nothing.
    const whileCurrent = show => (...args) => this.#drawing === drawing && show.apply(this, args);
    const display = {
      state: whileCurrent(this.#showState),
      log: whileCurrent(this.#addLine),
      context: whileCurrent(this.#showContext),
      offerLink: whileCurrent(this.#offerLink),
    };
    const page = await call('open-page', { server: feature.server, tool: feature.name })
      .catch(error => display.state('failed', `The page cannot be drawn: ${error.message}`));
    if (!page || this.#drawing !== drawing) return;
    if (page.withheld) return this.#offerApproval(page);

    const declared = Object.keys(permissionFeatures).filter(name => asObject(page.permissions)[name]);
    const granted = declared.filter(name => this.#granted.includes(name));
    const tool = { ...parse(feature.definition), name: feature.name };
    const { frame, close } = host(page, { tool, input: this.#input, outcome: this.#outcome.promise, granted, send, display });
    drawing.close = close;
    this.#stage.classList.toggle('borderless', page.borderless);
    fill(this.#stage, frame);
    if (granted.length < declared.length) this.#askFor(declared);
    for (const warning of asArray(page.warnings)) this.#addLine('ignored', warning);
    this.#showPolicy(page);
  }

  #showState(state, why) {
    fill(this.#state, toned(state));
    fill(this.#notice, why && problem(why));
  }

  #offerApproval({ withheld, reviews = [] }) {
    this.#showState('withheld', reviews.length ? null : `The page cannot be drawn: ${withheld}`);
    this.#notice.append(...reviews.map(review => reviewCard(this.#feature.server, review, () => this.isConnected && this.#draw())));
  }

  #showPolicy({ csp, header }) {
    const domains = new Set(Object.values(csp).flatMap(asArray));
    const reach = domains.size ? `allows ${shorten([...domains].join(', '))}` : 'allows no other site';
    fill(this.#policy, folded(`Its content security policy ${reach}`, block(header.replaceAll('; ', ';\n'))));
  }

  #showContext(text) {
    fill(this.#context, text && [h('p.muted', 'Context that a host would give its model'), block(shorten(text))]);
  }

  #addLine(kind, text) {
    this.#log.append(h('p', toned(kind), h('span.name', shorten(text))));
    if (this.#log.childElementCount > maxLogLines) this.#log.firstChild.remove();
    this.#log.scrollTop = this.#log.scrollHeight;
  }

  // A browser remembers a permission for the console as a whole, so each page needs a consent of its own.
  #askFor(names) {
    fill(this.#permissions, h('span', `The page asks for: ${names.map(name => permissionFeatures[name]).join(', ')}.`),
      button('Allow, and draw again', () => {
        this.#granted = names;
        this.#draw();
      }));
  }

  // One link is offered at a time, so that a page cannot swap it just before the click.
  #offerLink(url) {
    if (this.#link.firstChild || url.href.length > maxShownLength) return false;
    return new Promise(resolve => {
      const answer = opened => {
        if (opened) open(url, '_blank', 'noopener,noreferrer');
        fill(this.#link);
        resolve(opened);
      };
      fill(this.#link, h('span', 'The page wants to open ', h('b', url.host), ': ', h('span.name', url.href)),
        button('Open in a new tab', () => answer(true)), button('Dismiss', () => answer(false)));
    });
  }
}

customElements.define('app-view', AppView);

/**
 * showPage keeps in place the page of a tool's latest trial, if the tool has one. Call it at each change of the trial.
 * @param {HTMLElement} place
 * @param {{server: string, name: string, definition: string, hasPage?: boolean}} feature
 * @param {import('./trials.js').Trial | undefined} trial
 */
export async function showPage(place, feature, trial) {
  if (!feature.hasPage) return;
  const isStale = () => place.firstChild?.trialID !== trial?.id;
  if (isStale()) await closePages(place, 'Its call was cleared, or made again.');
  if (isStale()) fill(place, trial && new AppView(feature, trial)); // An earlier change may have done so meanwhile.
  if (trial?.outcome) place.firstChild.finish(trial.outcome);
}

/**
 * closePages gives the pages in a place their teardown, and hides its content meanwhile. Await it before replacing that content.
 * @param {HTMLElement} place
 * @param {string} [reason]
 */
export async function closePages(place, reason = 'The user has left the page.') {
  place.classList.add('app-closing');
  await Promise.all(Array.from(place.querySelectorAll('app-view'), view => view.close(reason)));
  place.classList.remove('app-closing');
}

/**
 * appBadges says whether a tool has a page, and whether it is for pages only.
 * @param {{hasPage?: boolean, pagesOnly?: boolean}} feature
 */
export const appBadges = feature => [feature.hasPage && h('span.app-badge', 'page'), feature.pagesOnly && h('span.app-badge', 'for pages only')];

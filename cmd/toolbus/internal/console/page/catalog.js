// A list of tools, resources or prompts, beside the one that is chosen.
import { appBadges, closePages } from './app.js';
import { el, fill, h } from './dom.js';
import { data, watch } from './store.js';
import { slotOf, trial } from './trial.js';
import { button, count, counted, empty, filter, matcher } from './widgets.js';

const pageSize = 100;

export function catalog(...kinds) {
  const [noun] = kinds;
  const [list, total] = [h('div.list'), el('span.muted', { role: 'status' })];
  const detail = el('section.panel.detail', { tabindex: -1 }, empty(`Choose a ${noun} to see it and try it.`));
  let chosen = sessionStorage.getItem(noun); // a slot
  let shown = null; // what detail was drawn from
  let limit = pageSize;
  let byCost = false;

  const search = filter(`Filter ${noun}s`, () => {
    limit = pageSize;
    draw();
  });
  const sort = noun === 'tool' && button('Costliest first', () => {
    sort.ariaPressed = byCost = !byCost;
    draw();
  }, { 'aria-pressed': 'false' });

  async function drawDetail() {
    if (!chosen || !data.features) return;
    const feature = data.features.find(f => slotOf(f) === chosen);
    if (shown?.slot === chosen && shown.definition === feature?.definition) return;
    shown?.view.abort();
    const view = new AbortController();
    shown = { slot: chosen, definition: feature?.definition, view };
    await closePages(detail);
    if (view.signal.aborted) return;
    fill(detail, feature ? trial(feature, view.signal) : empty(`The ${noun} that you chose is no longer offered.`));
  }

  async function choose(feature) {
    chosen = slotOf(feature);
    sessionStorage.setItem(noun, chosen);
    draw();
    await drawDetail();
    // Never the button, or a second Enter would call a tool that takes no arguments.
    (detail.querySelector('form :is(input, select, textarea)') ?? detail).focus();
  }

  function row(feature) {
    const current = slotOf(feature) === chosen;
    return el('button.row', { type: 'button', tabindex: -1, 'aria-current': current && 'true', onclick: () => choose(feature) },
      h('span.name', h('span.muted', feature.server, ' '), feature.name, appBadges(feature)),
      h('span.cost', feature.tokens && count(feature.tokens)),
      h('span.summary', feature.description.slice(0, 160)));
  }

  function draw() {
    if (!data.features) return fill(list, empty('Listing the servers…'));
    const fits = matcher(search.value);
    const found = data.features.filter(f => kinds.includes(f.kind) && fits(`${f.server}__${f.name} ${f.description} ${f.tokens ? count(f.tokens) : ''}`));
    if (byCost) found.sort((a, b) => (b.tokens ?? 0) - (a.tokens ?? 0));
    const focused = [...list.children].indexOf(document.activeElement);
    const more = found.length > limit && button(`Show more (${count(found.length - limit)} left)`, () => {
      limit += pageSize;
      draw();
    }, { class: 'more', tabindex: -1 });
    fill(list, found.length ? found.slice(0, limit).map(row) : empty(search.value ? `No ${noun} fits the filter.` : `No server offers ${noun}s.`), more);
    // The list is one stop for Tab, and the arrows move within it.
    (list.querySelector('[aria-current]') ?? list.querySelector('button'))?.setAttribute('tabindex', 0);
    list.children[focused]?.focus();
    fill(total, counted(found.length, noun), sort && ` · about ${counted(found.reduce((sum, f) => sum + (f.tokens ?? 0), 0), 'token')}`);
  }

  function move(event) {
    const stops = [search, ...list.querySelectorAll('button')];
    const at = stops.indexOf(event.target);
    if (at === 0 && event.key === 'Enter') {
      event.preventDefault();
      stops[1]?.click();
    } else if (at >= 0 && (event.key === 'ArrowDown' || event.key === 'ArrowUp')) {
      event.preventDefault();
      stops[at + (event.key === 'ArrowDown' ? 1 : -1)]?.focus();
    }
  }

  watch(['features'], () => {
    drawDetail();
    draw();
  });
  detail.addEventListener('keydown', event => event.key === 'Escape' && (list.querySelector('[aria-current]') ?? search).focus());
  return h('div.catalog', el('section.panel', { onkeydown: move }, h('div.bar', search, sort), list, h('div.bar.foot', total)), detail);
}

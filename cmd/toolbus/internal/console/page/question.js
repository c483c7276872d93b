// Puts the question of a rule or a server to the person.
import { el, fill, h } from './dom.js';
import { schemaForm } from './form.js';
import { asObject } from './json.js';
import { answer, trials, watchTrials } from './trials.js';
import { button, problem } from './widgets.js';

// address shows all of a URL, and makes it a link only if it is for the web.
function address(text) {
  const url = URL.parse(text);
  if (!['http:', 'https:'].includes(url?.protocol)) return h('p.name', text);
  return h('p', 'This leads to ', h('b', url.host), ': ', el('a.name', { href: url.href, target: '_blank', rel: 'noreferrer' }, url.href));
}

// onlyConfirms holds for a form whose one field says no more than Accept and Decline do.
function onlyConfirms(schema) {
  const { confirm, ...others } = asObject(schema?.properties);
  return confirm?.type === 'boolean' && confirm.default === true && (confirm.title ?? 'Confirm') === 'Confirm' &&
    !confirm.description && !Object.keys(others).length;
}

function dialogFor(trial, { id, question }) {
  const fault = h('div.output');
  const give = (action, content) => answer(id, action, content).catch(error => fill(fault, problem(error.message)));
  const confirms = onlyConfirms(question.requestedSchema);
  function dismiss(event) {
    event.preventDefault(); // It closes once the process has the answer.
    give('cancel');
  }
  // The title has the focus, so that an Enter meant for the form behind answers nothing.
  const dialog = el('dialog.panel', { 'aria-label': 'A question', oncancel: dismiss },
    h('div.bar', el('h2', { tabindex: -1, autofocus: true }, 'A question about ', h('span.name', trial.name))),
    h('div.body', h('p.description', question.message), question.mode === 'url' && address(question.url),
      schemaForm(confirms ? {} : question.requestedSchema, {
        sendsDefaults: true,
        buttons: [h('button.primary', 'Accept'), button('Decline', () => give('decline')), trial.slot && button('Later', () => dialog.close())],
        submit: content => give('accept', confirms ? { confirm: true } : content),
      }),
      fault));
  return dialog;
}

/** @type {Map<string, HTMLDialogElement>} by the id of each open question */
const dialogs = new Map();

// reopen shows a trial's questions that were left for later.
export function reopen(trial) {
  for (const { id } of trial.questions) dialogs.get(id).showModal();
}

// putQuestions shows each question from when it is asked until it is answered, here or in another tab.
export function putQuestions() {
  watchTrials(() => {
    const open = new Map([...trials.values()].flatMap(trial => trial.questions.map(asked => [asked.id, [trial, asked]])));
    for (const [id, dialog] of dialogs) {
      if (open.has(id)) continue;
      dialog.close(); // It gives the focus back.
      dialog.remove();
      dialogs.delete(id);
    }
    for (const [id, [trial, asked]] of open) {
      if (dialogs.has(id)) continue;
      dialogs.set(id, document.body.appendChild(dialogFor(trial, asked)));
      dialogs.get(id).showModal();
    }
  });
}

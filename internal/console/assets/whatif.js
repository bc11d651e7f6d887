// Asks the twin what a failure would do, and shows its answer.

/** @import {Compared, WhatIf} from './types.js' */
import { call, explain } from './api.js';
import { h } from './dom.js';
import { count, factor, percent, seconds, sentence, toneOf } from './format.js';
import { redraw, state } from './state.js';
import { facts, fixed, note, table } from './widgets.js';

const retryMs = 500;
/** A smaller change is chance. */
const noticeable = 1.02;

/** @type {{element: string, answer?: WhatIf, failure?: string} | null} */
let question = null;

export const askedElement = () => question?.element ?? '';

/** @param {string} element */
export async function askWhatIf(element) {
  /** @type {typeof question} */
  const mine = (question = { element });
  redraw();
  try {
    while (question === mine && !mine.answer) {
      const answer = await call(`whatif?fail=${encodeURIComponent(element)}`);
      if (answer.waiting) await new Promise((resolve) => setTimeout(resolve, retryMs));
      else mine.answer = answer;
    }
  } catch (error) {
    mine.failure = explain(error);
  }
  redraw();
}

/** One for a job that was cut off already. @param {Compared} job */
const harm = ({ before, after }) => (before === null ? 1 : (after ?? Number.MAX_VALUE) / before);

/** @param {number | null} before @param {number | null} after */
function change(before, after) {
  if (after === null || before === null) return fixed('cut off', 'bad');
  return fixed(factor(after / before), toneOf(after / before));
}

/** @param {WhatIf} answer */
function describe({ jobs, cut_off, runs, mlu: peak }) {
  const slowed = jobs.filter((job) => harm(job) > noticeable).length;
  return [
    cut_off && h('p', { class: 'bad' }, 'Some traffic would be cut off.'),
    !cut_off && jobs.length > 0 && h('p', {}, slowed ? `${slowed} of ${count(jobs.length, 'job')} would slow down.` : 'No job would slow down.'),
    jobs.length > 0
      ? table('whatif-jobs', ['Job', 'Before', 'Failed', 'Repaired'], jobs.toSorted((a, b) => harm(b) - harm(a)), (job) =>
        [job.name, fixed(seconds(job.before)), change(job.before, job.after), change(job.before, job.repaired)], 8)
      : facts({ 'Peak utilisation': percent(peak.before), Failed: percent(peak.after), Repaired: percent(peak.repaired) }),
    note(`By the twin${jobs.length > 0 ? `, as means over ${count(runs, 'hash function')}` : ''}. Repaired is after autopilot has acted. Nothing was changed.`),
  ];
}

export function whatIfCard() {
  if (!question) return null;
  const { element, answer, failure } = question;
  const close = () => {
    question = null;
    redraw();
  };
  return h('section', { id: 'whatif', class: 'card waiting', 'aria-live': 'polite' },
    h('div', { class: 'row' }, h('h2', {}, `If ${element} fails`), h('button', { class: 'link', onclick: close }, 'Close')),
    state.overview?.status.links_down.includes(element) && h('p', { class: 'warn' }, 'It is down already.'),
    answer ? describe(answer) : h('p', { class: failure ? 'bad' : 'faint' }, failure ? sentence(failure) : 'The twin is at work…'));
}

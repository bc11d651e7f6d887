// The pieces that views are made of.

/** @import {Child} from './dom.js' */
import { h } from './dom.js';
import { redraw } from './state.js';

/** @param {string} title @param {(Child | Child[])[]} children */
export const card = (title, ...children) => h('section', { class: 'card' }, h('h2', {}, title), ...children);

/** @param {string} label @param {string} value @param {string} note */
export const tile = (label, value, note, tone = '') =>
  h('div', { class: 'card tile' }, h('span', { class: 'faint' }, label), h('strong', { class: tone }, value), h('small', {}, note));

/** @param {string} text @param {string} tone */
export const pill = (text, tone) => h('span', { class: `pill ${tone}` }, text);

/** @param {Child[]} children */
export const note = (...children) => h('p', { class: 'faint' }, children);

/** @param {string} text */
export const fixed = (text, tone = '') => h('span', { class: `fixed ${tone}` }, text);

/** Those without a value are left out. @param {Record<string, Child>} values */
export const facts = (values) => h('dl', {}, Object.entries(values).flatMap(([name, value]) => (value ? [h('dt', {}, name), h('dd', {}, value)] : [])));

/** @type {Map<string, number>} by table, the rows that the reader has asked for */
const shownRows = new Map();

/** @type {Map<string, Map<string | number, number>>} */
const lastOrders = new Map();

/**
 * Keeps a sorted list's order while the pointer or the keyboard is on its table, so that no row slips away under them.
 * @template T
 * @param {string} id @param {T[]} items @param {(item: T) => string | number} keyOf
 */
export function steady(id, items, keyOf) {
  const last = lastOrders.get(id);
  if (last && document.querySelector(`#${id} tbody:hover, #${id} tbody :focus-visible`)) {
    return items.toSorted((a, b) => (last.get(keyOf(a)) ?? last.size) - (last.get(keyOf(b)) ?? last.size));
  }
  lastOrders.set(id, new Map(items.map((item, place) => [keyOf(item), place])));
  return items;
}

/**
 * A table that builds only its first rows until the reader asks for more.
 * @template T
 * @param {string} id @param {string[]} headings @param {T[]} items @param {(item: T) => Child[]} cellsOf
 */
export function table(id, headings, items, cellsOf, firstRows = 25) {
  const shown = shownRows.get(id) ?? firstRows;
  const showMore = () => {
    shownRows.set(id, 4 * shown);
    redraw();
  };
  return h('div', { id },
    h('table', {},
      h('thead', {}, h('tr', {}, headings.map((heading) => h('th', { scope: 'col' }, heading)))),
      h('tbody', {}, items.slice(0, shown).map((item) => h('tr', {}, cellsOf(item).map((cell) => h('td', {}, cell)))))),
    items.length > shown && note(`${shown} of ${items.length.toLocaleString('en')}. `, h('button', { class: 'link', onclick: showMore }, 'Show more')));
}

// Starts the console: asks the daemon once a second, and draws the view that the address names.

/** @import {Overview, View} from './types.js' */
import { signIn } from './actions.js';
import { activityView } from './activity.js';
import { alerts, staleness } from './alerts.js';
import { call, explain, Refusal, useToken } from './api.js';
import { campaignsView } from './campaigns.js';
import { byId, h, patch } from './dom.js';
import { fabricView } from './fabric.js';
import { header } from './header.js';
import { jobsView } from './jobs.js';
import { proposalsView } from './proposals.js';
import { accept, changes, state } from './state.js';
import { twinView } from './twin.js';
import { card, note } from './widgets.js';

const pollMs = 1000;

/** @type {Record<string, View>} */
const views = { fabric: fabricView, jobs: jobsView, proposals: proposalsView, twin: twinView, campaigns: campaignsView, activity: activityView };

const currentView = () => Object.entries(views).find(([name]) => location.hash === `#${name}`)?.[1] ?? fabricView;

function drawFrame() {
  const isStale = staleness() !== '';
  document.body.classList.toggle('stale', isStale);
  document.title = `${isStale ? '(stale) ' : ''}${currentView().title} · autopilot`;
  patch(byId('header'), header(views, currentView(), isStale));
  patch(byId('alerts'), alerts());
}

function draw() {
  const [view, { overview, topology }] = [currentView(), state];
  drawFrame();
  if (state.needsToken) {
    patch(byId('view'), [card('Reading from another host needs a token', h('button', { class: 'primary', onclick: signIn }, 'Sign in'))]);
  } else if (overview && topology) {
    patch(byId('view'), view.render(overview, topology));
    view.draw?.(overview, topology);
  } else {
    patch(byId('view'), [note('Waiting for the daemon…')]);
  }
}

async function poll() {
  try {
    if (!state.overview || state.needsToken) state.needsToken = !(await call('session')).may_read;
    if (!state.needsToken) {
      /** @type {Overview} */
      const overview = await call('overview');
      const isReconfigured = overview.status.configuration?.since !== state.overview?.status.configuration?.since;
      if (!state.topology || state.failure !== '' || isReconfigured) state.topology = await call('topology');
      accept(overview);
      await currentView().refresh?.(overview);
    }
    state.failure = '';
  } catch (error) {
    state.needsToken = error instanceof Refusal && error.status === 401;
    state.failure = explain(error);
  }
  draw();
}

/** One request follows another, so a slow daemon or browser builds no queue. A hidden tab asks nothing. */
async function keepPolling() {
  for (;;) {
    const due = new Promise((resolve) => {
      changes.addEventListener('poll', resolve, { once: true, signal: AbortSignal.timeout(pollMs) });
      setTimeout(resolve, pollMs);
    });
    if (!document.hidden) await poll();
    await due;
  }
}

function followAddress() {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (token) {
    useToken(token);
    history.replaceState(null, '', '#fabric');
  }
  draw();
  changes.dispatchEvent(new Event('poll'));
}

/** @param {KeyboardEvent} event */
function followKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || (event.target instanceof Element && event.target.closest('input, select, dialog'))) return;
  const name = Object.keys(views)[Number(event.key) - 1];
  const search = document.querySelector('input[type=search]');
  if (name) location.hash = name;
  if (event.key === '/' && search instanceof HTMLElement) {
    event.preventDefault();
    search.focus();
  }
}

changes.addEventListener('redraw', draw);
addEventListener('resize', draw);
addEventListener('hashchange', followAddress);
addEventListener('keydown', followKey);
setInterval(drawFrame, pollMs); // so that a request that hangs shows as staleness
followAddress();
keepPolling();

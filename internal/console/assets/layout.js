// Places a fabric on the map: a small one as a diagram, and a large one as a grid with a cell for each cable.

/** @import {Topology} from './types.js' */
/** @import {Shape, Switch} from './tiers.js' */

/**
 * @typedef {{cable: number, x1: number, y1: number, x2: number, y2: number}} Mark the ends of a line, or the corners of a cell
 * @typedef {{node: number, x: number, y: number, width: number, height: number, label: string}} Box around its middle
 * @typedef {{text: string, x: number, y: number}} Caption
 * @typedef {{isGrid: boolean, height: number, marks: Mark[], boxes: Box[], captions: Caption[]}} Layout
 */

const letterWidth = 7;

/** Bends a line within one row, such as a circuit, so that it passes the switches between its ends. @param {Mark} line @returns {Mark[]} */
function arch({ cable, x1, y1, x2 }) {
  const pieces = 12;
  const rise = Math.min(20 + Math.abs(x2 - x1) / 5, 90) * (y1 < 100 ? -1 : 1); // the top row has no room above it
  const at = (/** @type {number} */ piece) => [x1 + ((x2 - x1) * piece) / pieces, y1 - rise * Math.sin((Math.PI * piece) / pieces)];
  return Array.from({ length: pieces }, (_, piece) => {
    const [[fromX, fromY], [toX, toY]] = [at(piece), at(piece + 1)];
    return { cable, x1: fromX, y1: fromY, x2: toX, y2: toY };
  });
}

/** @param {Topology} topology @param {Shape} shape @param {number} width @returns {Layout} */
export function diagram({ nodes, cables }, { tiers, nics, hasHosts }, width) {
  const rows = [nics, ...tiers.map((tier) => tier.map(({ node }) => node))];
  const height = hasHosts ? Math.max(430, 130 * rows.length) : 560;
  /** @type {Box[]} */
  const boxes = [];
  rows.forEach((row, level) => row.forEach((node, i) => {
    const [name, room] = [nodes[node].name, hasHosts ? width / row.length - 3 : Math.min(3000 / row.length, 130)];
    const label = letterWidth * name.length + 6 <= room ? name : '';
    const box = { node, label, width: Math.max(Math.min(label ? letterWidth * name.length + 18 : 14, room), 2), height: label ? 24 : 14 };
    const [angle, hostDrop] = [(2 * Math.PI * i) / row.length, 110];
    const y = level === 0 ? height - 20 : height - 20 - hostDrop - ((height - 40 - hostDrop) * (level - 1)) / Math.max(rows.length - 2, 1);
    boxes[node] = hasHosts
      ? { ...box, x: (width * (i + 0.5)) / row.length, y }
      : { ...box, x: width / 2 + (width / 2 - 70) * Math.sin(angle), y: height / 2 - (height / 2 - 20) * Math.cos(angle) };
  }));
  /** @type {Map<string, number>} */
  const laid = new Map();
  const marks = cables.flatMap(({ a, b }, cable) => {
    const [pair, from, to] = [`${Math.min(a, b)} ${Math.max(a, b)}`, boxes[Math.min(a, b)], boxes[Math.max(a, b)]];
    const parallel = laid.get(pair) ?? 0;
    laid.set(pair, parallel + 1);
    const aside = (5 * Math.ceil(parallel / 2) * (parallel % 2 ? 1 : -1)) / Math.hypot(to.x - from.x, to.y - from.y);
    const [dx, dy] = [aside * (to.y - from.y), aside * (from.x - to.x)];
    const line = { cable, x1: from.x + dx, y1: from.y + dy, x2: to.x + dx, y2: to.y + dy };
    return hasHosts && from.y === to.y ? arch(line) : [line];
  });
  return { isGrid: false, height, marks, boxes, captions: [] };
}

/** Each switch is a column, with its uplinks above it and its hosts below. @param {Topology} topology @param {Shape} shape @param {number} width @returns {Layout} */
export function grid({ nodes, cables }, { tiers }, width) {
  /** @type {Layout} */
  const layout = { isGrid: true, height: 0, marks: [], boxes: [], captions: [] };
  const cellHeight = Math.min(Math.max(Math.floor(Math.sqrt((width * 400) / cables.length)), 4), 18);
  for (const tier of tiers.toReversed()) {
    const columns = Math.ceil(tier.length / Math.ceil((5 * tier.length) / width));
    for (let first = 0; first < tier.length; first += columns) addBand(tier.slice(first, first + columns), width / columns);
  }
  return layout;

  /** @param {Switch[]} band @param {number} cellWidth */
  function addBand(band, cellWidth) {
    const [up, down] = [Math.max(...band.map((s) => s.uplinks.length)), Math.max(...band.map((s) => s.hostLinks.length))];
    const names = band.map(({ node }) => nodes[node].name);
    const hasLabels = names.every((name) => letterWidth * name.length + 6 <= cellWidth);
    const boxHeight = hasLabels ? 22 : 10;
    const top = layout.height + 20 + up * cellHeight + 2;
    const sides = [up && 'uplinks above', down && 'hosts below'].filter(Boolean).join(', ');
    layout.captions.push({ text: [...new Set([names[0], names.at(-1)])].join(' to ') + (sides && `: ${sides}`), x: 0, y: layout.height + 10 });
    band.forEach(({ node, uplinks, hostLinks }, column) => {
      const x = column * cellWidth;
      const add = (/** @type {number} */ cable, /** @type {number} */ y) =>
        layout.marks.push({ cable, x1: Math.round(x), y1: y, x2: Math.round(x + cellWidth), y2: y + cellHeight });
      uplinks.forEach((cable, row) => add(cable, top - 2 - (up - row) * cellHeight));
      hostLinks.forEach((cable, row) => add(cable, top + boxHeight + 2 + row * cellHeight));
      layout.boxes.push({ node, x: x + cellWidth / 2, y: top + boxHeight / 2, width: cellWidth - 2, height: boxHeight, label: hasLabels ? names[column] : '' });
    });
    layout.height = top + boxHeight + down * cellHeight + 10;
  }
}

/** The switch, host or cable at a point. @param {Layout} layout @param {number} x @param {number} y @returns {{node?: number, cable?: number} | null} */
export function hit({ isGrid, marks, boxes }, x, y) {
  const box = boxes.find((b) => Math.abs(x - b.x) <= b.width / 2 + 1 && Math.abs(y - b.y) <= b.height / 2);
  if (box) return { node: box.node };
  let [nearest, reach] = [-1, 8];
  for (const { cable, x1, y1, x2, y2 } of marks) {
    if (isGrid && x >= x1 && x < x2 && y >= y1 && y < y2) return { cable };
    if (isGrid) continue;
    const along = Math.min(Math.max(((x - x1) * (x2 - x1) + (y - y1) * (y2 - y1)) / ((x2 - x1) ** 2 + (y2 - y1) ** 2), 0), 1);
    const distance = Math.hypot(x - x1 - along * (x2 - x1), y - y1 - along * (y2 - y1));
    if (distance < reach) [nearest, reach] = [cable, distance];
  }
  return nearest < 0 ? null : { cable: nearest };
}

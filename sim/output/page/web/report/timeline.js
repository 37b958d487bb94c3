// The stretch of time that the charts of the timeline show, and how the reader moves it.
'use strict';

const view = {start: 0, end: 1};

// The charts line up because their axes take the same room.
function timeOptions(y, hasTimeAxis) {
  const x = {
    type: 'linear',
    title: {display: Boolean(hasTimeAxis), text: 'cycles', padding: 0},
    ticks: {
      display: Boolean(hasTimeAxis), includeBounds: false, maxTicksLimit: 10, autoSkip: false,
      callback: (cycle) => (view.end - view.start > view.end / 8 ? compact : number)(cycle),
    },
    grid: {drawTicks: Boolean(hasTimeAxis)},
    afterFit: (scale) => Object.assign(scale, {paddingLeft: 0, paddingRight: 32}),
  };
  return {
    parsing: false,
    layout: {autoPadding: false},
    plugins: {legend: {labels: {padding: 6}}},
    scales: {x, y: {...y, afterFit: (scale) => scale.width = 88}},
  };
}

function showRange(start, end) {
  const {simulated_cycles: total, timeline} = state.schedule;
  const least = timeline.spans ? Math.max(total * 1e-8, 1) : 8 * timeline.bin_cycles;
  const length = Math.min(total, Math.max(end - start, least)) || 1;
  view.start = Math.max(0, Math.min((start + end - length) / 2, total - length));
  view.end = view.start + length;
  fillLevels();
  const {typical, start: first} = state.scope;
  const showsTypical = state.subgraphs?.length > 1 && view.start <= first && first < view.end;
  byId('instance').textContent = showsTypical ?
      `Subgraph ${typical} is a typical one of the ${state.subgraphs.length}.` : '';
  for (const canvas of byId('timeline').querySelectorAll('canvas')) {
    const chart = Chart.getChart(canvas);
    if (!chart) continue;
    Object.assign(chart.options.scales.x, {min: view.start, max: view.end});
    chart.update();
  }
  byId('resolution').textContent = resolutionText() + (skippedShareOfView() < 1e-6 ? '' :
      ' Hatching marks what --fast skipped, drawn after the simulated part of each subgraph. It ' +
      'has the mean levels of memories and compute units, and none of the DMA or the scratchpad.');
  if (coreRows() > 0) byId('cores-note').textContent = coresText();
}

function zoomTo(start, end) {
  showRange(start, end);
  address.adjust({from: view.start.toFixed(3), to: view.end.toFixed(3)}, 'pushState');
}

function zoomBy(factor, centre = (view.start + view.end) / 2) {
  zoomTo(centre - (centre - view.start) * factor, centre + (view.end - centre) * factor);
}

function panBy(share) {
  const shift = share * (view.end - view.start);
  zoomTo(view.start + shift, view.end + shift);
}

function drawTimeline() {
  const {cores} = DATA.machine;
  const each = Array.from({length: cores}, (_, core) => [core, `Core ${core}`]);
  byId('core').hidden = cores === 1 || !state.schedule.timeline.spans;
  offer('core', [['', 'All cores'], ...each], cores > 1 ? chosenCore() ?? '' : 0,
      (core) => address.choose({core: core || null}));
  setUpLanes();
  setUpCores();
  setUpLevels();
  setUpStays();
  byId('timeline').querySelectorAll('canvas').forEach(steerInTimeline);
  const [from, to] = ['from', 'to'].map((end) => parseFloat(address.get(end)));
  if (Number.isFinite(to - from)) showRange(from, to);
  else showRange(state.scope.start, state.scope.end);
}

const pointerX = (event) => event.clientX - byId('timeline').getBoundingClientRect().left;
const timeAt = (x) => Chart.getChart('lanes').scales.x.getValueForPixel(x);

// From 0 at the top of a chart's rows to 1.
function placeIn(canvas, y) {
  const {top, height} = Chart.getChart(canvas).chartArea;
  return (y - top) / height;
}

function describePlace(canvas, place, time) {
  if (time < view.start || time > view.end) return [];
  if (canvas.dataset.memory) return describeStay(canvas.dataset.memory, place, time);
  const describe = {lanes: describeLane, cores: describeCores}[canvas.id];
  return describe ? describe(place, time) : describeLevels(canvas.id, time);
}

function describeTimeline(event) {
  const {target} = event;
  if (!(target instanceof HTMLCanvasElement) || !Chart.getChart(target)) return [];
  return describePlace(target, placeIn(target, event.offsetY), timeAt(pointerX(event)));
}

function steerInTimeline(canvas) {
  const COLUMNS = 50;
  const rows = {lanes: shownLanes().length, cores: coreRows()}[canvas.id] ?? 20;
  const at = canvas.steered ?? {column: COLUMNS / 2, row: 0};
  canvas.steered = at;
  const place = () => (Math.min(at.row, rows - 1) + 0.5) / rows;
  steerByKeys(canvas, (across, down) => {
    at.row = Math.max(0, Math.min(rows - 1, at.row + down));
    if (at.column + across < 0 || at.column + across >= COLUMNS) panBy(across / COLUMNS);
    else at.column += across;
    const time = view.start + (view.end - view.start) * (at.column + 0.5) / COLUMNS;
    const {scales: {x}, chartArea: {top, height}} = Chart.getChart(canvas);
    showTooltipAt(canvas, x.getPixelForValue(time), top + place() * height,
        describePlace(canvas, place(), time));
  }, () => canvas.id === 'cores' && toggleCore(place()));
}

function listenToDrags(timeline) {
  const brush = byId('brush');
  let anchor = null;
  const dragged = (event) => [anchor, pointerX(event)].sort((a, b) => a - b);
  timeline.onpointerdown = (event) => anchor = event.button === 0 ? pointerX(event) : null;
  addEventListener('pointermove', (event) => {
    brush.hidden = anchor === null;
    if (brush.hidden) return;
    const [left, right] = dragged(event);
    Object.assign(brush.style, {left: `${left}px`, width: `${right - left}px`});
  });
  addEventListener('pointerup', (event) => {
    const [left, right] = dragged(event);
    const isClick = anchor !== null && right - left <= 4;
    if (anchor !== null && !isClick) zoomTo(timeAt(left), timeAt(right));
    if (isClick && event.target.id === 'cores') toggleCore(placeIn('cores', event.offsetY));
    anchor = null;
    brush.hidden = true;
  });
  addEventListener('pointercancel', () => anchor = null);
}

function onTimelineWheel(event) {
  const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
  if (event.ctrlKey || event.metaKey) zoomBy(2 ** (event.deltaY / 200), timeAt(pointerX(event)));
  else if (sideways) panBy((event.deltaX || event.deltaY) / 1000);
  else return;
  event.preventDefault();
}

const TIMELINE_BUTTONS = [
  ['zoom-in', ['+', '='], () => zoomBy(1 / 2)],
  ['zoom-out', ['-'], () => zoomBy(2)],
  ['pan-left', ['ArrowLeft'], () => panBy(-1 / 2)],
  ['pan-right', ['ArrowRight'], () => panBy(1 / 2)],
  ['zoom-reset', ['Escape'], () => narrowTo('')],
];

function onTimelineKey(event) {
  const isTaken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey ||
      event.target.matches?.('input') ||
      (event.key.startsWith('Arrow') && event.target.closest?.('select, .scroll, #graph'));
  const [, , act] = TIMELINE_BUTTONS.find(([, keys]) => keys.includes(event.key)) ?? [];
  if (isTaken || !act || !state.schedule.timeline) return;
  event.preventDefault();
  act();
}

function listenToTimeline() {
  const timeline = byId('timeline');
  listenToDrags(timeline);
  timeline.addEventListener('wheel', onTimelineWheel, {passive: false});
  timeline.onmousemove = (event) => showTooltip(event, describeTimeline(event));
  timeline.onmouseleave = hideTooltip;
  timeline.ondblclick = () => narrowTo('');
  for (const [id, , act] of TIMELINE_BUTTONS) byId(id).onclick = act;
  addEventListener('keydown', onTimelineKey);
}

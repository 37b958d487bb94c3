// The stretch of time that the three charts of the timeline show, and how the reader moves it.
'use strict';

const view = {start: 0, end: 1};

// The charts line up because their axes take the same room.
function timeOptions(y, hasTimeAxis) {
  const x = {
    type: 'linear',
    title: {display: Boolean(hasTimeAxis), text: 'cycles', padding: 0},
    ticks: {display: Boolean(hasTimeAxis), includeBounds: false, maxRotation: 0, maxTicksLimit: 10},
    grid: {drawTicks: Boolean(hasTimeAxis)},
    afterFit: (scale) => Object.assign(scale, {paddingLeft: 0, paddingRight: 32}),
  };
  return {
    events: [],
    parsing: false,
    layout: {autoPadding: false},
    plugins: {legend: {labels: {padding: 6}}},
    scales: {x, y: {...y, afterFit: (scale) => scale.width = 96}},
  };
}

function zoomTo(start, end) {
  const {simulated_cycles: total, timeline} = state.schedule;
  const least = timeline.spans ? Math.max(total * 1e-8, 1) : 8 * timeline.bin_cycles;
  const length = Math.min(total, Math.max(end - start, least)) || 1;
  view.start = Math.max(0, Math.min((start + end - length) / 2, total - length));
  view.end = view.start + length;
  fillLevels();
  for (const canvas of byId('timeline').querySelectorAll('canvas')) {
    const chart = Chart.getChart(canvas);
    Object.assign(chart.options.scales.x, {min: view.start, max: view.end});
    chart.update();
  }
  byId('resolution').textContent = resolutionText();
}

function zoomBy(factor, centre = (view.start + view.end) / 2) {
  zoomTo(centre - (centre - view.start) * factor, centre + (view.end - centre) * factor);
}

function panBy(share) {
  const shift = share * (view.end - view.start);
  zoomTo(view.start + shift, view.end + shift);
}

function zoomToScope() {
  const {start = 0, simulated_cycles: cycles} = state.scope;
  zoomTo(start, start + cycles);
}

function setUpTimeline() {
  const {cores} = DATA.machine;
  const each = Array.from({length: cores}, (_, core) => new Option(`Core ${core}`, core));
  setChildren(byId('core'), cores > 1 ? [new Option('All cores', ''), ...each] : each);
  byId('core').hidden = cores === 1 || !state.schedule.timeline.spans;
  setUpLanes();
  setUpLevels();
}

const pointerX = (event) => event.clientX - byId('timeline').getBoundingClientRect().left;
const timeAt = (x) => Chart.getChart('lanes').scales.x.getValueForPixel(x);

function describeTimeline(event) {
  const time = timeAt(pointerX(event));
  const chart = event.target instanceof HTMLCanvasElement && Chart.getChart(event.target);
  if (!chart || time < view.start || time > view.end) return [];
  if (event.target.id !== 'lanes') return describeLevels(event.target.id, time);
  const {top, height} = chart.chartArea;
  return describeLane(Math.floor((event.offsetY - top) / height * LANES.length), time);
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
    if (anchor !== null && right - left > 4) zoomTo(timeAt(left), timeAt(right));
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

function listenToTimeline() {
  const timeline = byId('timeline');
  listenToDrags(timeline);
  timeline.addEventListener('wheel', onTimelineWheel, {passive: false});
  timeline.onmousemove = (event) => showTooltip(event, describeTimeline(event));
  timeline.onmouseleave = hideTooltip;
  byId('zoom-reset').onclick = () => zoomTo(0, state.schedule.simulated_cycles);
  timeline.ondblclick = byId('zoom-reset').onclick;
  byId('zoom-in').onclick = () => zoomBy(1 / 2);
  byId('zoom-out').onclick = () => zoomBy(2);
  byId('pan-left').onclick = () => panBy(-1 / 2);
  byId('pan-right').onclick = () => panBy(1 / 2);
  byId('core').onchange = () => zoomBy(1);
}

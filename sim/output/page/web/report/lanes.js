// The timeline's lanes: each span of work where they can be told apart, and otherwise how busy
// the unit is.
'use strict';

const MOST_DRAWN_SPANS = 4000;
const LANES = [
  {name: 'subgraph', label: 'Subgraph'},
  {name: 'load', label: 'DMA loads', hue: 215, of: 'tensor', hasNoMean: true},
  {name: 'store', label: 'DMA stores', hue: 160, of: 'tensor', hasNoMean: true},
  {name: 'dram', label: 'DRAM', hue: 32, of: 'tensor', shared: true},
  {name: 'link', label: 'Chip link', hue: 95, of: 'tensor', shared: true, optional: true},
  {name: 'matrix', label: 'Matrix', hue: 262, of: 'op'},
  {name: 'write_out', label: 'Write-out', hue: 290, of: 'op', optional: true, hasNoMean: true},
  {name: 'vector', label: 'Vector', hue: 330, of: 'op'},
];

const managedMemories = () => state.schedule.memories?.filter(({managed}) => managed) ?? [];
const memoryLanes = () => managedMemories().map(({name}) =>
  ({name: `memory ${name}`, label: name, hue: 50, of: 'tensor', shared: true}));
const shownLanes = () => LANES
    .flatMap((lane) => [lane, ...(lane.name === 'dram' ? memoryLanes() : [])])
    .filter(({name, optional}) => !optional || state.schedule.timeline.series[name].unit > 0);
const subgraphAt = (time) =>
  Math.max(0, state.schedule.subgraphs.findLastIndex(({start}) => start <= time));

// The stretches that --fast did not simulate: the end of a subgraph, or all of it.
const skippedStretches = () => state.schedule.subgraphs
    .map(({start, simulated_cycles: cycles}, index) =>
      ({start: start + cycles - state.schedule.timeline.skipped[index], end: start + cycles}))
    .filter(({start, end}) => start < end);
const isSkipped = (time) => skippedStretches().some(({start, end}) => start <= time && time < end);
const skippedShareOfView = () => sum(skippedStretches(), ({start, end}) =>
  Math.max(0, Math.min(end, view.end) - Math.max(start, view.start))) / (view.end - view.start);

// Hatches what was skipped, so that the mean levels show through.
function veilSkipped(chart, top = chart.chartArea.top, height = chart.chartArea.height) {
  const tile = html('canvas', {width: 8, height: 8});
  const pen = tile.getContext('2d');
  pen.fillStyle = 'rgb(100 116 139 / 35%)';
  for (let x = 0; x < 8; ++x) pen.fillRect(x, 7 - x, 1, 1);
  const [painter, hatching] = [lanePainter(chart, top, height), pen.createPattern(tile, 'repeat')];
  for (const {start, end} of skippedStretches()) painter.level({start, end, level: 1}, hatching);
}

// Null where the lane is drawn from bins. The span that ends first comes first.
function visibleSpans({name, shared}) {
  const {spans} = state.schedule.timeline;
  if (!spans || byId('core').value === '') return null;
  const chosen = Number(byId('core').value);
  const visible = (spans[name] ?? []).filter(([start, end, core]) =>
    end > view.start && start < view.end && (shared || core === chosen));
  if (visible.length > MOST_DRAWN_SPANS) return null;
  return visible
      .map(([start, end, core, id, step, slice, bytes, lost, dramBytes]) =>
        ({start, end, core, id, step, slice, bytes, lost, dramBytes}))
      .sort((a, b) => a.end - b.end);
}

function spanName(lane, {id}) {
  if (id < 0) return 'write-out';
  return lane.of === 'op' ? opName(id) : tensorName(id);
}

// Paints in one lane's row.
function lanePainter({ctx, scales: {x}}, top, height) {
  const pixel = (time) => x.getPixelForValue(Math.min(view.end, Math.max(view.start, time)));
  return {
    box(start, end, color, text) {
      const [left, width] = [pixel(start), pixel(end) - pixel(start)];
      ctx.fillStyle = color;
      ctx.fillRect(left, top, width > 3 ? width - 1 : width, height);
      if (width < 12 || ctx.measureText(text).width > width - 6) return;
      ctx.fillStyle = COLOR.ink;
      ctx.fillText(text, left + width / 2, top + height / 2 + 1);
    },
    level({start, end, level}, color) {
      const left = Math.round(pixel(start));
      ctx.fillStyle = color;
      ctx.fillRect(left, top + height, Math.round(pixel(end)) - left, -height * Math.min(1, level));
    },
  };
}

function paintSubgraphs(painter) {
  state.schedule.subgraphs.forEach(({start, simulated_cycles: cycles, overlaps_next}, index) => {
    const color = isChosen(index) ? '#93c5fd' : ['#e2e8f0', '#cbd5e1'][index % 2];
    painter.box(start, start + cycles, color,
        overlaps_next ? `${index} and ${index + 1}` : `${index}`);
  });
}

// Transfers overlap. Each is drawn for as long as it is the next to finish.
function paintSpans(painter, lane, spans) {
  let covered = 0;
  for (const span of spans) {
    const color = `hsl(${lane.hue} 80% ${[72, 80, 65][(span.id + 3) % 3]}%)`;
    painter.box(Math.max(span.start, covered), span.end, color, spanName(lane, span));
    covered = span.end;
  }
}

function paintLanes(chart) {
  const {top, height} = chart.chartArea;
  const row = height / shownLanes().length;
  chart.ctx.save();
  Object.assign(chart.ctx,
      {textAlign: 'center', textBaseline: 'middle', font: `11px ${Chart.defaults.font.family}`});
  shownLanes().forEach((lane, index) => {
    const painter = lanePainter(chart, top + index * row + 2, row - 4);
    if (!lane.of) return paintSubgraphs(painter);
    const spans = visibleSpans(lane);
    const skipped = spans && skippedStretches();
    const hasNoSpans = ({start, end}) =>
      !spans || skipped.some((stretch) => stretch.start <= start && end <= stretch.end);
    columnsAcross(lane.name).filter(hasNoSpans)
        .forEach((bin) => painter.level(bin, `hsl(${lane.hue} 80% 68%)`));
    if (spans) paintSpans(painter, lane, spans);
  });
  veilSkipped(chart, top + row, height - row);
  chart.ctx.restore();
}

function setUpLanes() {
  const y = {
    type: 'category', labels: shownLanes().map(({label}) => label), offset: true,
    grid: {display: false},
  };
  const options = {...timeOptions(y, false), plugins: {legend: {display: false}}};
  plot('lanes',
      {type: 'line', data: {datasets: []}, options, plugins: [{afterDraw: paintLanes}]});
}

function describeSpan(lane, span) {
  const {start, end, core, step, slice, bytes, lost, dramBytes} = span;
  const inDram = dramBytes === bytes ? '' :
      `; the DRAM moved ${dramBytes > 0 ? bytesText(dramBytes) : 'nothing'} for it`;
  return [
    `${lane.label}: ${spanName(lane, span)} ${slice}`,
    `${number(end - start)} cycles, from ${number(start)} to ${number(end)}`,
    step < 0 ? `For ${core < DATA.machine.cores ? `core ${core}` : 'a fetch ahead'}` :
      `Step ${number(step)} of core ${core}`,
    ...(bytes > 0 ? [`${bytesText(bytes)} moved${inDram}`] : []),
    ...(lost > 0.01 ? [`${number(lost)} cycles more than its useful bytes take at the peak`] : []),
  ];
}

// `place` goes from 0 at the top of the lanes to 1.
function describeLane(place, time) {
  const lane = shownLanes()[Math.floor(place * shownLanes().length)];
  const subgraph = subgraphAt(time);
  if (!lane) return [];
  if (!lane.of) return describeSubgraph(subgraph);
  if (isSkipped(time)) {
    const mean = `${lane.label}: ${percent(levelAt(lane.name, time))} busy on average`;
    return ['Skipped by --fast', ...(lane.hasNoMean ? [] : [mean]), subgraphName(subgraph)];
  }
  const spans = visibleSpans(lane);
  if (!spans) {
    const busy = percent(levelAt(lane.name, time));
    return [`${lane.label}: ${busy} busy`, `Around cycle ${number(time)}`, subgraphName(subgraph)];
  }
  const span = spans.find(({start, end}) => start <= time && time <= end);
  return [...(span ? describeSpan(lane, span) : [`${lane.label}: idle`]), subgraphName(subgraph)];
}

function resolutionText() {
  const {spans, bin_cycles: width} = state.schedule.timeline;
  const binned = `Height is the busy share${DATA.machine.cores > 1 ? ' of all cores' : ''}`;
  if (!spans) return `${binned}, in bins of ${number(width)} cycles or more.`;
  if (byId('core').value === '') return `${binned}; choose a core to see its single steps.`;
  return shownLanes().slice(1).every(visibleSpans) ?
      'Each box is one transfer, or one op of one step.' : `${binned}; zoom in to see single steps.`;
}

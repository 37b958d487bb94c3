// All cores at once: a row for each, which is the darker the more of the time it computes.
'use strict';

const coreRows = () => state.schedule.timeline.cores?.grids[0]?.busy.length ?? 0;

const chosenCore = () => address.index('core', {length: DATA.machine.cores});

// Names the cores of the rows from `first` to `last`.
function coresOfRows(first, last = first) {
  const {cores_in_row: each} = state.schedule.timeline.cores;
  const [from, to] = [first * each, Math.min((last + 1) * each, DATA.machine.cores) - 1];
  return from === to ? `${from}` : `${from}–${to}`;
}

// For each row, the share of the time from `start` to `end` in which it computes.
function busySharesIn(start, end) {
  const {subgraphs, timeline: {skipped, cores: {grids}}} = state.schedule;
  const shares = new Array(coreRows()).fill(0);
  subgraphs.forEach(({start: origin, simulated_cycles: cycles}, index) => {
    const {bin_cycles: width, busy} = grids[index];
    const from = Math.max(start - origin, 0);
    const to = Math.min(end - origin, cycles - skipped[index]);
    for (let bin = Math.floor(from / width); from < to && bin * width < to; ++bin) {
      const part = (Math.min(to, (bin + 1) * width) - Math.max(from, bin * width)) / (end - start);
      busy.forEach((row, place) => shares[place] += part * (row[bin] ?? 0) / 100);
    }
  });
  return shares;
}

// The same over all that is in view, and was simulated.
function busySharesInView() {
  const simulated = 1 - skippedShareOfView();
  return busySharesIn(view.start, view.end)
      .map((share) => (simulated > 1e-6 ? Math.min(1, share / simulated) : 0));
}

function paintCores(chart) {
  const {ctx, chartArea: {left, top, width, height, right}, width: edge} = chart;
  const rows = coreRows();
  const columns = Math.max(1, Math.round(width));
  const step = (view.end - view.start) / columns;
  const image = html('canvas', {width: columns, height: rows});
  const pixels = image.getContext('2d').createImageData(columns, rows);
  for (let column = 0; column < columns; ++column) {
    busySharesIn(view.start + column * step, view.start + (column + 1) * step).forEach(
        (share, row) => pixels.data.set([109, 40, 217, share > 0 ? 30 + 225 * share : 0],
            4 * (row * columns + column)));
  }
  image.getContext('2d').putImageData(pixels, 0, 0);
  ctx.save();
  ctx.imageSmoothingEnabled = false;
  ctx.drawImage(image, left, top, width, height);
  veilSkipped(chart, top, height);
  const [room, row] = [edge - right - 6, height / rows];
  ctx.fillStyle = COLOR.grid;
  ctx.fillRect(right + 4, top, room, height);
  ctx.fillStyle = COLOR.simulated;
  busySharesInView().forEach((share, place) =>
    ctx.fillRect(right + 4, top + place * row, room * share, row > 6 ? row - 1 : row));
  if (chosenCore() !== null) {
    const place = Math.floor(chosenCore() / state.schedule.timeline.cores.cores_in_row);
    ctx.strokeStyle = COLOR.worse;
    ctx.strokeRect(left, top + place * row, edge - left - 1, row);
  }
  ctx.restore();
}

function setUpCores() {
  const rows = coreRows();
  byId('cores-plot').hidden = byId('cores-note').hidden = rows === 0;
  if (rows === 0) return Chart.getChart('cores')?.destroy();
  byId('cores-plot').style.height = `${12 + Math.min(16 * rows, Math.max(rows, 192))}px`;
  const labels = Array.from({length: rows}, (_, row) =>
    `Core ${row * state.schedule.timeline.cores.cores_in_row}`);
  const y = {type: 'category', labels, offset: true, grid: {display: false}};
  const options = {...timeOptions(y, false), plugins: {legend: {display: false}}};
  plot('cores', {type: 'line', data: {datasets: []}, options, plugins: [{afterDraw: paintCores}]});
}

// `place` goes from 0 at the top of the rows to 1.
function toggleCore(place) {
  if (place < 0 || place >= 1) return;
  const core = Math.floor(place * coreRows()) * state.schedule.timeline.cores.cores_in_row;
  address.choose({core: core === chosenCore() ? null : core});
}

function describeCores(place, time) {
  const row = Math.floor(place * coreRows());
  if (row < 0 || row >= coreRows()) return [];
  if (isSkipped(time)) return ['Skipped by --fast', subgraphName(subgraphAt(time))];
  const near = (view.end - view.start) / byId('timeline').clientWidth;
  const busy = (shares) => `${Math.round(100 * shares[row])}% busy`;
  return [
    `Core ${coresOfRows(row)}: ${busy(busySharesIn(time - near, time + near))} here`,
    `${busy(busySharesInView())} in all that is ` +
        `${skippedShareOfView() > 1e-6 ? 'simulated and ' : ''}in view`,
    subgraphName(subgraphAt(time)),
  ];
}

function coresText() {
  if (skippedShareOfView() > 1e-6) {
    return 'A core\'s row is darker the more it computes, and the bar at its end is its share of ' +
        'the time in view that --fast simulated.';
  }
  // A sliver of the neighbouring subgraph is only rounding.
  const shares = busySharesIn(view.start, view.end).map((share) => (share < 1e-6 ? 0 : share));
  const idle = shares.flatMap((share, row) => (share === 0 && shares[row - 1] !== 0 ?
      [coresOfRows(row, [...shares, 1].findIndex((other, at) => at > row && other > 0) - 1)] : []));
  const working = shares.filter((share) => share > 0);
  const range = [Math.min(...working), Math.max(...working)].map((each) => Math.round(100 * each));
  const row = Math.floor(chosenCore() / state.schedule.timeline.cores.cores_in_row);
  const chosen = chosenCore() === null ? ' Click a row to choose its core.' :
      ` Core ${coresOfRows(row)} is chosen: it computes for ${Math.round(100 * shares[row])}%.`;
  return 'A core\'s row is darker the more it computes, and the bar at its end is its share of ' +
      'the time in view. ' + (working.length === 0 ? 'No core computes here.' :
      (idle.length > 0 ? `Cores with no work here: ${headOf(idle.join(', '), 80)}. The others` :
          'All cores') + ` compute for ${[...new Set(range)].join(' to ')}% of it.`) + chosen;
}

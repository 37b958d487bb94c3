// The points of the workload that the reader has chosen, and the page's controls.
'use strict';

const ALL_WORKLOADS = 'all';
const GRID_SIZE = DATA.total_points / DATA.workloads.length;

let shownPoints = [];  // those that ran

// One point for each config on which every workload ran, with geometric means for times.
function meanPoints(points) {
  const byConfig = new Map();
  for (const point of points) {
    const config = point.point % GRID_SIZE;
    byConfig.set(config, [...byConfig.get(config) ?? [], point]);
  }
  const mean = (all, key) =>
    Math.exp(all.reduce((sum, point) => sum + Math.log(point[key]), 0) / all.length);
  const complete = [...byConfig.values()].filter((all) => all.length === DATA.workloads.length);
  return complete.map((all) => ({
    ...all[0], pareto: false, analytic_cycles: mean(all, 'analytic_cycles'),
    simulated_cycles: mean(all, 'simulated_cycles'), seconds: mean(all, 'seconds'),
  }));
}

function chooseWorkload() {
  const {value} = byId('workload');
  const points = DATA.points.filter(({point}) =>
    value === ALL_WORKLOADS || Math.floor(point / GRID_SIZE) === Number(value));
  const ran = points.filter(({status}) => status === 'ok');
  shownPoints = value === ALL_WORKLOADS ? meanPoints(ran) : ran;
  shownPoints.sort((a, b) => a.seconds - b.seconds);
  drawSweepFigures();
  drawPoints();
  drawFailures(points.filter(({status}) => status !== 'ok'));
  drawPareto();
  drawTrend();
}

function offer(id, options, onchange) {
  setChildren(byId(id), options.map(([value, text]) => new Option(text, value)));
  byId(id).onchange = onchange;
}

addEventListener('DOMContentLoaded', () => {
  const {workloads, axes} = DATA;
  const subject = workloads.length > 1 ? counted(workloads.length, 'workload') : workloads[0];
  document.title = byId('title').textContent = `Sweep of ${subject}`;
  byId('subtitle').textContent =
      axes.map(({name, values}) => `${name}: ${shortened(values.join(', '), 80)}`).join(' · ');
  byId('workload-choice').hidden = workloads.length === 1;
  const names = axes.map(({name}) => [name, name]);
  offer('workload', [...workloads.entries(), [ALL_WORKLOADS, 'all: the geometric mean']],
      chooseWorkload);
  offer('cost', COSTS.map(({label}, index) => [index, label]), drawPareto);
  offer('along', names, drawTrend);
  offer('lines', [['', '(one line)'], ...names], drawTrend);
  byId('lines').value = axes[1]?.name ?? '';
  chooseWorkload();
});

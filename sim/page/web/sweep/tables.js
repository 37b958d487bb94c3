// The parts of the sweep's page that are text.
'use strict';

const MOST_ROWS = 1000;

const settingsOf = (point) => DATA.axes.map(({name}) => point.settings[name]);
const axisNames = () => DATA.axes.map(({name}) => name);

function describePoint(point) {
  const {analytic_cycles: analytic, simulated_cycles: simulated} = point;
  return [
    `${secondsText(point.seconds)}: ${number(simulated)} cycles, ` +
        `${change(simulated, analytic)} on analytic`,
    ...DATA.axes.map(({name}) => `${name} = ${point.settings[name]}`),
  ];
}

function drawSweepFigures() {
  const failed = DATA.points.filter(({status}) => status !== 'ok').length;
  const missing = DATA.total_points - DATA.points.length;
  const extreme = (label, point) => (point ?
      [figure(label, secondsText(point.seconds), settingsOf(point).join(', '))] : []);
  setChildren(byId('figures'), [
    figure('Points', number(DATA.total_points),
        `${number(failed)} failed${missing > 0 ? `, ${number(missing)} not run` : ''}`),
    ...extreme('Fastest', shownPoints[0]), ...extreme('Slowest', shownPoints.at(-1)),
  ]);
}

function drawPoints() {
  const starred = shownPoints.some(({pareto}) => pareto);
  byId('points-note').textContent =
      (shownPoints.length > MOST_ROWS ? `The ${number(MOST_ROWS)} fastest.` : 'Fastest first.') +
      (starred ? ' A star marks the Pareto front of time against all resources at once.' : '');
  setChildren(byId('points'), [
    tableRow('th', [...axisNames(), 'Time', 'Simulated cycles', 'Analytic cycles', 'Gap', '']),
    ...shownPoints.slice(0, MOST_ROWS).map((point) => tableRow('td', [
      ...settingsOf(point), secondsText(point.seconds), number(point.simulated_cycles),
      number(point.analytic_cycles), change(point.simulated_cycles, point.analytic_cycles),
      point.pareto ? '★' : '',
    ])),
  ]);
}

function drawFailures(points) {
  byId('failures-section').hidden = points.length === 0;
  const rows = points.slice(0, MOST_ROWS).map((point) =>
    tableRow('td', [point.workload, ...settingsOf(point), `${point.status}: ${point.reason}`]));
  setChildren(byId('failures'), [tableRow('th', ['Workload', ...axisNames(), 'Reason']), ...rows]);
}

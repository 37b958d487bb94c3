// Time along one axis of the grid, with a line for each value of another.
'use strict';

const MOST_LINES = 16;

const valuesOf = (name) => DATA.axes.find((each) => each.name === name).values;

// The fastest of `points` at each value of the axis, or nothing where none ran.
function fastestAlong(name, points) {
  const fastest = new Map([...points].reverse().map((point) => [point.settings[name], point]));
  return valuesOf(name).map((value) => fastest.get(value));
}

function trendLines(label, points, color) {
  const line = {points, borderColor: color, backgroundColor: color};
  const analytic = (point) => point.analytic_cycles / point.clock_hz;
  return [
    {...line, label, data: points.map((point) => point?.seconds ?? null), borderWidth: 2},
    {
      ...line, label: '', data: points.map((point) => (point ? analytic(point) : null)),
      borderWidth: 1, borderDash: [4, 4], pointRadius: 0,
    },
  ];
}

function drawTrend() {
  const [along, by] = [byId('along').value, byId('lines').value];
  const single = by === '' || by === along;
  const labels = single ? ['Simulated'] : valuesOf(by).slice(0, MOST_LINES);
  const datasets = labels.flatMap((label, index) => {
    const points = shownPoints.filter(({settings}) => single || settings[by] === label);
    return trendLines(label, fastestAlong(along, points), PALETTE[index % PALETTE.length]);
  });
  plot('trend', {
    type: 'line',
    data: {labels: valuesOf(along), datasets},
    options: {
      elements: {point: {hitRadius: 6}},
      plugins: {legend: {onClick: null, labels: {filter: ({text}) => text !== ''}}},
      scales: {x: axis(along, {ticks: {}, offset: true}), y: timeAxis()},
    },
  }, {describe: ({datasetIndex, index}) => describePoint(datasets[datasetIndex].points[index])});
}

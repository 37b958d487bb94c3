// Bandwidth and occupancy over time, and the time bins that they and the lanes are drawn from.
'use strict';

// The visible bins, merged into at most `most` columns: {start, end, level}.
function columnsOf(name, most) {
  const {timeline: {series, bin_cycles: width}, simulated_cycles: total} = state.schedule;
  const {unit, levels} = series[name];
  const last = Math.min(levels.length, Math.ceil(view.end / width));
  const merged = Math.max(1, Math.ceil((view.end - view.start) / width / most));
  const columns = [];
  for (let bin = Math.floor(view.start / width / merged) * merged; bin < last; bin += merged) {
    const some = levels.slice(bin, bin + merged);
    const level = name.startsWith('peak') ?
        Math.max(...some) : some.reduce((sum, each) => sum + each) / some.length;
    columns.push(
        {start: bin * width, end: Math.min(total, (bin + merged) * width), level: level * unit});
  }
  return columns;
}

const columnsAcross = (name) => columnsOf(name, Math.max(1, byId('timeline').clientWidth / 2));

function levelAt(name, time) {
  return columnsAcross(name).find(({end}) => time <= end)?.level ?? 0;
}

const gigabytesASecond = (bytesACycle) => bytesACycle * state.schedule.clock_hz / 1e9;

const POWER_PLOT = {
  id: 'power', title: ['Power', 'W'], stacked: true, scale: (watts) => watts, tick: compact,
  text: wattsText,
  series: [
    ['steady_power', 'Static and standby', '#cbd5e1'],
    ['traffic_power', 'DRAM and links', '#60a5fa'], ['core_power', 'Cores', '#fbbf24'],
  ],
};

const hasEnergy = () => state.schedule.energy_joules !== null;

function levelPlots() {
  const capacity = state.schedule.scratchpad_capacity_bytes;
  const peak = DATA.machine.dram_bytes_per_cycle;
  const many = DATA.machine.cores > 1;
  return [{
    id: 'bandwidth', title: ['DRAM', 'GB/s'], stacked: true, scale: gigabytesASecond,
    most: peak === null ? undefined : gigabytesASecond(peak), tick: compact,
    text: (level) => `${number(gigabytesASecond(level))} GB/s` +
        (peak === null ? '' : `, ${percent(level / peak)} of the peak`),
    series: [['read', 'Read', '#60a5fa'], ['written', 'Written', '#34d399']],
  }, ...(hasEnergy() ? [POWER_PLOT] : []), {
    id: 'occupancy', title: ['Scratchpad', bytesText(capacity)], hasTimeAxis: true, most: 100,
    hasNoMean: true,
    scale: (bytes) => 100 * bytes / capacity, tick: (share) => `${number(share)}%`,
    text: (bytes) => `${bytesText(bytes)}, ${percent(bytes / capacity)} of the capacity`,
    series: [
      ['mean_occupancy', many ? 'Mean of the cores' : 'Mean', '#94a3b8'],
      ['peak_occupancy', many ? 'Fullest core' : 'Peak', '#dbe2ea'],
    ],
  }];
}

function setUpLevels() {
  byId('power-plot').hidden = !hasEnergy();
  for (const {id, title, stacked, most, tick, series, hasTimeAxis} of levelPlots()) {
    const datasets = series.map(([, label, color], index) => ({
      label, data: [], backgroundColor: color, borderWidth: 0, pointRadius: 0, stepped: 'before',
      fill: stacked && index > 0 ? '-1' : 'origin',
    }));
    const y = axis(title, {
      stacked, min: 0, suggestedMax: most, bounds: 'data', ticks: {callback: tick, count: 3},
    });
    plot(id, {
      type: 'line', data: {datasets}, options: timeOptions(y, hasTimeAxis),
      plugins: [{afterDraw: (chart) => veilSkipped(chart)}],
    });
  }
}

function fillLevels() {
  for (const {id, scale, series} of levelPlots()) {
    series.forEach(([name], index) => {
      const columns = columnsAcross(name);
      const closing = columns.slice(-1).map(({end, level}) => ({start: end, level}));
      Chart.getChart(id).data.datasets[index].data =
          [...columns, ...closing].map(({start, level}) => ({x: start, y: scale(level)}));
    });
  }
}

function describeLevels(id, time) {
  const {series, text, hasNoMean} = levelPlots().find((each) => each.id === id);
  if (hasNoMean && isSkipped(time)) return ['Skipped by --fast'];
  return [
    isSkipped(time) ? 'Skipped by --fast; on average:' : `At cycle ${number(time)}`,
    ...series.map(([name, label]) => `${label}: ${text(levelAt(name, time))}`),
  ];
}

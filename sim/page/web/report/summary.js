// The parts of the report that are text.
'use strict';

function drawHeader() {
  const {workload, hardware, clock_hz: clock, subgraphs} = state.schedule;
  document.title = `${workload} on ${hardware} · tilesim`;
  byId('title').textContent = `${workload} on ${hardware}`;
  byId('subtitle').textContent = [
    scheduleName(state.schedule), counted(subgraphs.length, 'subgraph'),
    `${counted(DATA.machine.cores, 'core')} at ${number(clock / 1e9)} GHz`,
  ].join(' · ');
}

function rankingText() {
  const best = DATA.schedules[DATA.fastest];
  if (!best) return 'No schedule is valid.';
  const verdict = DATA.roofline_misjudges ? 'but the roofline ranks a slower one first' :
      'as the roofline says';
  return `${scheduleName(best)} is the fastest, ${verdict}.`;
}

function drawSchedules() {
  byId('schedules-section').hidden = DATA.schedules.length < 2;
  byId('ranking').textContent = `${rankingText()} Click a schedule to see it below.`;
  const rows = DATA.schedules.map((schedule) => {
    const {analytic_cycles: analytic, simulated_cycles: simulated} = schedule;
    const times = !schedule.valid ? ['', 'invalid', ''] : [
      `${number(analytic)} (#${schedule.analytic_rank})`,
      `${number(simulated)} (#${schedule.simulated_rank})`, change(simulated, analytic),
    ];
    return tableRow('td', [scheduleName(schedule), number(schedule.steps), ...times], {
      class: schedule === state.schedule ? 'pick chosen' : 'pick',
      onclick: () => chooseSchedule(schedule),
    });
  });
  const headings = ['Schedule', 'Steps', 'Analytic cycles', 'Simulated cycles', 'Gap'];
  setChildren(byId('schedules'), [tableRow('th', headings), ...rows]);
}

function drawDiagnostics() {
  const {diagnostics, notes} = state.schedule;
  const items = [
    ...diagnostics.map(({severity, code, subgraph, message}) =>
      html('li', {class: severity === 'error' ? 'fault' : ''}, `${severity} (${code})`,
          subgraph === null ? '' : ` in subgraph ${subgraph}`, `: ${message}`)),
    ...notes.map((note) => html('li', {}, `note: ${note}`)),
  ];
  byId('diagnostics-section').hidden = items.length === 0;
  setChildren(byId('diagnostics'), items);
}

function drawFigures() {
  const {scope, schedule} = state;
  const {analytic_cycles: analytic, simulated_cycles: simulated} = scope;
  const busy = (cycles) => percent(simulated > 0 ? cycles / simulated : 0);
  setChildren(byId('figures'), [
    figure('Analytic cycles', number(analytic), secondsText(analytic / schedule.clock_hz)),
    figure('Simulated cycles', number(simulated), secondsText(simulated / schedule.clock_hz)),
    figure('Gap', change(simulated, analytic),
        `${signed(Math.round(simulated - analytic), number)} cycles`),
    figure('Matrix unit busy', busy(scope.matrix_busy_cycles / DATA.machine.cores),
        counted(scope.steps, 'step')),
    figure('DRAM busy', busy(scope.dram_busy_cycles),
        `${bytesText(scope.dram_read_bytes)} read, ${bytesText(scope.dram_written_bytes)} written`),
  ]);
}

function drawFindings() {
  const {schedule} = state;
  const items = schedule.findings.map(({subgraph, cause, cycles, message}) => {
    const heading = `${causeName(cause)} · ${number(cycles)} cycles · ` +
        `${percent(cycles / schedule.simulated_cycles)} of the whole run`;
    return html('li', {
      class: subgraph === state.subgraph ? 'pick chosen' : 'pick',
      onclick: () => toggleSubgraph(subgraph),
    }, html('b', {}, heading), message);
  });
  setChildren(byId('findings'),
      items.length > 0 ? items : [html('li', {}, 'Nothing costs enough to name a remedy.')]);
}

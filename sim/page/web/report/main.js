// What the reader has chosen, and what is drawn again when that changes.
'use strict';

const state = {
  schedule: null,
  subgraph: null,  // an index, or null for the whole run
  get scope() {
    return this.subgraph === null ? this.schedule : this.schedule.subgraphs[this.subgraph];
  },
};

// A contest problem's tensors and ops have numbers for names.
const tensorName = (id) => (DATA.contest ? 'tensor ' : '') + DATA.tensors[id].name;
const opName = (id) => (DATA.contest ? 'op ' : '') + DATA.ops[id].name;
const scheduleName = (schedule) => schedule.schedule ?? 'the plain schedule';

function subgraphName(index) {
  const {ops} = state.schedule.subgraphs[index];
  return shortened(`Subgraph ${index}: ${ops.slice(0, 8).map(opName).join(', ')}`, 70);
}

function chooseSubgraph(index) {
  state.subgraph = index;
  byId('scope').value = index ?? '';
  drawFigures();
  drawFindings();
  drawWaterfall();
  drawIdle();
  drawGraph();
  zoomToScope();
}

const toggleSubgraph = (index) => chooseSubgraph(index === state.subgraph ? null : index);

function chooseSchedule(schedule) {
  state.schedule = schedule;
  drawHeader();
  drawSchedules();
  drawDiagnostics();
  byId('results').hidden = byId('scope-choice').hidden = !schedule.timeline;
  if (!schedule.timeline) return;
  setChildren(byId('scope'), [
    new Option('the whole run', ''),
    ...schedule.subgraphs.map((_, index) => new Option(subgraphName(index), index)),
  ]);
  drawSubgraphs();
  drawRoofline();
  setUpTimeline();
  chooseSubgraph(null);
}

addEventListener('DOMContentLoaded', () => {
  byId('scope').onchange = ({target}) => chooseSubgraph(target.value ? Number(target.value) : null);
  listenToTimeline();
  chooseSchedule(DATA.schedules[DATA.fastest ?? 0]);
});

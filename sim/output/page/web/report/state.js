// Which schedule the page shows, and which part of its run.
'use strict';

const SUMMED = [
  'analytic_cycles', 'simulated_cycles', 'steps', 'matrix_busy_cycles', 'dram_busy_cycles',
  'dram_read_bytes', 'dram_written_bytes',
];

const state = {
  schedule: null,
  choice: '',       // '' for the whole run, 'subgraph 3', or 'layer 3' for a row of equal layers
  subgraphs: null,  // the indices of those chosen, or null for the whole run
  scope: null,      // their figures, under the keys that a schedule has
};

// A contest problem's tensors and ops have numbers for names.
const tensorName = (id) => (DATA.contest ? 'tensor ' : '') + DATA.tensors[id].name;
const opName = (id) => (DATA.contest ? 'op ' : '') + DATA.ops[id].layer;
const layerName = (name) => (DATA.contest ? 'op ' : '') + name;
const scheduleName = (schedule) => schedule.schedule ?? 'the plain schedule';

function subgraphName(index) {
  const {ops, layer} = state.schedule.subgraphs[index];
  if (ops.length === 0) return `Subgraph ${index}`;
  return `Subgraph ${index}: ${layerName(layer)}` +
      (ops.length > 1 ? ` and ${counted(ops.length - 1, 'op')}` : '');
}

const isChosen = (subgraph) => state.subgraphs?.includes(subgraph) ?? false;
const isInScope = (subgraph) => state.subgraphs?.includes(subgraph) ?? true;

function sumOfCauses(causes) {
  const sums = new Map();
  for (const one of causes) {
    sums.set(one.cause, {...one, cycles: one.cycles + (sums.get(one.cause)?.cycles ?? 0)});
  }
  return [...sums.values()];
}

// Its time is that of one typical subgraph: the others lie far apart.
function scopeOf(indices, {findings, typical = indices[0]}) {
  const subgraphs = indices.map((index) => state.schedule.subgraphs[index]);
  const all = (key) => sumOfCauses(subgraphs.flatMap((subgraph) => subgraph[key]));
  const {start, simulated_cycles: cycles} = state.schedule.subgraphs[typical];
  return {
    ...Object.fromEntries(SUMMED.map((key) => [key, sum(subgraphs, (each) => each[key])])),
    gap: all('gap'), idle: all('idle'), findings, typical, start, end: start + cycles,
  };
}

function readSchedule() {
  state.schedule = DATA.schedules[address.index('schedule', DATA.schedules) ?? DATA.fastest ?? 0];
}

function readScope() {
  const {schedule} = state;
  const subgraph = address.index('subgraph', schedule.subgraphs);
  const layer = schedule.equal_layers[address.index('layer', schedule.equal_layers)];
  [state.choice, state.subgraphs] = subgraph !== null ? [`subgraph ${subgraph}`, [subgraph]] :
      layer ? [choiceOfLayer(layer), layer.subgraphs] : ['', null];
  state.scope = state.subgraphs ?
      scopeOf(state.subgraphs, schedule.subgraphs[subgraph] ?? layer) :
      {...schedule, start: 0, end: schedule.simulated_cycles};
}

const WHOLE_RUN = {subgraph: null, layer: null, from: null, to: null};

function narrowTo(choice) {
  const [kind, index] = choice.split(' ');
  address.choose(choice ? {...WHOLE_RUN, [kind]: index} : WHOLE_RUN);
}

const toggle = (choice) => narrowTo(choice === state.choice ? '' : choice);
const toggleSubgraph = (index) => toggle(`subgraph ${index}`);

// A finding about equal layers opens all of them, unless the page has done so already.
function choiceOfFinding({subgraph}) {
  const layer = state.schedule.equal_layers.find(({subgraphs}) => subgraphs.includes(subgraph));
  return state.choice === '' && layer ? choiceOfLayer(layer) : `subgraph ${subgraph}`;
}

function choiceOfLayer(layer) {
  return layer.subgraphs.length === 1 ? `subgraph ${layer.subgraphs[0]}` :
      `layer ${state.schedule.equal_layers.indexOf(layer)}`;
}

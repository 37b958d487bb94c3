// The table of layers, in which equal ones share a row.
'use strict';

function shareCell(share) {
  return html('span', {class: 'share', style: `--share: ${percent(share)}`}, percent(share));
}

function largestCauseOf({subgraphs}) {
  const causes = sumOfCauses(subgraphs.flatMap((index) => state.schedule.subgraphs[index].gap));
  const [largest] = causes.filter(({cycles}) => cycles >= 0.5).sort((a, b) => b.cycles - a.cycles);
  return largest ? causeName(largest.cause) : null;
}

// Some exporters give layers no names.
const equalLayersName = ({name, kind, subgraphs}) =>
  name || (subgraphs.length > 1 ? kind : layerName(state.schedule.subgraphs[subgraphs[0]].layer));

// The full names of a row's layers, and those of their ops.
function wordsOfLayers(layers) {
  const members = layers.subgraphs.map((index) => state.schedule.subgraphs[index]);
  const names = members.flatMap(({layer, ops}) => [layer, ...ops.map((op) => DATA.ops[op].name)]);
  return [equalLayersName(layers), layers.kind, ...names].join(' ').toLowerCase();
}

function layerColumns(shareOf) {
  const resultOf = (layer) => DATA.tensors[DATA.ops[layer.main_op].output].shape.join('×');
  const fused = ({fused_ops: ops}) => (ops > 0 ? ` +${ops}` : '');
  return [
    numberColumn('#', (layer) => layer.subgraphs[0], String,
        {rising: true, help: 'Its first subgraph'}),
    wordColumn('Layer', equalLayersName, {format: breakable}),
    numberColumn('Count', (layer) => layer.subgraphs.length, number,
        {help: 'Of equal layers. The other figures are their sums'}),
    numberColumn('Share', shareOf, shareCell, {help: 'Of the simulated time'}),
    numberColumn('Simulated', (layer) => layer.simulated_cycles),
    numberColumn('Gap', (layer) => excess(layer.simulated_cycles, layer.analytic_cycles),
        signedPercent, {help: 'Simulated against analytic'}),
    wordColumn('Bound by', (layer) => layer.bound_by,
        {help: 'The unit that is busiest for it, or latency if none is for half of the time'}),
    wordColumn('Largest cause', largestCauseOf, {help: 'Of the gap'}),
    wordColumn('Kind', (layer) => layer.kind + fused(layer), {help: '+N: ops fused to each'}),
    wordColumn('Result', resultOf),
    numberColumn('MACs', (layer) => layer.macs || null, compact),
    numberColumn('Traffic', (layer) => layer.loaded_bytes + layer.stored_bytes, bytesText),
    numberColumn('Of peak', (layer) => layer.share_of_peak, percent,
        {help: 'Its multiply-adds, against those that all matrix units could do in its time'}),
    ...(hasEnergy() ? [numberColumn('Energy', (layer) => layer.energy_joules, joulesText)] : []),
  ];
}

function drawLayers() {
  const {equal_layers: layers, simulated_cycles: total} = state.schedule;
  const shareOf = (layer) => layer.simulated_cycles / total || 0;
  drawTable('layers', {
    columns: layerColumns(shareOf), rows: layers, order: '-Share',
    matches: (layer, word) => wordsOfLayers(layer).includes(word),
    attributes: (layer) => pickable(`layer-${layer.subgraphs[0]}`, layer.subgraphs.some(isChosen),
        () => toggle(choiceOfLayer(layer))),
    note: (rows) => (rows.length === layers.length ?
        `${counted(sum(rows, ({subgraphs}) => subgraphs.length), 'layer')}; ` +
            'equal ones share a row.' :
        `${number(rows.length)} of ${counted(layers.length, 'row')}, with ` +
            `${percent(sum(rows, shareOf))} of the run.`) +
        ' Click one to narrow the page to it, or a heading to sort. Times are in cycles.',
  });
  scrollToChosen(byId('layers').parentElement);
}

// Numbers and names as the pages print them.
'use strict';

const COMPACT = new Intl.NumberFormat('en-US', {notation: 'compact', maximumSignificantDigits: 3});
const WHOLE = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});
const FINE = new Intl.NumberFormat('en-US', {maximumSignificantDigits: 4});

const compact = (value) => COMPACT.format(value).replace('B', 'G');
const number = (value) => (Math.abs(value) < 1000 ? FINE : WHOLE).format(value);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const signed = (value, format) => (value < 0 ? '−' : '+') + format(Math.abs(value));
const change = (value, base) => signed(base > 0 ? value / base - 1 : 0, percent);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

// Long names mostly differ at their ends.
function shortened(text, most) {
  const head = Math.floor(most / 3);
  return text.length > most ? `${text.slice(0, head)}…${text.slice(head + 1 - most)}` : text;
}

function withUnit(value, step, units) {
  let unit = 0;
  for (; value >= step && unit < units.length - 1; ++unit) value /= step;
  return `${Number(value.toPrecision(3))} ${units[unit]}`;
}

const bytesText = (bytes) => withUnit(bytes, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']);
const secondsText = (seconds) => withUnit(seconds * 1e9, 1000, ['ns', 'µs', 'ms', 's']);

// What the reader has chosen is kept in the address, after the #. A page draws itself from that
// alone, so Back, a reload and a copied link all show what their menus say.
'use strict';

const address = {
  choices: new URLSearchParams(),
  draw: null,
  unwritten: null,  // a timer

  get(name) {
    return this.choices.get(name);
  },
  // A place in `list`, or null if the address names none.
  index(name, list) {
    const text = this.get(name) ?? '';
    return /^\d+$/.test(text) && Number(text) < list.length ? Number(text) : null;
  },
  // A null removes a choice.
  change(changes) {
    for (const [name, value] of Object.entries(changes)) {
      if (value === null) this.choices.delete(name);
      else this.choices.set(name, value);
    }
  },
  write(method) {
    clearTimeout(this.unwritten);
    this.unwritten = null;
    if (`${this.choices}` !== location.hash.slice(1)) history[method](null, '', `#${this.choices}`);
  },
  // A step that Back undoes.
  choose(changes) {
    if (this.unwritten !== null) this.write('replaceState');
    this.change(changes);
    this.write('pushState');
    keepingFocus(this.draw);
  },
  // For what changes many times a second, which browsers do not let a page write as often.
  // With 'pushState', each run of such changes is a step that Back undoes.
  adjust(changes, method = 'replaceState') {
    const isFirst = this.unwritten === null;
    this.change(changes);
    if (isFirst) this.write(method);
    clearTimeout(this.unwritten);
    // After Back, the address changes before the page hears of it.
    const {hash} = location;
    this.unwritten = setTimeout(() => location.hash === hash && this.write('replaceState'), 150);
  },
  follow(draw) {
    this.draw = draw;
    const read = () => {
      clearTimeout(this.unwritten);
      this.unwritten = null;
      this.choices = new URLSearchParams(location.hash.slice(1));
      keepingFocus(draw);
    };
    addEventListener('hashchange', read);
    addEventListener('pageshow', ({persisted}) => persisted && read());
    read();
  },
};

// Fills a menu with [value, text] pairs and shows `chosen`.
function offer(id, options, chosen, onchoice) {
  const menu = byId(id);
  const values = JSON.stringify(options);
  if (menu.offered !== values) {
    setChildren(menu, options.map(([value, text]) => new Option(text, value)));
  }
  menu.offered = values;
  menu.value = chosen;
  menu.onchange = () => onchoice(menu.value);
}

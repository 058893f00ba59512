"use strict";
// Draws the heat maps and answers the pointer. Users' text is only ever set as text.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const bytes = (packed) => Uint8Array.from(atob(packed), (c) => c.charCodeAt(0)).buffer;
const floats = (packed) => new Float32Array(bytes(packed));
const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(3);
const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
const upTo = (count) => [...Array(count).keys()];
const colour = (name) =>
  getComputedStyle(document.body).getPropertyValue(name).match(/\w\w/g).map((hex) => parseInt(hex, 16));
const ABOVE = colour("--above"), BELOW = colour("--below");

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

// One pixel for each value. The style sheet stretches it.
function paint(values, rows, scale) {
  const canvas = Object.assign(make("canvas", ""), { width: values.length / rows, height: rows });
  const image = new ImageData(canvas.width, rows);
  values.forEach((value, at) => {
    image.data.set(value < 0 ? BELOW : ABOVE, 4 * at);
    image.data[4 * at + 3] = 255 * (Math.abs(value) / (scale || 1)) ** 0.8;
  });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

class HeatMap {
  constructor(cells) {
    this.cells = cells;
    this.names = [...cells.previousElementSibling.children];
    this.values = floats(cells.dataset.values);
    this.rows = this.names.length;
    this.columns = this.values.length / this.rows;
    this.row = this.column = 0;
    this.remark = () => "";
    this.onPoint = () => this.showTip();
    this.onLeave = () => { this.clear(); tip.hidden = true; };

    cells.append(paint(this.values, this.rows, Number(cells.dataset.scale)));
    for (const row of upTo(this.rows).filter((row) => this.leftOut(row))) {
      cells.appendChild(make("div", "hatch")).style.top = `${(100 * row) / this.rows}%`;
    }
    this.cursor = Object.assign(cells.appendChild(make("div", "cursor")), { hidden: true });
    cells.onpointermove = cells.onpointerdown = (event) => {
      const box = cells.getBoundingClientRect();
      const down = (event.clientY - box.top) / box.height;
      const across = (event.clientX - box.left) / box.width;
      this.point(Math.floor(down * this.rows), Math.floor(across * this.columns));
    };
    cells.onkeydown = (event) => {
      const moves = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
      const move = moves[event.key];
      if (!move) return;
      event.preventDefault();
      this.point(this.row + move[0], this.column + move[1]);
    };
    cells.onpointerleave = cells.onblur = () => this.onLeave();
  }

  at(row, column) { return this.values[row * this.columns + column]; }

  leftOut(row) { return this.names[row].classList.contains("out"); }

  // The row that wins a column's max, or -1 if none is above zero.
  winner(column) {
    let best = -1;
    for (const row of upTo(this.rows)) {
      if (!this.leftOut(row) && this.at(row, column) > (this.at(best, column) ?? 0)) best = row;
    }
    return best;
  }

  point(row, column) {
    this.clear();
    this.row = Math.max(0, Math.min(row, this.rows - 1));
    this.column = Math.max(0, Math.min(column, this.columns - 1));
    this.names[this.row].classList.add("pointed");
    this.cursor.hidden = false;
    this.cursor.style.top = `${(100 * this.row) / this.rows}%`;
    this.cursor.style.left = `${(100 * this.column) / this.columns}%`;
    this.cursor.style.width = `${100 / this.columns}%`;
    this.onPoint();
  }

  clear() {
    this.cursor.hidden = true;
    this.names[this.row].classList.remove("pointed");
  }

  showTip() {
    const value = signed(this.at(this.row, this.column));
    tip.textContent = `${this.cells.dataset.column} ${this.column + 1}: ${value}${this.remark()}`;
    tip.hidden = false;
    const box = this.cursor.getBoundingClientRect();
    tip.style.left = `${Math.min(box.left, document.documentElement.clientWidth - tip.offsetWidth)}px`;
    tip.style.top = `${box.top - tip.offsetHeight - 6}px`;
  }

  markWinners() {
    const space = "http://www.w3.org/2000/svg";
    const svg = this.cells.appendChild(document.createElementNS(space, "svg"));
    svg.setAttribute("viewBox", `-.5 -.5 ${this.columns} ${this.rows}`);
    svg.setAttribute("preserveAspectRatio", "none");
    const dots = upTo(this.columns).map((column) => `M${column} ${this.winner(column)}h0`);
    svg.appendChild(document.createElementNS(space, "path")).setAttribute("d", dots.join(""));
  }
}

// Beside a convolution's maps, show the window, the filter and the sum of the cell pointed at.
function showWorkings(article) {
  const width = Number(article.dataset.width), first = Number(article.dataset.first);
  const filters = new Int8Array(bytes(article.dataset.filters));  // (filters, width, dimensions)
  const sums = floats(article.dataset.sums);  // (texts, width, tokens, filters)
  const bias = floats(article.dataset.bias);
  const outputs = mapsIn(article), panel = article.querySelector(".working");
  const column = (texts) => make("div", "names", ...texts.map((text) => make("div", "", text)));
  const block = (step, names, values, totals = []) => [
    make("p", "step", step),
    make("div", "map", column(names), make("div", "cells", paint(values, width, largest(values))),
      column(totals.map(signed))),
  ];
  const line = (name, value) => make("div", "sum", name, make("b", "", signed(value)));

  function show(text) {
    const map = outputs[text], source = vectors[text], size = source.columns;
    const places = upTo(width).map((tap) => first + map.row + tap);
    const words = places.map((at) => source.names[at]?.textContent ?? beyond);
    const window = Float32Array.from(places.flatMap((at) => upTo(size).map((i) => source.at(at, i) ?? 0)));
    const filter = filters.subarray(map.column * width * size, (map.column + 1) * width * size);
    const totals = places.map((at, tap) =>
      source.names[at] ? sums[((text * width + tap) * source.rows + at) * map.columns + map.column] : 0);
    const value = map.at(map.row, map.column), winner = map.winner(map.column);

    let verdict = "ReLU makes this 0.";
    if (map.leftOut(map.row)) verdict = "The max leaves this window out.";
    else if (winner === map.row) verdict = "This window wins the filter's max, so its value is the feature.";
    else if (value > 0) verdict = `ReLU keeps it, but window ${winner + 1} wins the max with ${signed(map.at(winner, map.column))}.`;
    for (const other of outputs) if (other !== map) other.clear();
    panel.replaceChildren(
      make("h4", "", `Text ${text + 1}, window ${map.row + 1}, filter ${map.column + 1}`),
      ...block("The window's rows", words, window),
      ...block("times the filter's, cell by cell,", upTo(width).map((tap) => `tap ${tap + 1}`), filter),
      ...block("give these products, and each row's sum.", words, window.map((x, i) => x * filter[i]), totals),
      line("bias", bias[map.column]),
      line("total", value),
      make("p", "verdict", verdict),
    );
  }

  outputs.forEach((map, text) => Object.assign(map, { onPoint: () => show(text), onLeave: () => {} }));
  const [opening] = outputs;
  const peaks = upTo(opening.columns).map((at) => opening.at(opening.winner(at), at) ?? 0);
  const strongest = peaks.indexOf(Math.max(...peaks));
  opening.point(opening.winner(strongest), strongest);
}

// Name the window that each pooled value came from.
function showSources(article) {
  const [map] = mapsIn(article), inputs = mapsIn(document.getElementById(article.dataset.input));
  map.remark = () => {
    const input = inputs[map.row], window = input.names[input.winner(map.column)];
    return window ? `, from “${window.textContent}”` : "";
  };
}

const tip = document.getElementById("tip");
const beyond = document.getElementById("convolution").dataset.beyond;
const maps = new Map(all(".cells").map((cells) => [cells, new HeatMap(cells)]));
const mapsIn = (root) => all(".cells", root).map((cells) => maps.get(cells));
const vectors = mapsIn(document.getElementById("vectors"));
mapsIn(document.getElementById("relu")).forEach((map) => map.markWinners());
all(".worked").forEach(showWorkings);
all("#pool article").forEach(showSources);
for (const link of all("nav a")) {
  link.onclick = (event) => {  // inside another page's frame, the link itself would load that page
    event.preventDefault();
    document.querySelector(link.hash).scrollIntoView();
  };
}

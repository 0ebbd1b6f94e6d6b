// Plots of the last minute. A line breaks wherever there was no reading.

import { element } from "./entries.js";

const COLOURS = ["#1c7ed6", "#e8590c", "#2f9e44", "#c2255c", "#7048e8", "#495057", "#0c8599", "#a67c00"];
const SECONDS = 60;
const LONGEST_STEP = 3; // s between rows that a line may join
const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [340, 120, 40, 8, 102];

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  made.append(...children);
  return made;
}

/** Round values that cover `values`, zero and `least`. */
function ticksFor(values, least) {
  const low = Math.min(0, ...values);
  const high = Math.max(least, ...values);
  const power = 10 ** Math.floor(Math.log10((high - low) / 4));
  const step = [1, 2, 5, 10].map((n) => n * power).find((size) => (high - low) / size <= 4);
  const first = Math.floor(low / step + 0.01);
  const count = Math.ceil(high / step - 0.01) - first + 1;
  return Array.from({ length: count }, (_, i) => Number(((first + i) * step).toPrecision(3)));
}

export class Chart {
  /**
   * The axis reaches at least `least`, so that noise about zero is not magnified.
   * Of several readings that came between two rows, `worst` picks the one to show.
   */
  constructor(figure, least, worst) {
    this.least = least;
    this.worst = worst;
    this.lines = {};
    this.rows = [];
    this.plot = shape("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}` });
    this.legend = element("figcaption");
    figure.append(this.plot, this.legend);
  }

  /** `lines` has the last readings of each line, as pairs of a time and a value. */
  add(lines) {
    const now = performance.now() / 1000;
    const readings = {};
    for (const [name, last] of Object.entries(lines)) {
      const known = this.lines[name]?.at(-1)[0] ?? Infinity;
      const fresh = last.filter(([time], i) => time > known || i === last.length - 1);
      readings[name] = this.worst(...fresh.map(([, value]) => value));
    }
    this.lines = lines;
    this.rows = [...this.rows.filter((row) => row.time > now - SECONDS), { time: now, readings }];
    if (this.legend.offsetParent) this.draw(now);
  }

  draw(now) {
    const names = [...new Set(this.rows.flatMap((row) => Object.keys(row.readings)))];
    const ticks = ticksFor(this.rows.flatMap((row) => Object.values(row.readings)), this.least);
    const x = (time) => WIDTH - 10 - ((now - time) / SECONDS) * (WIDTH - 10 - LEFT);
    const y = (value) => BOTTOM - ((value - ticks[0]) / (ticks.at(-1) - ticks[0])) * (BOTTOM - TOP);
    const colour = (index) => COLOURS[index % COLOURS.length];

    const line = (name, index) => {
      const moves = this.rows.map(({ time, readings }, i) => {
        if (!(name in readings)) return "";
        const before = this.rows[i - 1];
        const joined = before && name in before.readings && time - before.time < LONGEST_STEP;
        return `${joined ? "L" : "M"}${x(time).toFixed(1)} ${y(readings[name]).toFixed(1)}h0`;
      });
      return shape("path", { d: moves.join(""), stroke: colour(index) });
    };
    this.plot.replaceChildren(
      ...ticks.flatMap((tick) => [
        shape("line", { x1: LEFT, x2: x(now), y1: y(tick), y2: y(tick) }),
        shape("text", { x: LEFT - 5, y: y(tick) + 4, "text-anchor": "end" }, `${tick}`),
      ]),
      ...[60, 40, 20, 0].map((ago) =>
        shape("text", { x: x(now - ago), y: HEIGHT - 3, "text-anchor": "middle" }, `${-ago} s`),
      ),
      ...names.map(line),
    );
    this.legend.replaceChildren(
      ...names.flatMap((name, i) => [element("span", { style: `color: ${colour(i)}` }, name), " "]),
    );
  }
}

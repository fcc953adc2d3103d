// The roofline's geometry: log-log axes, roofs, markers and arrows.
/* global svg */
/* exported Plot, levelSymbol */

/** @typedef {{x: number, y: number}} Position Operations per byte, and GOP/s. */
/** @typedef {Roof & {value: number}} KnownRoof */

const FRAME = { width: 1120, height: 540, left: 84, right: 900, top: 14, bottom: 490 };
const LINE_HEIGHT = 16;

/** For each memory level, a character and an outline of about unit radius. */
const SHAPES = new Map([
  ["hbm", ["●", "M-1 0A1 1 0 0 0 1 0A1 1 0 0 0-1 0"]],
  ["l2", ["■", "M-.9-.9H.9V.9H-.9Z"]],
  ["l1", ["▲", "M0-1.25L1.15.8H-1.15Z"]],
  ["lds", ["◆", "M0-1.25L1.25 0L0 1.25L-1.25 0Z"]],
]);

/** @param {string} level */
function levelSymbol(level) {
  return SHAPES.get(level)?.[0] ?? "✚";
}

/** A logarithmic scale over whole decades, with some room around the values. */
class Scale {
  /**
   * @param {number[]} values
   * @param {number} start In pixels.
   * @param {number} end
   */
  constructor(values, start, end) {
    const exponents = values.map(Math.log10);
    this.low = Math.floor(Math.min(...exponents) - 0.2);
    this.high = Math.ceil(Math.max(...exponents) + 0.2);
    this.start = start;
    this.perDecade = (end - start) / (this.high - this.low);
  }

  /** @param {number} value */
  at(value) {
    return this.start + (Math.log10(value) - this.low) * this.perDecade;
  }

  ticks() {
    const step = Math.ceil((this.high - this.low) / 10);
    const count = Math.floor((this.high - this.low) / step) + 1;
    return Array.from({ length: count }, (_, n) => {
      const exponent = this.low + n * step;
      const plain = (10 ** exponent).toLocaleString("en", { maximumFractionDigits: 4 });
      return { at: this.at(10 ** exponent), label: exponent < -4 || exponent > 7 ? `1e${exponent}` : plain };
    });
  }
}

class Plot {
  /**
   * @param {Position[]} positions At least one.
   * @param {KnownRoof[]} levels
   * @param {KnownRoof[]} types
   * @param {string} unit
   */
  constructor(positions, levels, types, unit) {
    const ridges = types.flatMap((type) => levels.map((level) => type.value / level.value));
    const rates = [...positions.map(({ y }) => y), ...types.flatMap(({ value }) => [value, value / 10])];
    this.x = new Scale([...positions.map(({ x }) => x), ...ridges.flatMap((x) => [x, x / 5])], FRAME.left, FRAME.right);
    this.y = new Scale(rates, FRAME.bottom, FRAME.top);
    this.element = svg("svg", { viewBox: `0 0 ${FRAME.width} ${FRAME.height}`, role: "img", "aria-label": "Roofline" });
    this.drawAxes(unit);
    this.drawLevels(levels, types.length ? Math.max(...types.map(({ value }) => value)) : 10 ** this.y.high);
    this.drawTypes(types, Math.max(0, ...levels.map(({ value }) => value)));
  }

  /** @param {string} unit */
  drawAxes(unit) {
    const { left, right, top, bottom, height } = FRAME;
    for (const { at, label } of this.x.ticks()) {
      this.line("grid", at, top, at, bottom);
      this.text(label, { x: at, y: bottom + 20, "text-anchor": "middle" });
    }
    for (const { at, label } of this.y.ticks()) {
      this.line("grid", left, at, right, at);
      this.text(label, { x: left - 8, y: at + 4, "text-anchor": "end" });
    }
    this.text(`Arithmetic intensity (${unit}/byte)`, { x: (left + right) / 2, y: height - 6, "text-anchor": "middle" });
    const upright = `translate(12 ${(top + bottom) / 2}) rotate(-90)`;
    this.text(`Rate (G${unit}/s)`, { transform: upright, "text-anchor": "middle" });
  }

  /**
   * @param {KnownRoof[]} levels
   * @param {number} ceiling The rate at which the slopes end.
   */
  drawLevels(levels, ceiling) {
    const angle = Math.atan2(this.y.perDecade, this.x.perDecade);
    const sorted = [...levels].sort((a, b) => a.value - b.value);
    sorted.forEach((roof, position) => {
      const from = Math.max(10 ** this.x.low, 10 ** this.y.low / roof.value);
      const to = Math.min(10 ** this.x.high, ceiling / roof.value);
      if (from >= to) return;
      const [x, y] = [this.x.at(from), this.y.at(from * roof.value)];
      this.line(roofClass(roof), x, y, this.x.at(to), this.y.at(to * roof.value));
      // A label goes under its roof if the next one leaves no room above.
      const next = sorted[position + 1]?.value ?? Infinity;
      const room = Math.log10(next / roof.value) * -this.y.perDecade * Math.cos(angle);
      const offset = room < LINE_HEIGHT ? { x: 30, y: 14 } : { x: 16, y: -5 };
      const transform = `translate(${x} ${y}) rotate(${(angle * 180) / Math.PI})`;
      this.text(`${roof.name} ${roof.text}`, { class: "roof-label", transform, ...offset });
    });
  }

  /**
   * @param {KnownRoof[]} types
   * @param {number} bandwidth Of the fastest level, where the flat roofs begin; 0 if there is none.
   */
  drawTypes(types, bandwidth) {
    let labelY = 0;
    for (const roof of [...types].sort((a, b) => b.value - a.value)) {
      const y = this.y.at(roof.value);
      this.line(roofClass(roof), bandwidth ? this.x.at(roof.value / bandwidth) : FRAME.left, y, FRAME.right, y);
      labelY = Math.max(y, labelY + LINE_HEIGHT);
      this.line("grid", FRAME.right, y, FRAME.right + 10, labelY);
      this.text(`${roof.name} ${roof.text}`, { class: "roof-label", x: FRAME.right + 12, y: labelY + 4 });
    }
  }

  /**
   * @param {Position} position
   * @param {string} level
   * @param {number} radius
   * @param {Attributes} attributes
   */
  marker({ x, y }, level, radius, attributes) {
    const d = SHAPES.get(level)?.[1] ?? "M-1-.3H-.3V-1H.3V-.3H1V.3H.3V1H-.3V.3H-1Z";
    const transform = `translate(${this.x.at(x)} ${this.y.at(y)}) scale(${radius})`;
    return this.element.appendChild(svg("path", { d, transform, "vector-effect": "non-scaling-stroke", ...attributes }));
  }

  /**
   * @param {Position} from
   * @param {Position} to
   * @param {number} radius Of the marker that it points at.
   * @param {string} style
   */
  arrow(from, to, radius, style) {
    const [x, y] = [this.x.at(from.x), this.y.at(from.y)];
    const [dx, dy] = [this.x.at(to.x) - x, this.y.at(to.y) - y];
    const length = Math.hypot(dx, dy) - radius;
    if (length < 4) return;
    const transform = `translate(${x} ${y}) rotate(${(Math.atan2(dy, dx) * 180) / Math.PI})`;
    this.element.append(svg("path", { class: "arrow", d: `M0 0H${length}m-7-4l7 4l-7 4`, transform, style }));
  }

  /**
   * @param {string} kind
   * @param {...number} ends
   */
  line(kind, ...ends) {
    const [x1, y1, x2, y2] = ends;
    this.element.append(svg("line", { class: kind, x1, y1, x2, y2 }));
  }

  /**
   * @param {string} text
   * @param {Attributes} attributes
   */
  text(text, attributes) {
    this.element.append(svg("text", attributes, text));
  }
}

/** @param {Roof} roof */
function roofClass(roof) {
  return roof.dataSheet ? "roof data-sheet" : "roof";
}

// The interactive roofline: its switches, points, legend and tooltip.
/* global html, button, Plot, levelSymbol */
/* exported Roofline */

/** @typedef {Position & {run: Run, kernel: Kernel, level: Roof, type: Roof}} Point */
/** @typedef {{run: Run, pairs: Pairs}} Baseline */

const COLOURED_KERNELS = 7;
const PLOTTED_KERNELS = 200;

class Roofline {
  /**
   * @param {HTMLElement} section
   * @param {Run} run
   * @param {(id: number) => void} onSelect
   * @param {Baseline} [baseline] The run that arrows come from.
   */
  constructor(section, run, onSelect, baseline) {
    this.run = run;
    this.onSelect = onSelect;
    this.baseline = baseline;
    this.kernels = run.kernels.filter((kernel) => kernel.op).slice(0, PLOTTED_KERNELS);
    const used = run.roofs.filter(({ key }) => this.kernels.some((kernel) => kernel.rates[key]));
    const levels = used.filter(({ unit }) => unit === "B");
    const isCrowded = baseline || this.kernels.length > COLOURED_KERNELS;
    this.levels = new Set(isCrowded ? levels.slice(0, 1) : levels);
    /** @type {?Roof} Without one, each kernel stands at its main type. */
    this.type = null;
    this.frame = html("div", { class: "plot" });
    this.tooltip = html("div", { class: "tooltip", hidden: "" });
    if (this.kernels.length) {
      const types = used.filter(({ unit }) => unit !== "B");
      section.append(this.levelSwitches(levels), this.typeSwitches(types), this.frame, this.legend(), this.caption());
      this.draw();
    }
    section.append(...this.notPlotted());
  }

  /** @param {Roof[]} levels */
  levelSwitches(levels) {
    const switches = levels.map((level) => {
      const toggle = () => {
        if (!this.levels.delete(level)) this.levels.add(level);
        element.ariaPressed = String(this.levels.has(level));
        this.draw();
      };
      const attributes = { "data-level": level.key, "aria-pressed": this.levels.has(level) };
      const element = button(attributes, toggle, `${levelSymbol(level.key)} ${level.name}`);
      return element;
    });
    return html("div", { class: "controls" }, html("span", { class: "aside" }, "Memory level"), ...switches);
  }

  /** @param {Roof[]} types */
  typeSwitches(types) {
    const switches = [null, ...types].map((type, position) => {
      const choose = () => {
        this.type = type;
        switches.forEach((element, other) => (element.ariaPressed = String(other === position)));
        this.draw();
      };
      const attributes = { "data-type": type?.key ?? "", "aria-pressed": !type };
      return button(attributes, choose, type?.name ?? "Each kernel's main type");
    });
    return html("div", { class: "controls" }, html("span", { class: "aside" }, "Data type"), ...switches);
  }

  /**
   * @param {Run} run
   * @param {Kernel | undefined} kernel
   * @param {Roof} level
   * @returns {?Point}
   */
  point(run, kernel, level) {
    const type = run.roofs.find(({ key }) => key === (this.type?.key ?? kernel?.op));
    const [rate, bandwidth] = [type, level].map((roof) => roof && kernel?.rates[roof.key]?.[0]);
    return kernel && type && rate && bandwidth ? { x: rate / bandwidth, y: rate, run, kernel, level, type } : null;
  }

  /** @param {Point} point */
  earlier({ kernel, level }) {
    if (!this.baseline) return null;
    const { run, pairs } = this.baseline;
    const id = pairs.find(([, after]) => after === kernel.id)?.[0];
    return this.point(run, run.kernels.find((other) => other.id === id), level);
  }

  draw() {
    const levels = [...this.levels];
    const points = this.kernels.flatMap((kernel) => levels.flatMap((level) => this.point(this.run, kernel, level) ?? []));
    if (!points.length) {
      this.frame.replaceChildren(html("p", { class: "aside" }, "No kernel has work of this type at these levels."));
      return;
    }
    const all = [...points, ...points.flatMap((point) => this.earlier(point) ?? [])];
    const types = this.run.roofs.filter(({ key }) => all.some(({ type }) => type.key === key));
    const unit = types.every((type) => type.unit === "FLOP") ? "FLOP" : "OP";
    const plot = new Plot(all, known(levels), known(types), unit);
    // The longest kernels are drawn last, so that no crowd of short ones hides them.
    points.reverse().forEach((point) => {
      const style = this.colour(point.kernel);
      const before = this.earlier(point);
      if (before) this.mark(plot, before, { class: "marker before", style });
      const marker = this.mark(plot, point, { class: "marker", style, "data-level": point.level.key });
      marker.addEventListener("click", () => this.onSelect(point.kernel.id));
      if (before) plot.arrow(before, point, radius(point), style);
    });
    this.tooltip.hidden = true;
    this.frame.replaceChildren(plot.element, this.tooltip);
  }

  /**
   * @param {Plot} plot
   * @param {Point} point
   * @param {Attributes} attributes
   */
  mark(plot, point, attributes) {
    const marker = plot.marker(point, point.level.key, radius(point), attributes);
    marker.addEventListener("pointerenter", (event) => this.explain(point, event));
    marker.addEventListener("pointerleave", () => (this.tooltip.hidden = true));
    return marker;
  }

  /**
   * @param {Point} point
   * @param {PointerEvent} event
   */
  explain({ run, kernel, level, type, x }, event) {
    const rates = [type, level].map(({ key, name }) => `${name}: ${kernel.rates[key]?.[1]}, ${kernel.rates[key]?.[2]} of its roof`);
    const lines = [...rates, `Intensity: ${Number(x.toPrecision(3))} ${type.unit}/byte`];
    this.tooltip.replaceChildren(
      html("strong", {}, this.baseline ? `${kernel.label} in ${run.name}` : kernel.label),
      ...lines.map((line) => html("p", {}, line)),
      html("p", { class: "aside" }, kernel.facts.join(" · ")),
    );
    this.tooltip.hidden = false;
    const frame = this.frame.getBoundingClientRect();
    const left = Math.min(event.clientX - frame.left + 14, frame.width - this.tooltip.offsetWidth);
    this.tooltip.style.left = `${Math.max(left, 0)}px`;
    this.tooltip.style.top = `${event.clientY - frame.top + 14}px`;
  }

  /** @param {Kernel} kernel */
  colour(kernel) {
    const position = this.kernels.indexOf(kernel);
    return position < COLOURED_KERNELS ? `color: var(--kernel-${position})` : "color: var(--faint)";
  }

  legend() {
    const dot = (/** @type {Kernel} */ kernel) => html("span", { style: this.colour(kernel) }, "●");
    const entries = this.kernels
      .slice(0, COLOURED_KERNELS)
      .map((kernel) => button({}, () => this.onSelect(kernel.id), dot(kernel), kernel.label));
    const rest = this.kernels.slice(COLOURED_KERNELS);
    if (rest.length) entries.push(html("div", {}, dot(rest[0]), `${rest.length} more`));
    return html("div", { class: "legend" }, ...entries);
  }

  caption() {
    const plottable = this.run.kernels.filter((kernel) => kernel.op).length;
    const sentences = [
      "A marker grows with the kernel's share of time. Point at one for its figures, or click it for the kernel's details.",
      this.run.roofs.some((roof) => roof.dataSheet) && "Dashed roofs are the data sheet's.",
      this.baseline && `Hollow markers are ${this.baseline.run.name}; the roofs are those of ${this.run.name}.`,
      plottable > this.kernels.length && `Only the ${this.kernels.length} longest kernels are drawn.`,
    ];
    const tags = this.run.tags.flatMap((tag) => [" ", html("span", { class: "tag" }, tag)]);
    return html("p", { class: "aside" }, sentences.filter(Boolean).join(" "), ...tags);
  }

  /** A line for each reason. */
  notPlotted() {
    const reasons = new Set(this.run.kernels.flatMap((kernel) => kernel.notPlotted ?? []));
    return [...reasons].map((reason) => {
      const labels = this.run.kernels.filter((kernel) => kernel.notPlotted === reason).map(({ label }) => label);
      const more = labels.length > 8 ? ` and ${labels.length - 8} more` : "";
      return html("p", { class: "aside" }, `Not plotted (${this.run.texts[reason]}): ${labels.slice(0, 8).join(", ")}${more}`);
    });
  }
}

/** @param {Point} point */
function radius({ kernel }) {
  return 4 + 0.8 * Math.sqrt(kernel.share ?? 0);
}

/** @param {Roof[]} roofs */
function known(roofs) {
  return roofs.flatMap((roof) => (roof.value ? { ...roof, value: roof.value } : []));
}

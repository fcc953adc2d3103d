// Brings each view of the page to life.
/* global readData, findOne, findAll, makeSortable, makeSearchable, Details, Roofline */

/** @param {string} id */
function showView(id) {
  for (const view of findAll(document, "article")) view.hidden = view.id !== id;
  for (const tab of findAll(document, "nav button")) tab.ariaPressed = String(tab.dataset.view === id);
}

/**
 * @param {Run} run
 * @param {number} position
 * @returns {(id: number) => void} Shows the details of a kernel.
 */
function setUpRun(run, position) {
  const view = findOne(document, `#run-${position}`);
  const kernels = new Map(run.kernels.map((kernel) => [kernel.id, kernel]));
  const table = findOne(view, ".kernels");
  const details = new Details(findOne(view, ".details"), run, () => select());

  /** @param {number} [id] */
  function select(id) {
    const kernel = id === undefined ? undefined : kernels.get(id);
    table.querySelector("[aria-current]")?.removeAttribute("aria-current");
    table.querySelector(`[data-kernel="${id}"]`)?.setAttribute("aria-current", "true");
    details.show(kernel);
    showView(view.id);
    details.section.scrollIntoView();
  }

  view.addEventListener("click", ({ target }) => {
    const id = target instanceof Element && target.closest("[data-kernel]")?.getAttribute("data-kernel");
    if (id) select(Number(id));
  });
  makeSearchable(table, (row) => {
    const kernel = kernels.get(Number(row.dataset.kernel));
    return kernel ? [kernel.name, ...kernel.findings.map(({ rule }) => rule)].join(" ") : "";
  });
  new Roofline(findOne(view, ".roofline"), run, select);
  details.show(run.kernels.length === 1 ? run.kernels[0] : undefined);
  return select;
}

const { runs, pairs } = readData();
const selectors = runs.map(setUpRun);
findAll(document, "#changes .roofline").forEach((section, position) => {
  new Roofline(section, runs[position + 1], selectors[position + 1], { run: runs[0], pairs: pairs[position] });
});
for (const section of findAll(document, "#changes .list")) makeSearchable(section, () => "");
for (const section of findAll(document, ".list")) makeSortable(section);
for (const tab of findAll(document, "nav button")) tab.addEventListener("click", () => showView(tab.dataset.view ?? ""));
showView(findOne(document, "article").id);

// Sorting and searching. The page holds everything as HTML, and reads without this.
"use strict";

const ENDS = 6; // rows shown at each end of a long list
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const number = (x) => (x && Math.abs(x) < 5e-5 ? x.toExponential(1) : x.toFixed(4));

for (const people of document.querySelectorAll(".people")) {
  const find = (selector) => people.querySelector(selector);
  const [list, search, choice, status] = [".persons", "input", "select", "output"].map(find);
  const buttons = [...people.querySelectorAll("button")];
  const rows = [...list.children].map((node) => ({
    node,
    cells: node.querySelector("summary").children,
    values: node.dataset.values.trim().split(" ").map(Number),
    text: plain(
      [...node.querySelectorAll("bdi")].map((one) => `${one.textContent} ${one.title}`).join("\n"),
    ),
  }));
  const more = Object.assign(document.createElement("button"), { className: "more" });
  const sign = Number(people.dataset.sign);
  let [column, order, system, whole] = [buttons.length - 1, sign, 1, false];

  const value = ({ values }) =>
    [null, values[0], values[system], values[system] - values[0]][column];
  const rising = (a, b) =>
    column ? value(a) - value(b) : byName(a.cells[0].textContent, b.cells[0].textContent);

  function show() {
    const words = plain(search.value).split(/\s+/).filter(Boolean);
    const found = rows.filter((row) => words.every((word) => row.text.includes(word)));
    found.sort((a, b) => order * rising(a, b));
    const between = whole || words.length || found.length < 3 * ENDS ? [] : found.slice(ENDS, -ENDS);
    for (const row of rows) {
      row.node.hidden = !found.includes(row);
      row.node.classList.toggle("between", between.includes(row));
    }
    more.remove();
    list.append(...found.map((row) => row.node));
    more.textContent = `Show the ${between.length} between these`;
    between[0]?.node.before(more);
    status.value = words.length ? `${found.length} of the ${rows.length} on this page` : "";
    buttons.forEach((button, at) => {
      button.dataset.order = at !== column ? "" : order > 0 ? "rising" : "falling";
    });
  }

  function choose() {
    system = Number(choice.value);
    buttons[2].textContent = choice.selectedOptions[0].textContent;
    for (const { cells, values } of rows) {
      const change = values[system] - values[0];
      cells[2].textContent = number(values[system]);
      cells[3].textContent = (change >= 0 ? "+" : "") + number(change);
      cells[3].className = !change ? "" : change * sign > 0 ? "better" : "worse";
    }
    show();
  }

  buttons.forEach((button, at) => {
    button.disabled = false;
    button.addEventListener("click", () => {
      [column, order] = [at, at === column ? -order : 1];
      show();
    });
  });
  more.addEventListener("click", () => {
    whole = true;
    show();
  });
  search.addEventListener("input", show);
  choice?.addEventListener("change", choose);
  find(".tools").hidden = false;
  show();
}

// For browsers whose styles cannot open a fold on paper.
let opened = [];
addEventListener("beforeprint", () => {
  opened = [...document.querySelectorAll(".fold:not([open])")];
  for (const fold of opened) fold.open = true;
});
addEventListener("afterprint", () => {
  for (const fold of opened) fold.open = false;
});

// The heat map's chosen cell. One cell at a time is in the order of the Tab key.

const heat = byId("heat");
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const actions = new Map(
  [...document.querySelectorAll(".swatch")].map(({ dataset }) => [dataset.letter, dataset.action]),
);
let chosen = heat.querySelector("td");
chosen.tabIndex = 0;

function describe(cell) {
  const { down, across } = heat.dataset;
  const [letter, value] = cell.textContent.split(" ");
  const row = down && `${down} ${cell.parentNode.cells[0].textContent}, `;
  const column = `${across} ${heat.rows[0].cells[cell.cellIndex].textContent}`;
  const exact = cell.dataset.exact ?? value;
  const [above, below] = exact.split("/");
  const about = below ? ` (about ${Number((above / below).toPrecision(4))})` : "";
  const best = `the best first action is ${actions.get(letter)}`;
  return `At ${row}${column}: the optimum is exactly ${exact}${about}, and ${best}.`;
}

function choose(cell) {
  if (cell?.tagName !== "TD") return;
  chosen.removeAttribute("tabindex");
  chosen = cell;
  cell.tabIndex = 0;
  cell.focus();
  cell.scrollIntoView({ block: "nearest", inline: "nearest" });
}

heat.addEventListener("focusin", ({ target }) => (byId("cell").textContent = describe(target)));
heat.addEventListener("click", ({ target }) => choose(target));
heat.addEventListener("mouseover", ({ target }) => {
  if (target.tagName === "TD") target.title = describe(target);
});
heat.addEventListener("keydown", (event) => {
  if (!(event.key in ARROWS) || event.altKey || event.metaKey) return;
  const [rows, columns] = ARROWS[event.key];
  event.preventDefault();
  choose(heat.rows[chosen.parentNode.rowIndex + rows]?.cells[chosen.cellIndex + columns]);
});

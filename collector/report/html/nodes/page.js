"use strict";
const search = document.getElementById("search");
const chosen = document.getElementById("chosen");
const filters = [...document.querySelectorAll("button[data-state]")];

// A search leaves out the next step, whose host list names other nodes.
const rows = [...document.querySelectorAll("#nodes tbody tr")].map((row) => {
  const text = [...row.cells].map((cell) => cell.textContent).join(" ");
  return { row, text: text.replace(row.querySelector("code")?.textContent ?? "", "").toLowerCase() };
});

/** @param {Element} cell @returns {Element} */
const rowOf = (cell) => document.getElementById(cell.getAttribute("href").slice(1));

/** @param {Element} button @returns {boolean} */
const isPressed = (button) => button.getAttribute("aria-pressed") === "true";

// filter shows the nodes that have every word of the search, and one of the states that are chosen.
function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  const states = filters.filter(isPressed).map((button) => button.dataset.state);
  let shown = 0;
  for (const { row, text } of rows) {
    const hasState = !states.length || states.includes(row.dataset.state);
    row.hidden = !hasState || !words.every((word) => text.includes(word));
    shown += !row.hidden;
  }
  for (const group of document.querySelectorAll(".group")) {
    const cells = [...group.querySelectorAll("a")];
    cells.forEach((cell) => cell.classList.toggle("dimmed", rowOf(cell).hidden));
    group.hidden = cells.every((cell) => rowOf(cell).hidden);
  }
  document.getElementById("shown").textContent = `${shown} of ${rows.length} nodes`;
}

search.addEventListener("input", filter);

document.addEventListener("click", (event) => {
  const cell = event.target.closest(".group a");
  const button = event.target.closest("button");
  if (cell) {
    const copy = rowOf(cell).cloneNode(true);
    copy.removeAttribute("id");
    copy.hidden = false;
    chosen.tBodies[0].replaceChildren(copy);
    event.preventDefault();
  } else if (button?.dataset.state) {
    button.setAttribute("aria-pressed", String(!isPressed(button)));
    filter();
  } else if (button) {
    document.querySelectorAll(".map").forEach((map) => (map.hidden = !map.hidden));
  }
  chosen.hidden = !cell && !chosen.contains(event.target);
});

filter();

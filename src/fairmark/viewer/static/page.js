// What all pages share: forms that apply at once, keys, and the link between the table and the plot.

for (const form of document.querySelectorAll("form[data-live]")) {
  form.addEventListener("change", ({ target }) => {
    if (!target.matches("select, [type=checkbox]")) return;
    sessionStorage.setItem("focus", target.id); // so that the keyboard keeps its place on the next page
    form.requestSubmit();
  });
  form.addEventListener("formdata", ({ formData }) => {
    for (const [key, value] of [...formData]) if (value === "") formData.delete(key);
  });
  addEventListener("pageshow", ({ persisted }) => persisted && form.reset()); // Back shows the page before the choice
}
document.getElementById(sessionStorage.getItem("focus"))?.focus();
sessionStorage.removeItem("focus");

// A note that is not saved yet waits in this tab, whichever way its page is left.
const note = document.getElementById("note");
if (note) {
  const key = location.pathname + note.dataset.draft;
  const showState = () => (document.getElementById("unsaved").hidden = note.value === note.dataset.saved);
  note.value = sessionStorage.getItem(key) ?? note.value;
  note.addEventListener("input", () => (sessionStorage.setItem(key, note.value), showState()));
  note.form.addEventListener("submit", () => sessionStorage.removeItem(key));
  showState();
}

// A click anywhere in a row follows the row's link, unless it ends a selection of text.
document.addEventListener("click", ({ target, ctrlKey, metaKey }) => {
  const link = target.closest("[data-rows] tbody tr")?.querySelector("a");
  if (!link || target.closest("a, button, input, select, label")) return;
  if (ctrlKey || metaKey) open(link.href, "_blank", "noopener");
  else if (getSelection().isCollapsed) link.click();
});

let lastRow = null;

function moveThroughRows(step) {
  const rows = [...document.querySelectorAll("[data-rows] :is(tbody a, li a, button)")];
  const current = rows.includes(document.activeElement) ? document.activeElement : lastRow;
  const place = rows.indexOf(current ?? document.querySelector("[data-rows] [aria-current]"));
  const row = rows[Math.max(0, Math.min(rows.length - 1, place + step))];
  if (!row) return;
  row.focus();
  if (row.matches("button")) row.click();
  else lastRow = row;
}

function press(control) {
  if (control.matches("select")) {
    control.selectedIndex = (control.selectedIndex + 1) % control.length;
    control.dispatchEvent(new Event("change", { bubbles: true }));
  } else if (control.matches("input")) control.focus();
  else control.click();
}

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("select, input:not([type=checkbox])");
  if (isTyping && event.key === "Escape") event.target.blur();
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key.split(" ").includes(event.key));
  if (control) press(control);
  else if (event.key === "j" || event.key === "k") moveThroughRows(event.key === "j" ? 1 : -1);
  else return;
  event.preventDefault();
});

for (const kind of ["pointerover", "focusin"]) {
  document.addEventListener(kind, ({ target }) => {
    const place = target.closest("[data-case]")?.dataset.case;
    for (const element of document.querySelectorAll(".linked")) element.classList.remove("linked");
    for (const element of place ? document.querySelectorAll(`[data-case="${place}"]`) : []) element.classList.add("linked");
  });
}

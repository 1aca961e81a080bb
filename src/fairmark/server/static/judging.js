// Judging by the keyboard. Without this, the buttons still give the grades, and the slices are those that a case opens at.
"use strict";

const find = (id) => document.getElementById(id);
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

let saving = Promise.resolve(); // all grades so far, in their order
let unsaved = 0;
let following; // the page of the next case, once its pictures are loaded
let isShown = true; // false from a grade until the next case shows, so that no key grades what was not seen

function draw(figure) {
  const [picture, slider] = [figure.querySelector("img"), figure.querySelector("input")];
  const address = new URL(picture.getAttribute("src"), location.href);
  const wanted = { slice: slider.value, window: find("window").value, marks: find("marks").checked ? "yes" : "no" };
  for (const [name, value] of Object.entries(wanted)) address.searchParams.set(name, value);
  if (picture.src !== address.href) picture.src = address.href;
  return picture;
}

const drawAll = (root) => [...root.querySelectorAll(".planes figure")].map(draw);

function tell(text) {
  [find("trouble").textContent, find("trouble").hidden] = [text, !text];
}

// Until the site answers. A refusal, or the page for logging in, is an answer that ends the judging.
async function patiently(address, options, status, trouble) {
  for (;;) {
    const answer = await fetch(address, { ...options, redirect: "manual" }).catch(() => null);
    if (answer?.status === status) return tell(""), answer;
    if (answer && answer.status < 500) {
      isShown = false;
      tell(`${trouble} You may have been logged out, or given other topics. Load this page again.`);
      return new Promise(() => {});
    }
    tell(`${trouble} The site does not answer; this page keeps trying.`);
    await pause(2000);
  }
}

// Only once every grade is in, as the site would otherwise name a case that is done.
async function load(address) {
  await saving;
  const answer = await patiently(address, {}, 200, "The next case is not loaded.");
  const page = document.importNode(new DOMParser().parseFromString(await answer.text(), "text/html").body, true);
  await Promise.allSettled(drawAll(page).map((picture) => picture.decode()));
  return page;
}

function show(page) {
  const [query, next] = [find("query"), page.querySelector("#query")];
  if (next?.dataset.topic === query.dataset.topic) next.replaceWith(query); // at the slices that the judge has chosen
  find("item").replaceWith(page.querySelector("#item"));
  find("progress").replaceChildren(...page.querySelector("#progress").childNodes);
  find("undo").querySelector("button").disabled = false;
  history.replaceState(null, "", new URL(find("item").dataset.next, location.href).pathname);
  if (!(isShown = Boolean(next))) return find("view").remove();
  drawAll(document);
  following = load(find("item").dataset.next);
}

async function grade(event) {
  event.preventDefault();
  if (!isShown) return;
  isShown = false;
  const body = new URLSearchParams(new FormData(event.target, event.submitter));
  const [address, options] = [event.target.action, { method: "POST", body, keepalive: true, headers: { Accept: "application/json" } }];
  unsaved += 1;
  saving = saving.then(() => patiently(address, options, 204, "Your last grade is not saved.")).then(() => (unsaved -= 1));
  show(await following);
}

async function undo(event) {
  event.preventDefault();
  isShown = false;
  await saving;
  event.target.submit();
}

function onKey(event) {
  if (event.target.matches("textarea")) return event.key === "Escape" && event.target.blur();
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const actions = {
    u: () => find("undo")?.querySelector("button").click(),
    n: () => document.querySelector("textarea")?.focus(),
    m: () => find("marks")?.click(),
    w: () => {
      const choice = find("window");
      if (choice) choice.selectedIndex = (choice.selectedIndex + 1) % choice.length;
      drawAll(document);
    },
  };
  const action = /^\d$/.test(event.key) ? () => document.querySelector(`#grade [value="${event.key}"]`)?.click() : actions[event.key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  action();
}

function onWheel(event) {
  const figure = event.target.closest(".planes figure");
  if (!figure || event.ctrlKey || !event.deltaY) return;
  event.preventDefault();
  figure.querySelector("input").valueAsNumber -= Math.sign(event.deltaY);
  draw(figure);
}

document.addEventListener("keydown", onKey);
document.addEventListener("wheel", onWheel, { passive: false });
document.addEventListener("input", () => drawAll(document));
if (find("item") && find("grade")) {
  following = load(find("item").dataset.next);
  document.addEventListener("submit", (event) => ({ grade, undo })[event.target.id]?.(event));
  window.addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
}

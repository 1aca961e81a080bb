// Editing a challenge: uploads that go on after a broken connection, and a preview of Markdown.
"use strict";

const settings = document.querySelector("[data-uploads]");
let uploads = 0;
let isUnsaved = settings?.hasAttribute("data-unsaved");

const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

// A login in another tab changes the token against forgery, and its cookie always has the current one.
const token = () => document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? settings.elements.csrfmiddlewaretoken.value;

// Null where it is worth trying again.
async function post(address, body) {
  const headers = { Accept: "application/json", "X-CSRFToken": token() };
  const answer = await fetch(address, { method: "POST", body, headers, signal: AbortSignal.timeout(600_000) }).catch(() => null);
  if (answer?.redirected) throw new Error("You were logged out. Log in using another tab, and choose the file again to resume.");
  if (!answer || [408, 502, 503, 504].includes(answer.status)) return null;
  const content = await answer.json().catch(() => null);
  if (!answer.ok) throw new Error(content?.detail ?? `The server answered ${answer.status}.`);
  return content;
}

// The files go end to end, in pieces. After any failure the server says how much it has.
async function upload(files, bar, status) {
  const whole = new Blob(files);
  const listing = files.map((file) => [file.webkitRelativePath || file.name, file.size, file.lastModified]);
  const begin = new URLSearchParams({ files: JSON.stringify(listing), choice: Math.random() });
  if (begin.toString().length > 2_400_000) throw new Error(`This folder has too many files (${files.length}). Upload it as a zip.`);
  for (let state = null, wait = 1; ; ) {
    if (state) {
      bar.value = state.received / whole.size;
      const isLast = state.received + state.piece >= whole.size;
      status.textContent = isLast ? "Storing" : `${spellSize(state.received)} of ${spellSize(whole.size)}`;
      const piece = await whole.slice(state.received, state.received + state.piece).arrayBuffer().catch(() => null);
      if (!piece) throw new Error("A file has changed, or can no longer be read. Choose it again.");
      const body = new Blob([piece], { type: "application/octet-stream" });
      state = await post(`${settings.dataset.uploads}${state.code}/${state.received}`, body);
      if (state) wait = 1;
    } else {
      state = await post(settings.dataset.uploads, begin);
    }
    if (state?.reference) return state;
    if (!state) {
      status.textContent = "Waiting for the server. The upload will resume automatically.";
      await pause(wait);
      wait = Math.min(30, 2 * wait);
    }
  }
}

async function onChosen(input) {
  const row = input.closest("[data-file]");
  const [select, bar, status] = ["select", "progress", "[role=status]"].map((own) => row.querySelector(own));
  const isHidden = (file) => file.webkitRelativePath.split("/").slice(1).some((part) => /^(\.|~\$|__MACOSX$)/.test(part));
  const files = [...input.files].filter((file) => !isHidden(file)).sort((a, b) => (a.webkitRelativePath < b.webkitRelativePath ? -1 : 1));
  const setBusy = (isBusy) => {
    uploads += isBusy ? 1 : -1;
    bar.hidden = !isBusy;
    for (const button of row.querySelectorAll("button")) button.disabled = isBusy;
  };
  if (!input.files.length) return;
  setBusy(true);
  [status.className, status.textContent, bar.value] = ["", "Uploading", 0];
  try {
    const { reference, label } = await upload(files, bar, status);
    for (const list of settings.querySelectorAll("[data-file] select")) {
      if (![...list.options].some((option) => option.value === reference)) list.add(new Option(label, reference));
    }
    const typed = row.parentElement.querySelector(":scope > input");
    if (typed) typed.value = "";
    [select.value, status.textContent, isUnsaved] = [reference, "Uploaded", true];
  } catch (error) {
    [status.className, status.textContent] = ["wrong", error.message];
  }
  input.value = "";
  setBusy(false);
  if (!uploads) settings.querySelector("[data-waiting]").textContent = "";
}

function preview(area) {
  const shown = area.parentElement.querySelector(".preview");
  let timer;
  area.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(async () => {
      const text = area.value;
      const options = { method: "POST", body: new URLSearchParams({ text }), headers: { "X-CSRFToken": token() } };
      const answer = await fetch(settings.dataset.preview, options).catch(() => null);
      const page = answer?.ok && !answer.redirected ? await answer.text() : null;
      if (page !== null && area.value === text) shown.replaceChildren(...parse(page).body.childNodes);
    }, 300);
  });
}

// What was typed would be lost on the way to the login page, or with a server that does not answer.
let isSure = false;
async function save(event) {
  if (isSure) return;
  event.preventDefault();
  const waiting = settings.querySelector("[data-waiting]");
  // A date without its time would be sent as no date at all.
  const unfinished = [...settings.elements].find((field) => field.validity?.badInput);
  if (unfinished) return (waiting.textContent = "A date is not complete."), unfinished.reportValidity();
  if (uploads) return (waiting.textContent = "Wait for the upload to finish.");
  const answer = await fetch(location.pathname, { method: "HEAD" }).catch(() => null);
  if (answer?.redirected) return (waiting.textContent = "You were logged out. Log in using another tab, and save again.");
  if (!answer?.ok) return (waiting.textContent = "The site did not answer, or refused the request. Try again.");
  settings.elements.csrfmiddlewaretoken.value = token();
  [isSure, isUnsaved] = [true, false];
  settings.requestSubmit(event.submitter);
  isSure = false;
}

if (settings) {
  for (const input of settings.querySelectorAll("[data-file] input")) {
    input.previousElementSibling.addEventListener("click", () => input.click());
    input.addEventListener("change", () => onChosen(input));
  }
  settings.querySelectorAll(".for-markdown textarea").forEach(preview);
  settings.addEventListener("input", () => (isUnsaved = true));
  settings.addEventListener("submit", save);
  window.addEventListener("beforeunload", (event) => (isUnsaved || uploads) && event.preventDefault());
}

const zone = document.querySelector("[data-own-zone]");
if (zone) {
  // A browser may know a zone by an older name, such as Asia/Calcutta.
  const nameOf = (timeZone) => {
    try {
      return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
    } catch {
      return null;
    }
  };
  const own = nameOf(undefined);
  const names = [...zone.options].map((option) => option.value);
  zone.value = names.includes(own) ? own : (names.find((name) => nameOf(name) === own) ?? "UTC");
}

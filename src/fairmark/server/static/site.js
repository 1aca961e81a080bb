// Two comforts. Every page works without them.
"use strict";

const parse = (text) => new DOMParser().parseFromString(text, "text/html");

// A waiting submission's page follows its place in the queue, and loads anew once its state changes.
async function follow(state) {
  for (let pause = 1000; ; pause = Math.min(10000, pause * 1.2)) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    const text = await fetch(location.href).then((answer) => answer.text(), () => "");
    const fresh = parse(text).getElementById("state");
    if (fresh && fresh.dataset.state !== state.dataset.state) return location.reload();
    if (fresh && fresh.textContent !== state.textContent) state.textContent = fresh.textContent;
  }
}

// An upload shows its progress, and one that is too large is not begun. After a refusal the form stays as it was.
function send(event) {
  event.preventDefault();
  const form = event.target;
  const [input, button, bar, status] = ["[type=file]", "button", "progress", "span[role=status]"].map((own) => form.querySelector(own));
  const stop = (text) => {
    [button.disabled, bar.hidden, status.className, status.textContent] = [false, true, "wrong", text];
    button.focus();
  };
  if (input.files[0].size > Number(input.dataset.limit)) return stop("This file is past the limit.");
  const request = new XMLHttpRequest();
  request.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
  request.onerror = () => stop("The connection broke. See under your results whether it arrived, before you send it again.");
  request.onload = () => {
    if (request.status < 400) return location.assign(request.responseURL);
    const told = [...parse(request.responseText).querySelectorAll("[role=alert]")];
    const named = (own) => [own.closest(".field")?.querySelector("label").firstChild.textContent, own.textContent].filter(Boolean).join(": ");
    stop(told.map(named).join(" ") || `The server answered ${request.status}.`);
  };
  request.open("POST", location.href);
  request.send(new FormData(form));
  [button.disabled, bar.hidden, status.className, status.textContent] = [true, false, "", "Uploading"];
}

document.querySelectorAll("[data-pending]").forEach(follow);
document.querySelector("[data-upload]")?.addEventListener("submit", send);

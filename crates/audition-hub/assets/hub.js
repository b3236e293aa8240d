/// <reference lib="dom" />
/* global document, window, DOMParser */
// Keeps a live page current, uploads a file, and asks before deleting. Only our own escaped mark-up enters the page.
"use strict";

/** @param {HTMLElement} live */
async function refresh(live) {
  try {
    const answer = document.hidden ? null : await fetch(window.location.href);
    if (answer?.status === 404) return window.location.reload();
    if (answer?.ok) {
      const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").getElementById("live");
      if (!fresh) return window.location.reload();
      if (fresh.innerHTML !== live.innerHTML) live.replaceChildren(...Array.from(fresh.childNodes));
    }
  } catch {
    // The hub is being restarted. The scan will go on.
  }
  refreshLater(live);
}

/** @param {HTMLElement} live */
function refreshLater(live) {
  window.setTimeout(() => refresh(live), Number(live.dataset.every ?? 2000));
}

/** @param {File} file */
async function upload(file) {
  const name = file.name.replace(/[^\w.+-]/g, "_").replace(/^\./, "_");
  const answer = await fetch(`/api/v1/uploads?name=${encodeURIComponent(name)}`, { method: "POST", body: file });
  const scan = await answer.json();
  if (!answer.ok) throw new Error(scan.error);
  window.location.assign(`/scans/${scan.id}`);
}

const live = document.getElementById("live");
if (live) refreshLater(live);

const chooser = document.getElementById("upload");
chooser?.removeAttribute("hidden");
chooser?.addEventListener("change", (event) => {
  const file = /** @type {HTMLInputElement} */ (event.target).files?.[0];
  if (!file) return;
  upload(file).catch((error) => document.getElementById("refusal")?.replaceChildren(`The upload failed: ${error.message}.`));
});

document.querySelector("form[data-confirm]")?.addEventListener("submit", (event) => {
  if (!window.confirm(/** @type {HTMLElement} */ (event.target).dataset.confirm)) event.preventDefault();
});

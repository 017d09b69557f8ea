// @ts-check
// Keeps the part of a page that has the id "live" current. Every page also works without this.

const IDLE_MS = 4000;
const BUSY_MS = 700;

/** The markup as the server last sent it, since opening a <details> changes the page's own. */
let shown = document.getElementById("live")?.outerHTML;

/**
 * Swaps the content, and keeps the focus and what is folded.
 * @param {HTMLElement} live
 * @param {HTMLElement} fresh
 */
function swap(live, fresh) {
  const focused = document.activeElement?.id;
  const folds = new Map([...live.querySelectorAll("details")].map((fold) => [fold.id, fold.open]));
  shown = fresh.outerHTML;
  for (const fold of fresh.querySelectorAll("details")) {
    fold.open = folds.get(fold.id) ?? fold.open;
  }
  live.replaceWith(fresh);
  if (focused) {
    document.getElementById(focused)?.focus({ preventScroll: true });
  }
}

/**
 * Whether someone is typing there, or has selected text to copy.
 * @param {HTMLElement} live
 * @returns {boolean}
 */
function inUse(live) {
  const typing = document.activeElement instanceof HTMLInputElement && live.contains(document.activeElement);
  return typing || document.getSelection()?.type === "Range";
}

/** @param {HTMLElement} live */
async function update(live) {
  const response = await fetch(location.href);
  if (response.redirected || response.status === 404) {
    location.reload();
    return;
  }
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live");
  if (!fresh) {
    throw new Error(`the server answered ${response.status}`);
  }
  if (fresh.outerHTML !== shown && !inUse(live)) {
    swap(live, fresh);
  }
}

async function watch() {
  for (let live = document.getElementById("live"); live; live = document.getElementById("live")) {
    const pause = "busy" in live.dataset ? BUSY_MS : IDLE_MS;
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (!document.hidden) {
      const answered = await update(live).then(
        () => true,
        () => false,
      );
      document.getElementById("offline")?.toggleAttribute("hidden", answered);
    }
  }
}

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !(event.target instanceof HTMLInputElement) && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    document.getElementById("search")?.focus();
  }
});

watch();

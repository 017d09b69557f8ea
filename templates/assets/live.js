// @ts-check
// Keeps the part of a page that has the id "live" current, and leaves a page whose session has ended.
// Every page also works without this.

const IDLE_MS = 4000;
const BUSY_MS = 700;
/** After this long without an answer, the server counts as hanging. */
const PATIENCE_MS = 8000;

/** The markup as the server last sent it, since opening a <details> changes the page's own. */
let shown = document.getElementById("live")?.outerHTML;

/**
 * @param {string} id
 * @param {boolean} isShown
 */
function showBanner(id, isShown) {
  document.getElementById(id)?.toggleAttribute("hidden", !isShown);
}

/**
 * Swaps the content, and keeps the focus, what is typed and what is folded.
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
  // A field keeps its text and its caret when it moves.
  for (const field of live.querySelectorAll("input[id]")) {
    fresh.querySelector(`#${field.id}`)?.replaceWith(field);
  }
  live.replaceWith(fresh);
  if (focused) {
    document.getElementById(focused)?.focus({ preventScroll: true });
  }
}

/**
 * Whether someone has selected text there, which a swap would take from them.
 * @param {HTMLElement} live
 * @returns {boolean}
 */
function holdsSelection(live) {
  const selection = document.getSelection();
  const isTyping = document.activeElement instanceof HTMLInputElement;
  return !isTyping && selection?.type === "Range" && selection.containsNode(live, true);
}

/** @param {HTMLElement | null} live */
async function update(live) {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const response = await fetch(live ? location.href : "/session", { signal });
  if (response.redirected || response.status === 404) {
    location.reload();
    return;
  }
  if (!response.ok) {
    throw new Error(`the server answered ${response.status}`);
  }
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live");
  if (live && fresh) {
    const hasNews = fresh.outerHTML !== shown;
    const isPaused = hasNews && holdsSelection(live);
    showBanner("paused", isPaused);
    if (hasNews && !isPaused) {
      swap(live, fresh);
    }
  }
}

/**
 * Waits, but only until the tab is shown or hidden.
 * @param {number} milliseconds
 * @returns {Promise<unknown>}
 */
function pause(milliseconds) {
  return new Promise((resolve) => {
    document.onvisibilitychange = resolve;
    setTimeout(resolve, milliseconds);
  });
}

async function watch() {
  for (;;) {
    const live = document.getElementById("live");
    await pause(live && "busy" in live.dataset ? BUSY_MS : IDLE_MS);
    if (!document.hidden) {
      const hasFailed = await update(live).then(
        () => false,
        () => true,
      );
      showBanner("offline", hasFailed);
    }
  }
}

// A hidden tab does not ask the server, so the tab that signs out tells it.
const signOuts = new BroadcastChannel("sign-out");
signOuts.onmessage = () => location.replace("/sign-in");
document.querySelector(".leave")?.addEventListener("submit", () => signOuts.postMessage(null));

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !(event.target instanceof HTMLInputElement) && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    document.getElementById("search")?.focus();
  }
});

watch();

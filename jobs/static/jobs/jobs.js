// Keeps #jobs-live fresh by fetching the page again, and says so when that fails.
"use strict";
(() => {
  const live = document.getElementById("jobs-live");
  const note = document.querySelector(".jobs-stale-note");
  if (!live) return;

  const PATIENCE = 10_000;
  const KEEPS_SCROLL = ".jobs-scroll, .jobs-code";
  const FOCUSABLE = "a, button, summary";
  const all = (selector, root = live) => [...root.querySelectorAll(selector)];
  const period = () => 1000 * Number(live.dataset.refresh);
  let freshAt = Date.now();
  let isPressing = false;
  let isFetching = false;
  let timer;

  // A swap would throw away what the person is in the middle of.
  function isInUse() {
    const selection = getSelection();
    return (
      isPressing ||
      (!selection.isCollapsed && live.contains(selection.anchorNode)) ||
      all("input, textarea, select").some(isBeingFilled)
    );
  }

  function isBeingFilled(field) {
    if (field.type === "checkbox") return field.checked !== field.defaultChecked;
    const served = field.options
      ? (field.querySelector("[selected]") ?? field.options[0])?.value
      : field.defaultValue;
    return field === document.activeElement || field.value !== served;
  }

  function swap(next) {
    const name = (details, index) => details.id || index;
    const open = new Map(all("details").map((one, index) => [name(one, index), one.open]));
    const scrolled = all(KEEPS_SCROLL).map((one) => [one.scrollLeft, one.scrollTop]);
    const focused = all(FOCUSABLE).indexOf(document.activeElement);
    const focusedHtml = document.activeElement.outerHTML;
    live.dataset.refresh = next.dataset.refresh;
    live.replaceChildren(...next.childNodes);
    all("details").forEach((one, index) => (one.open = open.get(name(one, index)) ?? one.open));
    all(KEEPS_SCROLL).forEach((one, index) => one.scrollTo(...(scrolled[index] ?? [0, 0])));
    const twin = all(FOCUSABLE)[focused];
    if (twin?.outerHTML === focusedHtml) twin.focus({ preventScroll: true });
  }

  function markStale(why) {
    const seconds = Math.round((Date.now() - freshAt) / 1000);
    const age = seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
    live.classList.toggle("jobs-stale", Boolean(why));
    note.hidden = !why;
    note.textContent = why ? `This page is stale: ${why}. What you see is ${age} old.` : "";
  }

  // Returns why the page could not be refreshed, if so.
  async function fetchAndSwap() {
    let response, html;
    try {
      response = await fetch(location.href, {
        redirect: "manual",
        signal: AbortSignal.timeout(PATIENCE),
      });
      html = await response.text();
    } catch {
      return "the server does not answer";
    }
    if (response.type === "opaqueredirect") return "you may have been logged out, so reload it";
    const page = new DOMParser().parseFromString(html, "text/html");
    const next = page.getElementById("jobs-live");
    if (!next) return `the server answered ${response.status}`;
    if (!isInUse()) {
      document.title = page.title;
      swap(next);
      freshAt = Date.now();
    }
    return "";
  }

  async function refresh() {
    if (isFetching || !period()) return;
    clearTimeout(timer);
    if (isInUse()) {
      const age = live.querySelector(".jobs-age");
      if (age) age.dataset.resting = "";
    } else if (!document.hidden) {
      isFetching = true;
      markStale(await fetchAndSwap());
      isFetching = false;
    }
    timer = setTimeout(refresh, period());
  }

  live.addEventListener("pointerdown", (event) => (isPressing = event.button === 0));
  for (const end of ["pointerup", "pointercancel"]) {
    addEventListener(end, () => (isPressing = false));
  }
  live.addEventListener("change", ({ target }) => {
    if (!target.matches("[data-select-all]")) return;
    for (const box of all("input[type=checkbox]", target.closest("table"))) {
      box.checked = target.checked;
    }
  });
  document.addEventListener("visibilitychange", refresh);
  timer = setTimeout(refresh, period());
})();

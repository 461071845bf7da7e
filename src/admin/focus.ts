/**
 * When the focused element leaves the page, as a job's row does after Retry, browsers start the keyboard and the
 * screen reader again from the top. This gives the focus to whatever has taken that element's place.
 */
export function keepFocusInPlace(): void {
  /** The focused element and then its ancestors, each with its place among its siblings. */
  let trail: { element: Element; index: number }[] = [];

  addEventListener("focusin", ({ target }) => {
    trail = [];
    for (let element = target as Element; element.parentElement; element = element.parentElement)
      trail.push({ element, index: [...element.parentElement.children].indexOf(element) });
  });
  // A click on plain text gives up the focus on purpose.
  addEventListener("pointerdown", ({ target }) => {
    if (!trail[0]?.element.contains(target as Node)) trail = [];
  });

  new MutationObserver(() => {
    const kept = trail.findIndex(({ element }) => element.isConnected);
    const [gone, parent] = [trail[kept - 1], trail[kept]?.element];
    if (!gone || !parent || document.activeElement !== document.body) return;

    const place = (parent.children[gone.index] ?? parent.lastElementChild ?? parent) as HTMLElement;
    // A placeholder that will go in its turn does as well: the focus then moves on to what replaces it.
    const heir = place.matches(CONTROLS) ? place : (place.querySelector<HTMLElement>(CONTROLS) ?? place);
    if (!heir.matches(CONTROLS)) heir.tabIndex = -1;
    heir.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}

const CONTROLS = "a[href], button, input, select, textarea, summary, [tabindex]";

/** How long after a click a second one may belong to it, if the browser counts it so; and if not, as with taps. */
const counted = 1000;
const uncounted = 350;
const reach = 12;

let first: MouseEvent | undefined;

/** Whether this press or click is the rest of a double click that began in the element. */
export function repeatsClick(event: Event): boolean {
  const { timeStamp, detail, clientX, clientY } = event as MouseEvent;
  if (!first || first === event) return false;
  const near = Math.hypot(clientX - first.clientX, clientY - first.clientY) < reach;
  return near && timeStamp - first.timeStamp < (detail > 1 ? counted : uncounted);
}

function swallow(event: Event): void {
  event.preventDefault();
  event.stopPropagation();
}

const swallowRepeat = (event: Event) => repeatsClick(event) && swallow(event);

/**
 * Makes a double click, or a key that is held down, act once. The first click often removes what it hit,
 * so the second is stopped wherever it lands: on the next row, on Undo, or on the page behind.
 */
export function actOnce(area: HTMLElement): void {
  const remember = (click: MouseEvent) => {
    // A click without a count comes from a key or a script. A label repeats its click on its field.
    if (!click.detail || (click.target as Element).closest("label")) return;
    first = click;
    for (const type of ["mousedown", "click"]) addEventListener(type, swallowRepeat, true);
  };
  area.addEventListener("click", remember, true);
  area.addEventListener("keydown", (press) => press.repeat && /^(Enter| )$/.test(press.key) && swallow(press), true);
}

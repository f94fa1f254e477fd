// The form: its answers, which far values were confirmed, and the note under each field.
export const form = document.getElementById("answers");
const controls = new Map([...form.querySelectorAll("[data-key]")].map((one) => [one.dataset.key, one]));
const confirmed = new Set();

// A confirmation holds for the value that it was given for, and no other.
form.addEventListener("input", ({ target }) => confirmed.delete(target.dataset.key));
form.addEventListener("reset", () => confirmed.clear());
form.addEventListener("submit", (event) => event.preventDefault());

export function contents() {
  const typed = [...controls].map(([key, control]) => [key, control.value.trim()]);
  return { answers: Object.fromEntries(typed.filter(([, text]) => text)), confirmed: [...confirmed] };
}

export function focus(key) {
  const control = controls.get(key);
  control.focus();
  control.select?.();
}

export function clear(key) {
  controls.get(key).value = "";
  confirmed.delete(key);
}

export function confirm(key) {
  confirmed.add(key);
}

export function showNotes(notes) {
  for (const [key, control] of controls) {
    const { state, text } = Object.hasOwn(notes, key) ? notes[key] : { state: "", text: "" };
    const field = control.closest(".field");
    const note = field.querySelector(".note");
    if (note.textContent !== text) note.textContent = text; // or a screen reader repeats it
    field.dataset.state = state;
    control.disabled = state === "skipped";
    control.setAttribute("aria-invalid", state === "wrong");
  }
  const answered = Object.keys(contents().answers).length;
  document.getElementById("answered").textContent = `${answered} of ${controls.size}`;
}

// Whether these notes would newly find fault with the box that is being typed in.
export function interrupts(notes) {
  const control = document.activeElement;
  if (!control.matches("input[data-key]") || control.ariaInvalid === "true") return false;
  return notes[control.dataset.key]?.state === "wrong";
}

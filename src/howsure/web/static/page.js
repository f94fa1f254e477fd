// Connects the page's parts. The server does all the statistics; these only send and show.
import { clear, confirm, focus, form } from "./form.js";
import { results } from "./results.js";
import { update } from "./updates.js";
import "./upload.js";

// What the buttons in a result do to the field that they name.
const ACTIONS = {
  ask: focus,
  focus,
  clear(key) {
    clear(key);
    update();
  },
  confirm(key) {
    confirm(key);
    update();
  },
};

form.addEventListener("input", update);
form.addEventListener("reset", () => setTimeout(update)); // the fields are cleared after this event
results.addEventListener("input", update);
results.addEventListener("click", ({ target }) => ACTIONS[target.dataset.action]?.(target.dataset.field));
document.getElementById("retry").addEventListener("click", update);
document.getElementById("print-page").addEventListener("click", () => window.print());
window.addEventListener("beforeprint", () => {
  const now = new Date().toLocaleString("en-GB", { dateStyle: "long", timeStyle: "short" });
  document.getElementById("printed").textContent = now;
});
update();

// The results on the screen. The server writes their HTML, and escapes all text in it.
export const results = document.getElementById("results");
const summary = document.getElementById("summary");
const main = document.querySelector("main");
const cards = [...results.querySelectorAll(".result")];
const printedAnswers = document.getElementById("printed-answers");
const status = document.getElementById("status");
const trouble = document.getElementById("trouble");

// Scrolling keeps a focused field above the summary, whose height changes with its caveats.
new ResizeObserver(() => {
  document.documentElement.style.setProperty("--summary-height", `${summary.offsetHeight}px`);
}).observe(summary);

// A plain link would also scroll the form away, where the results have a column of their own.
summary.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link) return;
  event.preventDefault();
  const card = document.querySelector(link.hash);
  card.scrollIntoView({ container: "nearest" });
  card.focus({ preventScroll: true });
});

// By model: the threshold in its boxes, as the server's parameters.
export function cutoffs() {
  return Object.fromEntries(cards.map((card) => [card.dataset.model, cutoffOf(card)]));
}

function cutoffOf(card) {
  const box = (name) => card.querySelector(`.cutoff [name=${name}]`)?.value;
  if (!box("value")?.trim()) return {};
  return { [box("side")]: box("value"), ...(box("target") && { target: box("target") }) };
}

export function markStale(isStale = true) {
  main.classList.toggle("stale", isStale);
  results.setAttribute("aria-busy", isStale);
}

export function show(reply) {
  if (trouble.contains(document.activeElement)) results.focus();
  trouble.hidden = true;
  cards.forEach((card, place) => replace(card.querySelector(".result-body"), reply.results[place]));
  replace(summary, reply.summary);
  replace(printedAnswers, reply.answers);
  status.textContent = summary.textContent;
  markStale(false);
}

export function withdraw(cause) {
  for (const part of document.querySelectorAll("[data-live]")) replace(part, "");
  const line = document.createElement("p");
  line.textContent = status.textContent = `There is no result. ${cause}`;
  summary.append(line);
  document.getElementById("trouble-cause").textContent = cause;
  trouble.hidden = false;
  markStale(false);
}

// The focus moves to the control that now does the same, or else to the result that held it.
function replace(part, html) {
  const focused = part.contains(document.activeElement) && document.activeElement;
  part.innerHTML = html;
  if (!focused) return;
  const alike = [...part.querySelectorAll(`[data-action=${focused.dataset.action}]`)];
  const same = alike.find((one) => one.dataset.field === focused.dataset.field);
  (same ?? alike[0] ?? part.closest(".result") ?? results).focus({ preventScroll: true });
}

// A whole table: sends the file, shows the server's report, and sends it again when a box changes.
import { cutoffs, results } from "./results.js";
import { post } from "./server.js";

const ENDING = /(\.[a-z]\w{1,7})?\.(gz|bz2|xz)$|\.\w{1,8}$/i;
const PAUSE_MS = 600;
const form = document.getElementById("upload-form");
const chooser = document.getElementById("file");
const report = document.getElementById("report");
const reading = document.getElementById("reading");
const readingBoxes = [...reading.querySelectorAll("[name]")];
let file, download, underWay, pause;

form.addEventListener("submit", (event) => event.preventDefault());
chooser.addEventListener("click", () => (chooser.value = "")); // or the same file, corrected, is no change
form.addEventListener("change", ({ target }) => {
  if (target === chooser && chooser.files.length) {
    [file] = chooser.files;
    for (const box of readingBoxes) box.value = "";
  }
  if (file && form.reportValidity()) send();
});

// A download is for one threshold. It goes at once, and comes anew when the typing has paused.
results.addEventListener("input", ({ target }) => {
  if (!file || target.closest(".result")?.dataset.model !== form.elements.model.value) return;
  startAnew();
  pause = setTimeout(send, PAUSE_MS);
});

function startAnew() {
  clearTimeout(pause);
  underWay?.abort();
  URL.revokeObjectURL(download);
  const tip = form.elements.format.value === "xlsx" ? " For a long table, CSV is much quicker than Excel." : "";
  showReport(element("p", `Predicting…${tip}`));
}

async function send() {
  startAnew();
  const { signal } = (underWay = new AbortController());
  try {
    const reply = await post(`api/upload?${query()}`, { body: await content(), signal });
    showReport(document.createRange().createContextualFragment(reply.report));
    if (reply.file) report.append(link(reply));
    showQuestions(reply);
  } catch (error) {
    if (!signal.aborted) showReport(element("p", error.message, "alert wrong"));
  }
}

// The file's name may be a person's, so only its ending is sent.
function query() {
  const given = Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
  const ending = file.name.match(ENDING)?.[0] ?? ".csv";
  return new URLSearchParams({ ...given, ...cutoffs()[given.model], ending });
}

async function content() {
  const most = Number(chooser.dataset.mostBytes);
  if (file.size > most) throw new Error(`The file is over the limit of ${most / 1e6} MB. Split it.`);
  try {
    return await file.arrayBuffer();
  } catch {
    throw new Error("The file has changed, or cannot be opened. Choose it again.");
  }
}

function showReport(body) {
  report.replaceChildren(element("h3", file.name), body);
}

function link(reply) {
  const bytes = Uint8Array.from(atob(reply.file), (letter) => letter.charCodeAt(0));
  const { model, format } = form.elements;
  const name = `${file.name.replace(ENDING, "")}-${model.value}.${format.value}`;
  download = URL.createObjectURL(new Blob([bytes], { type: reply.type }));
  return Object.assign(element("a", `Download ${name}`, "button primary"), { href: download, download: name });
}

function showQuestions({ sheets, sheet, asked }) {
  const sheetBox = form.elements.sheet;
  sheetBox.replaceChildren(...sheets.map((name) => new Option(name, name, false, name === sheet)));
  sheetBox.closest(".field").hidden = !sheets.length;
  for (const box of readingBoxes) {
    box.closest(".field").dataset.state = asked.includes(box.name) ? "asked" : "";
  }
  reading.hidden = false;
  reading.open ||= asked.length > 0;
}

function element(tag, textContent, className = "") {
  return Object.assign(document.createElement(tag), { textContent, className });
}

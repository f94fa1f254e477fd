// The server does all the statistics and escapes all text. This only sends answers and shows replies.
const controls = [...document.querySelectorAll("[data-name]")];
const results = document.getElementById("results");
const sections = results.querySelectorAll(".result");
const times = [...results.querySelectorAll(".time input")];
const status = document.getElementById("status");
let busy = false;
let stale = false;

async function post(path, body, headers) {
  const response = await fetch(path, { method: "POST", body, headers });
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

function show(reply) {
  reply.results.forEach((html, place) => (sections[place].innerHTML = html));
  const errors = new Map(Object.entries(reply.errors));
  const flags = new Map(Object.entries(reply.flags));
  const skipped = new Map(Object.entries(reply.skipped));
  for (const control of controls) {
    const name = control.dataset.name;
    const note = document.getElementById(`${control.id}-note`);
    control.disabled = skipped.has(name);
    const text = skipped.get(name) ?? errors.get(name) ?? flags.get(name) ?? "";
    if (note.textContent !== text) note.textContent = text;
    control.setAttribute("aria-invalid", errors.has(name) && !control.disabled);
  }
  const lines = [...results.querySelectorAll("[data-status]")].map((one) => one.dataset.status);
  status.textContent = lines.join(" ");
}

// One request at a time, so that a slow reply can never replace a newer one.
async function update() {
  stale = true;
  if (busy) return;
  busy = true;
  results.setAttribute("aria-busy", true);
  while (stale) {
    stale = false;
    const given = controls.filter((control) => control.value.trim());
    const body = JSON.stringify(Object.fromEntries(given.map((one) => [one.dataset.name, one.value])));
    const query = new URLSearchParams(times.map((one) => ["time", one.value.trim()]));
    try {
      show(await (await post(`api/view?${query}`, body, { "Content-Type": "application/json" })).json());
    } catch (error) {
      status.textContent = `There is no result: ${error.message}`;
      for (const result of sections) result.textContent = status.textContent;
    }
  }
  busy = false;
  results.setAttribute("aria-busy", false);
}

async function upload({ target }) {
  const [file] = target.files;
  if (!file) return;
  const note = document.getElementById("upload-note");
  note.textContent = "Predicting…";
  const ending = file.name.match(/(\.[a-z]\w{1,7})?\.(gz|bz2|xz)$|\.\w{1,8}$/i)?.[0] ?? ".csv";
  const query = new URLSearchParams({ model: document.getElementById("model").value, ending });
  try {
    const response = await post(`api/table?${query}`, file);
    const link = document.createElement("a");
    link.href = URL.createObjectURL(await response.blob());
    link.download = link.textContent = "predictions.csv";
    note.replaceChildren("Done: ", link, ". ", JSON.parse(response.headers.get("X-Notes")).join(" "));
    link.click();
  } catch (error) {
    note.textContent = error.message;
  }
  target.value = "";
}

const form = document.getElementById("answers");
form.addEventListener("input", update);
results.addEventListener("input", update);
form.addEventListener("reset", () => setTimeout(update));
form.addEventListener("submit", (event) => event.preventDefault());
results.addEventListener("click", ({ target }) => {
  controls.find((control) => control.dataset.name === target.dataset.focus)?.focus();
});
document.getElementById("upload").addEventListener("change", upload);
update();

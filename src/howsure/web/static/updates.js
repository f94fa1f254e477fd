// Keeps the results in step with the form. A reply is shown only if nothing has changed since.
import { contents, interrupts, showNotes } from "./form.js";
import { cutoffs, markStale, show, withdraw } from "./results.js";
import { post } from "./server.js";

const TYPING_PAUSE_MS = 700; // the 3 of 34 is no slip yet
const PATIENCE_MS = 3000;
const GIVE_UP_MS = 30_000;
let changes = 0;
let isWaiting = false;
let pause;

export async function update() {
  changes += 1;
  clearTimeout(pause);
  markStale();
  if (isWaiting) return; // one request at a time, however fast the typing
  isWaiting = true;
  let sent, finish;
  do {
    sent = changes;
    finish = await request();
  } while (sent !== changes);
  isWaiting = false;
  finish();
}

// Gives a function that puts the outcome on the screen.
async function request() {
  const overdue = setTimeout(withdraw, PATIENCE_MS, "The server has not answered yet.");
  try {
    const reply = await post("api/view", {
      body: JSON.stringify({ ...contents(), cutoffs: cutoffs() }),
      headers: { "Content-Type": "application/json" },
      signal: AbortSignal.timeout(GIVE_UP_MS),
    });
    return () => {
      if (interrupts(reply.notes)) pause = setTimeout(display, TYPING_PAUSE_MS, reply);
      else display(reply);
    };
  } catch (error) {
    return () => {
      withdraw(error.message);
      showNotes({});
    };
  } finally {
    clearTimeout(overdue);
  }
}

function display(reply) {
  showNotes(reply.notes);
  show(reply);
}

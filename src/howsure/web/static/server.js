// Requests to the server. Whatever goes wrong becomes an error in the page's own words.
const NO_ANSWER = "The server cannot be reached. Check your connection, or ask whoever runs this page.";
const TOO_SLOW = "The server is taking too long to answer. Try again in a moment.";
const SIGN_IN = "You are not signed in, or not allowed here. Reload the page.";
const NOT_RUNNING = "The server is not running. Try again in a moment, or ask whoever runs this page.";

// A proxy's refusals, which do not come in JSON.
const BY_STATUS = {
  401: SIGN_IN,
  403: SIGN_IN,
  413: "The file is larger than this site accepts. Split it, or ask whoever runs this page.",
  502: NOT_RUNNING,
  503: NOT_RUNNING,
  504: TOO_SLOW,
};

export async function post(path, request) {
  let response, text;
  try {
    response = await fetch(path, { method: "POST", ...request });
    text = await response.text();
  } catch (error) {
    throw new Error(error.name === "TimeoutError" ? TOO_SLOW : NO_ANSWER);
  }
  const reply = parsed(text);
  if (response.ok && reply) return reply;
  const unexpected = `The server's answer (status ${response.status}) was not understood. Reload the page.`;
  throw new Error(reply?.detail ?? BY_STATUS[response.status] ?? unexpected);
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

// Completes the example calls. Behind a proxy, only the browser knows the site's address.
const address = new URL(".", location).href.replaceAll("'", "%27");
for (const place of document.querySelectorAll(".address")) place.textContent = address;

for (const command of document.querySelectorAll(".command")) {
  const button = command.querySelector("button");
  button.hidden = !window.isSecureContext; // other pages have no clipboard
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(command.querySelector("code").textContent);
    button.textContent = "Copied";
  });
}

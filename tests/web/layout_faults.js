// What is wrong with the page's layout at this scroll position, as a list of sentences.
(isAtEnd) => {
  const faults = [];
  const name = (one) => `${one.tagName} ${one.id || one.textContent.trim().slice(0, 30)}`;
  const isShown = (one) => one.checkVisibility() && !one.closest(".unseen, option, svg");
  const summary = document.getElementById("summary");
  const isBar = getComputedStyle(summary).position === "sticky";

  // The part of a box that the panel around it lets through.
  function visiblePart(one, box) {
    const panel = one.closest("#results, #summary");
    if (!panel || getComputedStyle(panel).overflowY === "visible") return box;
    const { top, bottom } = panel.getBoundingClientRect();
    return { left: box.left, right: box.right, top: Math.max(top, box.top), bottom: Math.min(bottom, box.bottom) };
  }

  // Every word, control and drawing.
  const pieces = [];
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const one = texts.currentNode.parentElement;
    if (!isShown(one) || one.matches("details:not([open])")) continue;
    for (const word of texts.currentNode.data.matchAll(/[\p{L}\d]+/gu)) {
      const range = new Range();
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      const boxes = range.getClientRects();
      if (boxes.length > 1) faults.push(`The word ${word[0]} is broken.`);
      if (boxes.length) pieces.push([one, boxes[0]]);
    }
  }
  for (const one of document.querySelectorAll("input, select, button, svg")) {
    if (one.checkVisibility()) pieces.push([one, one.getBoundingClientRect()]);
  }

  for (const [one, box] of pieces) {
    const frame = (one.closest(".card, #summary") ?? document.body).getBoundingClientRect();
    if (box.left < frame.left || box.right > frame.right) faults.push(`${name(one)} overflows.`);
  }
  if (document.documentElement.scrollWidth > innerWidth) faults.push("The page scrolls sideways.");

  // The page passes under a phone's bar as it scrolls, and must come clear of it by the end.
  const panels = [...document.querySelectorAll(".card, #summary")].filter(isShown);
  for (const kind of [pieces, panels.map((one) => [one, one.getBoundingClientRect()])]) {
    const boxes = kind
      .filter(([one]) => isAtEnd || !isBar || !summary.contains(one))
      .map(([one, box]) => [one, visiblePart(one, box)]);
    boxes.forEach(([one, a], place) => {
      for (const [other, b] of boxes.slice(place + 1)) {
        const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
        const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
        if (across > 2 && down > 2 && !one.contains(other) && !other.contains(one)) {
          faults.push(`${name(one)} and ${name(other)} overlap.`);
        }
      }
    });
  }

  const headlines = isShown(summary) ? summary.querySelectorAll("b, .caveat") : document.querySelectorAll(".headline");
  if (!headlines.length) faults.push("There is no headline.");
  for (const one of headlines) {
    const box = one.getBoundingClientRect();
    if (!one.contains(document.elementFromPoint(box.left + 2, box.bottom - 2))) {
      faults.push(`${name(one)} is out of sight.`);
    }
  }
  return faults;
}

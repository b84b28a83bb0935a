// Returns a sentence for each piece of text that lies on other text, is cut off, or cannot be scrolled into view.
() => {
  const SLACK = 2;
  // An ellipsis says that there is more, but what is left must still tell something.
  const SHORTEST_SHOWN = 70;
  // These lie over the page on purpose.
  const FLOATING = ".menu > .picks, .tree, #toast, #peek, #offline, .jump, #suggestions, .badge";
  const faults = new Set();
  const nameOf = (piece) => `"${piece.node.data.trim().slice(0, 40)}" in ${piece.element.localName}.${piece.element.className}`;

  function* ancestors(element) {
    for (; element; element = element.parentElement) {
      yield element;
      if (getComputedStyle(element).position === "fixed") return;
    }
  }

  /** The part of a box that shows, or null. It notes what no scrolling can bring into view. */
  function shownPart(piece, { left, right, top, bottom }) {
    let [scrollsAcross, scrollsDown] = [Boolean(piece.element.closest(".diff .line")), false];
    const frames = [...ancestors(piece.element)].map((element) => [getComputedStyle(element), element.getBoundingClientRect()]);
    frames.push([{ overflowX: "hidden", overflowY: "hidden" }, new DOMRect(0, 0, innerWidth, innerHeight)]);
    const isFolder = piece.element.matches(".file-path > .muted");
    for (const [style, frame] of frames) {
      if (style.display === "inline" || style.display === "contents") continue;
      const isForScreenReaders = style.clipPath === "inset(50%)";
      if (isForScreenReaders) return null;
      scrollsAcross ||= ["auto", "scroll"].includes(style.overflowX) && style.whiteSpace !== "normal";
      scrollsAcross ||= Boolean(piece.element.closest("pre, table, #tab-strip, .map, .attempt-columns"));
      scrollsDown ||= ["auto", "scroll"].includes(style.overflowY) || Number(style.webkitLineClamp) > 0;
      if (style.overflowX !== "visible") {
        const isCut = left < frame.left - SLACK || right > frame.right + SLACK;
        const isShortened = style.textOverflow === "ellipsis" && (frame.width >= SHORTEST_SHOWN || isFolder);
        if (isCut && !scrollsAcross && !isShortened) faults.add(`${nameOf(piece)} is cut off at its side`);
        [left, right] = [Math.max(left, frame.left), Math.min(right, frame.right)];
      }
      if (style.overflowY !== "visible") {
        const isCut = top < frame.top - 2 * SLACK || bottom > frame.bottom + 2 * SLACK;
        if (isCut && !scrollsDown) faults.add(`${nameOf(piece)} is cut off above or below`);
        [top, bottom] = [Math.max(top, frame.top), Math.min(bottom, frame.bottom)];
      }
      if (right - left < SLACK || bottom - top < SLACK) return null;
    }
    return { left, right, top, bottom };
  }

  /** Returns what has a background and is drawn over the middle of the box. */
  function coverOf(piece, { left, right, top, bottom }) {
    const stack = document.elementsFromPoint((left + right) / 2, (top + bottom) / 2);
    const place = stack.findIndex((element) => element.contains(piece.element));
    const isOpaque = (element) => !getComputedStyle(element).backgroundColor.startsWith("rgba");
    return stack.slice(0, place).find((element) => isOpaque(element) && !piece.element.contains(element));
  }

  const pieces = [];
  const walker = document.createTreeWalker(document.querySelector("dialog[open]") ?? document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const [node, element] = [walker.currentNode, walker.currentNode.parentElement];
    const isShown = element.checkVisibility({ opacityProperty: true, visibilityProperty: true, contentVisibilityAuto: true });
    const isFolded = element.matches("details:not([open])");
    if (!node.data.trim() || !isShown || isFolded || element.closest("[inert], select, textarea")) continue;
    const range = new Range();
    range.selectNode(node);
    const piece = { node, element };
    for (const whole of range.getClientRects()) {
      const box = shownPart(piece, whole);
      const cover = box && coverOf(piece, box);
      if (box && !cover) pieces.push({ ...piece, box });
      const slidesPast = cover && [...ancestors(cover)].some((each) => getComputedStyle(each).position === "sticky");
      if (cover && !slidesPast && !cover.closest(FLOATING)) faults.add(`${nameOf(piece)} is hidden under ${cover.className}`);
    }
  }

  // A line's box is a little higher than its letters, and a control's text is no node of its own.
  const controls = [...walker.root.querySelectorAll("select, input:not([type=hidden]), textarea")]
    .filter((element) => element.checkVisibility({ opacityProperty: true }) && !element.closest("[inert]"))
    .map((element) => ({ node: { data: element.ariaLabel ?? element.name }, element }))
    .map((piece) => ({ ...piece, box: shownPart(piece, piece.element.getBoundingClientRect()) }))
    .filter((piece) => piece.box && !coverOf(piece, piece.box));
  pieces.push(...controls);
  pieces.forEach((one, index) => {
    for (const other of pieces.slice(index + 1)) {
      const across = Math.min(one.box.right, other.box.right) - Math.max(one.box.left, other.box.left);
      const down = Math.min(one.box.bottom, other.box.bottom) - Math.max(one.box.top, other.box.top);
      const layerOf = ({ element }) => element.closest(`${FLOATING}, .file-bar`);
      if (across > SLACK && down > 3 * SLACK && one.node !== other.node && layerOf(one) === layerOf(other)) {
        faults.add(`${nameOf(one)} overlaps ${nameOf(other)}`);
      }
    }
  });
  return [...faults];
}

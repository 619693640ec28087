// Zooming and moving the panes of maps, by changing the part of its SVG that each shows.
const MOST_ZOOM = 256, LABELS_IN_VIEW = 60;

function button(parent, text, title, action) {
  const made = Object.assign(document.createElement("button"), { type: "button", textContent: text, title });
  made.addEventListener("click", action);
  return parent.appendChild(made);
}

function box(parent, className) {
  return parent.appendChild(Object.assign(document.createElement("div"), { className }));
}

function roundLength(most) {
  const power = 10 ** Math.floor(Math.log10(most));
  return power * [5, 2, 1].find((factor) => factor * power <= most * 1.000001);
}

// `view` holds the zoom, and the top left corner as shares of the whole map.
function setUpPane(pane, view) {
  const svg = pane.querySelector("svg"), { width, height } = svg.viewBox.baseVal;
  const scale = box(pane, "scale"), tools = box(pane, "tools"), labels = svg.querySelectorAll("text").length;
  const show = () => {
    svg.setAttribute("viewBox", [view.x * width, view.y * height, width / view.zoom, height / view.zoom].join(" "));
    svg.style.setProperty("--pixel", `${width / view.zoom / pane.clientWidth}px`);
    svg.style.setProperty("--growth", Math.sqrt(view.zoom));
    const across = pane.dataset.across / view.zoom, length = roundLength(across / 3);
    const [number, unit] = pane.dataset.unit === "m" && length >= 1000 ? [length / 1000, "km"] : [length, pane.dataset.unit];
    scale.style.width = `${(100 * length) / across}%`;
    scale.textContent = `${Number(number.toPrecision(1))} ${unit}`;
    pane.classList.toggle("zoomed", view.zoom > 1);
    pane.classList.toggle("crowded", labels > LABELS_IN_VIEW * view.zoom ** 2);
  };
  const move = (right, down) => {
    const within = (share) => Math.min(Math.max(share, 0), 1 - 1 / view.zoom);
    [view.x, view.y] = [within(view.x + right / view.zoom), within(view.y + down / view.zoom)];
    view.shows.forEach((each) => each());
  };
  const zoom = (factor, event) => {
    const place = pane.getBoundingClientRect(), before = view.zoom;
    const [x, y] = event ? [(event.clientX - place.x) / place.width, (event.clientY - place.y) / place.height] : [0.5, 0.5];
    view.zoom = Math.min(Math.max(before * factor, 1), MOST_ZOOM);
    move(x * (view.zoom / before - 1), y * (view.zoom / before - 1));
  };
  view.shows.push(show);
  new ResizeObserver(show).observe(pane);
  button(tools, "+", "Zoom in", () => zoom(2));
  button(tools, "\u2212", "Zoom out", () => zoom(0.5));
  button(tools, "\u25a1", "Show all", () => zoom(0));

  svg.addEventListener("dblclick", (event) => zoom(event.shiftKey ? 0.5 : 2, event));
  // The wheel scrolls the page, unless the reader has clicked the map. A pinch on a touchpad arrives with Ctrl.
  pane.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey && !(view.zoom > 1 && pane.contains(document.activeElement))) return;
    event.preventDefault();
    zoom(2 ** Math.min(Math.max(-event.deltaY / 100, -1), 1), event);
  }, { passive: false });
  let last;
  svg.addEventListener("pointerdown", (event) => svg.setPointerCapture((last = event).pointerId));
  svg.addEventListener("pointermove", (event) => {
    if (!svg.hasPointerCapture(event.pointerId) || event.pointerId !== last.pointerId) return;
    move((last.clientX - event.clientX) / pane.clientWidth, (last.clientY - event.clientY) / pane.clientHeight);
    last = event;
  });
  pane.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: [-0.2, 0], ArrowRight: [0.2, 0], ArrowUp: [0, -0.2], ArrowDown: [0, 0.2] }[event.key];
    if (!step || view.zoom === 1) return;
    event.preventDefault();
    move(...step);
  });
}

for (const figure of document.querySelectorAll("figure.map")) {
  const views = {};
  for (const pane of figure.querySelectorAll(".pane")) {
    setUpPane(pane, (views[pane.dataset.limits] ??= { zoom: 1, x: 0, y: 0, shows: [] }));
  }
}

// The explorer's controls. Rejections are painted from the layers that were sent, so sliders need no kernel.

const DETAIL_DELAY = 200; // ms of rest before finer pixels are asked for

const slider = (name) => `
  <label>${name} <input type="range" name="${name}" max="1" step="0.001">
  <input type="number" name="${name}" min="0" max="1" step="any" placeholder="by class"></label>`;

const PAGE = `
  <p class="headline"></p>
  <div class="row">
    <label>Show <select name="layer">
      <option>classes</option><option>confidence</option><option>credibility</option>
      <option value="none">rejections only</option>
    </select></label>
    <label><input type="checkbox" name="rejections" checked> rejections</label>
    <label>Opacity <input type="range" name="opacity" max="1" step="0.01" value="1"></label>
    <label>Swipe <input type="range" name="swipe" max="1" step="0.002" value="0"></label>
    <button name="whole">Whole map</button>
  </div>
  <div class="panes"><canvas class="scene"></canvas><canvas class="map"></canvas></div>
  <div class="row legend"></div>
  <div class="row">${slider("min_confidence")}${slider("min_credibility")}</div>
  <div class="row"><b class="kept"></b><b class="error"></b><code></code></div>
  <p class="verdict"></p>
  <div class="evidence"></div>`;

const element = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children); // as text, never as HTML
  return made;
};
const swatch = (background, width = "") =>
  element("i", { style: `background: ${background}; width: ${width}` });
const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** `count` colours along a ramp, each as the 32 bits of a canvas pixel. */
function shades(colours, count) {
  const context = blank(count, 1).getContext("2d");
  const ramp = context.createLinearGradient(0, 0, count, 0);
  colours.forEach((colour, index) => ramp.addColorStop(index / Math.max(colours.length - 1, 1), colour));
  context.fillStyle = ramp;
  context.fillRect(0, 0, count, 1);
  return new Uint32Array(context.getImageData(0, 0, count, 1).data.buffer);
}
const solid = (hex) =>
  new Uint32Array(Uint8Array.from([...hex.match(/\w\w/g), "ff"], (pair) => parseInt(pair, 16)).buffer)[0];

/** The colour of each value that a layer can have. */
function coloursOf(layer, facts) {
  if (layer === "classes") return Uint32Array.of(0, ...facts.classes.map(({ colour }) => solid(colour)));
  if (layer === "none") return null;
  const { colours, low } = facts.ramps[layer];
  const start = Math.round(low * facts.steps);
  const ramp = shades(colours, facts.steps + 1 - start);
  return Uint32Array.from({ length: facts.steps + 1 }, (_, value) => ramp[Math.max(value - start, 0)]);
}

function legendOf(layer, facts) {
  const entries = [
    [swatch(facts.ambiguous), "ambiguous"],
    [swatch(facts.unknown), "unknown"],
  ];
  if (layer === "classes") entries.push(...facts.classes.map(({ colour, name }) => [swatch(colour), name]));
  const ramp = facts.ramps[layer];
  if (ramp)
    entries.push([`${layer} ${ramp.low} `, swatch(`linear-gradient(90deg, ${ramp.colours})`, "10em"), "1"]);
  return entries.map((parts) => element("span", {}, ...parts));
}

function evidenceOf({ note, chart, p_values }, facts) {
  if (!chart) return note ? [note] : [];
  const src = URL.createObjectURL(new Blob([chart], { type: "image/png" }));
  const rows = p_values.map(([code, p]) => {
    const { name, colour } = facts.classes.find((entry) => entry.code === code);
    const cells = [name, p.toFixed(4), swatch(colour, `${6 * p}em`)];
    return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
  });
  const heading = element("tr", {}, element("th", {}, "Class"), element("th", { colSpan: 2 }, "p-value"));
  return [
    element("img", {
      src,
      alt: "The pixel's spectrum and the nearest prototypes",
      onload: () => URL.revokeObjectURL(src),
    }),
    element("div", {}, element("table", {}, heading, ...rows)),
  ];
}

function render({ model, el }) {
  el.classList.add("hyperclass-explorer");
  el.dataset.lmSuppressShortcuts = true; // or JupyterLab takes the keys that are typed here
  el.innerHTML = PAGE;
  const find = (selector) => el.querySelector(selector);
  const control = (name) => find(`[name=${name}]`);
  const set = (name, value) => {
    model.set(name, value);
    model.save_changes();
  };
  const follow = (names, action) => {
    for (const name of names) model.on(`change:${name}`, action);
    action();
  };

  const facts = model.get("_facts");
  const tiles = [new Tile(model.get("_overview"))];
  const panes = new Panes([...el.querySelectorAll("canvas")], facts.orientation, tiles[0].place);
  find(".scene").title = facts.title;
  find(".headline").textContent = facts.headline;
  let layer, colours, resting;

  const draw = () =>
    panes.draw(tiles, control("opacity").value, control("swipe").value, model.get("_clicked"));
  const paint = () => {
    const scale = control("rejections").checked ? facts.steps : 0;
    const confidence = model.get("min_confidence");
    const style = {
      layer,
      colours,
      confidences: Float64Array.of(
        0,
        ...facts.classes.map(({ threshold }) => scale * (confidence ?? threshold)),
      ),
      credibility: scale * model.get("min_credibility"),
      ambiguous: solid(facts.ambiguous),
      unknown: solid(facts.unknown),
    };
    for (const tile of tiles) tile.paint(style);
    draw();
  };
  const moved = () => {
    draw();
    clearTimeout(resting);
    resting = setTimeout(() => panes.shown && set("_window", panes.window), DETAIL_DELAY);
  };

  (control("layer").onchange = () => {
    layer = control("layer").value;
    colours = coloursOf(layer, facts);
    find(".legend").replaceChildren(...legendOf(layer, facts));
    paint();
  })();
  control("rejections").onchange = paint;
  control("opacity").oninput = control("swipe").oninput = draw;
  control("whole").onclick = () => {
    panes.fit();
    moved();
  };
  panes.listen(moved, (pixel) => set("_clicked", pixel));

  const thresholds = ["min_confidence", "min_credibility"];
  control("min_confidence").min = Math.max(facts.ramps.confidence.low - 0.1, 0).toFixed(2);
  for (const name of thresholds) {
    const [range, number] = el.querySelectorAll(`[name=${name}]`);
    range.oninput = () => set(name, range.valueAsNumber);
    number.onchange = () => number.value && set(name, clamp(number.valueAsNumber, 0, 1));
    number.onkeyup = ({ key }) => key === "Enter" && number.blur(); // JupyterLab cancels the key's own effect
    follow([name], () => {
      range.value = model.get(name) ?? 0;
      number.value = model.get(name) === null ? "" : Number(model.get(name).toFixed(4));
    });
  }
  follow(thresholds, () => {
    const byClass = `{${facts.classes.map(({ code, threshold }) => `${code}: ${threshold}`).join(", ")}}`;
    find("code").textContent = thresholds.map((name) => `${name}=${model.get(name) ?? byClass}`).join(", ");
    paint();
  });
  follow(["_detail"], () => {
    if (model.get("_detail").shape) tiles[1] = new Tile(model.get("_detail"));
    paint();
  });
  follow(["kept", "expected_error"], () => {
    const error = model.get("expected_error");
    find(".kept").textContent = `${percent(model.get("kept"))} of the map kept`;
    find(".error").textContent = `expected error ${error === null ? "not known" : percent(error)}`;
  });
  follow(["_clicked"], draw);
  follow(["_verdict"], () => (find(".verdict").textContent = model.get("_verdict")));
  follow(["_evidence"], () =>
    find(".evidence").replaceChildren(...evidenceOf(model.get("_evidence"), facts)),
  );

  const sizes = new ResizeObserver(() => {
    if (!find(".scene").clientWidth) return; // in a hidden tab
    panes.resize();
    draw();
  });
  sizes.observe(find(".scene"));
  return () => sizes.disconnect();
}

export default { render };

// The explorer's controls. Rejections, the share kept and verdicts come from the pixels that were sent, so
// they need no kernel.

const DETAIL_DELAY = 200; // ms of rest before finer pixels are asked for
const THRESHOLDS = ["min_confidence", "min_credibility"];
const HINT = `Click a pixel to see why it was kept or rejected. Drag to pan; hold Ctrl and scroll to zoom.`;
const CAPTIONS = {
  classes: "Classes",
  confidence: "Confidence (dark where a second class fits)",
  credibility: "Credibility (dark where no class fits)",
  none: "The scene",
};

const slider = (name, purpose) => `
  <div class="threshold">
    <span><b>${name}</b> ${purpose}</span>
    <input type="range" name="${name}" max="1" step="0.001" aria-label="${name}">
    <input type="number" name="${name}" min="0" max="1" step="0.001" aria-label="${name}">
  </div>`;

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
    <span>
      <button name="in" aria-label="Zoom in">+</button> <button name="out" aria-label="Zoom out">−</button>
      <button name="whole">Whole map</button>
    </span>
  </div>
  <div class="panes">
    <figure><figcaption></figcaption><canvas class="scene"></canvas></figure>
    <figure><figcaption></figcaption><canvas class="map"></canvas></figure>
  </div>
  <div class="row legend"></div>
  <div class="panes">
    ${slider("min_confidence", "rejects pixels that a second class fits")}
    ${slider("min_credibility", "rejects pixels that no class fits well")}
  </div>
  <p class="refusal" role="alert"></p>
  <div class="row">
    <b class="kept"></b><b class="error"></b><button name="reset">Restore the map's thresholds</button><code></code>
  </div>
  <p class="notice" role="status"></p>
  <p class="written"></p>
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
    [swatch(facts.ambiguous), "ambiguous: two classes fit"],
    [swatch(facts.unknown), "unknown: no class fits"],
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
  const heading = element("tr", {}, element("th", {}, "Class"), element("th", { colSpan: 2 }, "Fit (p-value)"));
  return [
    element("img", {
      src,
      alt: "The pixel's spectrum and the nearest prototypes",
      onload: () => URL.revokeObjectURL(src),
    }),
    element("div", {}, element("table", {}, heading, ...rows)),
  ];
}

/** Thresholds as Python's keywords. A confidence of null stands for the map's own. */
function keywordsOf({ min_confidence, min_credibility }, facts) {
  const byClass = `{${facts.classes.map(({ code, threshold }) => `${code}: ${threshold}`).join(", ")}}`;
  const confidence = min_confidence ?? facts.own.min_confidence ?? byClass;
  return `min_confidence=${confidence}, min_credibility=${min_credibility}`;
}

/** Thresholds in the steps that pixels come in, with confidences by class number. */
function limitsOf({ min_confidence, min_credibility }, { classes, steps }) {
  return {
    confidences: Float64Array.of(0, ...classes.map(({ threshold }) => steps * (min_confidence ?? threshold))),
    credibility: steps * min_credibility,
  };
}

function render({ model, el }) {
  el.classList.add("hyperclass-explorer");
  el.innerHTML = PAGE;
  // JupyterLab takes the keys of whatever has the focus, unless that very element declines.
  for (const each of el.querySelectorAll("input, select, button")) each.dataset.lmSuppressShortcuts = true;
  const find = (selector) => el.querySelector(selector);
  const control = (name) => find(`[name=${name}]`);
  const say = (selector, text) => find(selector).textContent !== text && (find(selector).textContent = text);

  const facts = model.get("_facts");
  const panes = new Panes([...el.querySelectorAll("canvas")], facts.orientation, model.get("_overview").place);
  const kernel = new Kernel(model, update);
  const marks = { ambiguous: solid(facts.ambiguous), unknown: solid(facts.unknown) };
  const [sceneCaption, mapCaption] = el.querySelectorAll("figcaption");
  const chosen = {};
  let pixels, layer, colours, limits, clicked, resting, shownKeywords, shownEvidence;
  let refusal = "";

  function draw() {
    const [{ classes, confidence, credibility }, values] = [pixels, pixels[layer]];
    const marking = control("rejections").checked;
    const colourOf = (i) => {
      if (!classes[i]) return 0;
      const reason = marking && rejection(classes[i], confidence[i], credibility[i], limits);
      return reason ? marks[reason] : values ? colours[values[i]] : 0;
    };
    panes.draw(colourOf, control("opacity").value, control("swipe").value, clicked?.place);
  }

  function showThresholds() {
    for (const name of THRESHOLDS) {
      const [range, number] = el.querySelectorAll(`[name=${name}]`);
      const value = chosen[name] ?? facts.own[name];
      range.value = value ?? Math.min(...facts.classes.map(({ threshold }) => threshold));
      number.value = value === null ? "" : Number(value.toFixed(4));
      number.placeholder = value === null ? "by class" : "";
    }
  }

  /** Bring all that is said up to date. What Python has yet to answer is blank, and never stale. */
  function update() {
    for (const name of THRESHOLDS) if (!kernel.owes(name)) chosen[name] = model.get(name);
    const keywords = keywordsOf(chosen, facts);
    if (keywords !== shownKeywords) {
      [shownKeywords, limits] = [keywords, limitsOf(chosen, facts)];
      showThresholds();
      say("code", keywords);
      say(".kept", `${percent(pixels.shareKept(limits))} of the map kept`);
      control("reset").disabled = keywords === keywordsOf(facts.own, facts);
      draw();
    }
    const error = model.get("expected_error");
    const figure = kernel.owes(...THRESHOLDS) ? "…" : error === null ? "not known" : percent(error);
    say(".error", `${facts.error}: ${figure}`);
    say(".notice", kernel.notice);

    const written = model.get("_written");
    const then = written.name && keywordsOf(written, facts);
    const which = then === keywords ? "these thresholds" : `other thresholds: ${then}`;
    say(".written", then ? `${written.name} was written with ${which}.` : "");

    const answer = model.get("_evidence");
    const evidence = clicked && `${answer.place}` === `${clicked.place}` ? answer : null;
    if (evidence !== shownEvidence) find(".evidence").replaceChildren(...evidenceOf(evidence ?? {}, facts));
    shownEvidence = evidence;
    const verdict = clicked && verdictOf(clicked, limits, facts, evidence ?? {});
    say(".verdict", clicked ? `Row ${clicked.place[0]}, column ${clicked.place[1]}. ${verdict}` : HINT);
    say(".refusal", refusal || model.get("_trouble"));
  }

  function choose(values) {
    refusal = "";
    Object.assign(chosen, values);
    kernel.ask(values);
  }

  function takePixels() {
    pixels = new Pixels(...[model.get("_overview"), model.get("_detail")].filter(({ shape }) => shape));
    panes.locate(pixels);
    draw();
  }

  function takeLayer() {
    layer = control("layer").value;
    colours = coloursOf(layer, facts);
    find(".legend").replaceChildren(...legendOf(layer, facts));
    mapCaption.textContent = CAPTIONS[layer] + (control("rejections").checked ? " and rejected pixels" : "");
    draw();
  }

  function moved() {
    panes.locate(pixels);
    draw();
    clearTimeout(resting);
    if (pixels.tiles[0].step > 1) resting = setTimeout(() => kernel.ask({ _window: panes.window }), DETAIL_DELAY);
  }

  control("layer").onchange = control("rejections").onchange = takeLayer;
  control("opacity").oninput = control("swipe").oninput = draw;
  const moves = { in: () => panes.zoomBy(2), out: () => panes.zoomBy(0.5), whole: () => panes.fit() };
  for (const [name, move] of Object.entries(moves))
    control(name).onclick = () => {
      move();
      moved();
    };
  panes.listen(moved, (index) => {
    clicked = pixels.at(index);
    kernel.ask({ _clicked: clicked.place });
    draw();
  });

  control("min_confidence").min = Math.max(facts.ramps.confidence.low - 0.1, 0).toFixed(2);
  control("reset").onclick = () => choose(facts.own);
  for (const name of THRESHOLDS) {
    const [range, number] = el.querySelectorAll(`[name=${name}]`);
    range.oninput = () => choose({ [name]: range.valueAsNumber });
    number.onchange = () => {
      const value = number.valueAsNumber;
      if (value >= 0 && value <= 1) return choose({ [name]: value });
      refusal = `${name} is a share from 0 to 1, such as 0.9 for 90%. It stays as it was.`;
      showThresholds();
      update();
    };
  }

  // JupyterLab cancels what Enter would do, so it is done here, and everywhere alike.
  el.onkeydown = (event) => {
    if (event.key === "Enter") event.preventDefault();
  };
  el.onkeyup = ({ key, target }) => {
    if (key !== "Enter") return;
    if (target.matches("button")) return target.click();
    target.blur(); // which commits a number
    target.focus();
  };

  if (facts.classes.length === 1) find(".threshold").style.display = "none"; // no second class can fit
  sceneCaption.textContent = facts.title;
  say(".headline", facts.headline);
  takePixels();
  takeLayer();
  update();
  model.on("change:_detail", takePixels);
  for (const name of [...THRESHOLDS, "expected_error", "_written"]) model.on(`change:${name}`, update);

  const sizes = new ResizeObserver(() => {
    if (!find(".scene").clientWidth) return; // in a hidden tab
    panes.resize();
    panes.locate(pixels);
    draw();
  });
  sizes.observe(find(".scene"));
  return () => {
    sizes.disconnect();
    clearTimeout(resting);
    clearTimeout(kernel.timer);
  };
}

export default { render };

// The explorer's browser half. It paints rejections from the layers it was sent, so sliders need no kernel.

const DETAIL_DELAY = 200; // ms of rest before finer pixels are asked for
const DRAG = 4; // screen pixels that a click may move
const MOST_ZOOM = 64; // screen pixels to one of the map's

const slider = (name) => `
  <label>${name} <input type="range" name="${name}" max="1" step="0.001">
  <input type="number" name="${name}" min="0" max="1" step="any" placeholder="by class"></label>`;

const PAGE = `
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
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const bufferOf = (view) => view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength);
const blank = (width, height) => element("canvas", { width, height });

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

/** A part of the map at one resolution, with a picture of the scene and one of the map. */
class Tile {
  constructor(sent) {
    const [height, width] = sent.shape;
    this.place = sent.place;
    for (const name of ["classes", "confidence", "credibility"])
      this[name] = new Uint16Array(bufferOf(sent[name]));
    this.scene = blank(width, height);
    const picture = new ImageData(new Uint8ClampedArray(bufferOf(sent.scene)), width, height);
    this.scene.getContext("2d").putImageData(picture, 0, 0);
    this.map = blank(width, height);
    this.image = new ImageData(width, height);
  }

  paint({ layer, colours, confidences, credibility, ambiguous, unknown }) {
    const pixels = new Uint32Array(this.image.data.buffer);
    const values = this[layer];
    for (let i = 0; i < pixels.length; i++) {
      const number = this.classes[i]; // 0 is no data
      if (!number) pixels[i] = 0;
      else if (this.credibility[i] < credibility) pixels[i] = unknown;
      else if (this.confidence[i] < confidences[number]) pixels[i] = ambiguous;
      else pixels[i] = values ? colours[values[i]] : 0;
    }
    this.map.getContext("2d").putImageData(this.image, 0, 0);
  }
}

/** The two canvases, which share one transform from the map's pixels to the screen's. */
class Panes {
  constructor(canvases, orientation, [, , width, height]) {
    Object.assign(this, { canvases, width, height, upright: new DOMMatrix([...orientation, 0, 0]) });
    this.sheet = Panes.box(this.upright, width, height);
    for (const canvas of canvases)
      canvas.style.aspectRatio = clamp(this.sheet.width / this.sheet.height, 0.9, 2.5);
  }

  /** The box around a rectangle at the origin, once transformed. */
  static box(matrix, width, height) {
    const corners = [
      [0, 0],
      [width, 0],
      [width, height],
      [0, height],
    ];
    return new DOMQuad(...corners.map(([x, y]) => matrix.transformPoint({ x, y }))).getBounds();
  }

  fit() {
    const { clientWidth, clientHeight } = this.canvases[0];
    const { x, y, width, height } = this.sheet;
    this.zoom = this.leastZoom = Math.min(clientWidth / width, clientHeight / height);
    this.view = new DOMMatrix()
      .translate(clientWidth / 2, clientHeight / 2)
      .scale(this.zoom)
      .translate(-x - width / 2, -y - height / 2)
      .multiply(this.upright);
  }

  /** Keep showing the same ground in canvases of another size. */
  resize() {
    const [{ clientWidth, clientHeight }, before] = [this.canvases[0], this.shown];
    this.shown = clientWidth;
    for (const canvas of this.canvases) {
      canvas.width = Math.round(clientWidth * devicePixelRatio);
      canvas.height = Math.round(clientHeight * devicePixelRatio);
    }
    if (!before) return this.fit();
    this.leastZoom *= clientWidth / before;
    this.zoomBy(clientWidth / before, 0, 0);
  }

  zoomBy(factor, x, y) {
    const zoom = clamp(this.zoom * factor, this.leastZoom, Math.max(MOST_ZOOM, this.leastZoom));
    this.view.preMultiplySelf(
      new DOMMatrix()
        .translate(x, y)
        .scale(zoom / this.zoom)
        .translate(-x, -y),
    );
    this.zoom = zoom;
  }

  /** Top, bottom, left and right of the pixels on screen. */
  get window() {
    const { clientWidth, clientHeight } = this.canvases[0];
    const { top, bottom, left, right } = Panes.box(this.view.inverse(), clientWidth, clientHeight);
    const within = (low, high, size) => [
      clamp(Math.floor(low), 0, size - 1),
      clamp(Math.ceil(high), 1, size),
    ];
    return [...within(top, bottom, this.height), ...within(left, right, this.width)];
  }

  /** The row and column at a point of a canvas, or null beside the map. */
  pixelAt(x, y) {
    const point = this.view.inverse().transformPoint({ x, y });
    const inside = point.x >= 0 && point.x < this.width && point.y >= 0 && point.y < this.height;
    return inside ? [Math.floor(point.y), Math.floor(point.x)] : null;
  }

  draw(tiles, opacity, swipe, clicked) {
    if (!this.view) return;
    const placed = new DOMMatrix().scale(devicePixelRatio).multiply(this.view);
    this.canvases.forEach((canvas, showsMap) => {
      const context = canvas.getContext("2d");
      context.reset();
      context.imageSmoothingEnabled = false;
      for (const tile of tiles) {
        context.setTransform(placed);
        context.clearRect(...tile.place);
        context.drawImage(tile.scene, ...tile.place);
        if (!showsMap) continue;
        context.save();
        context.resetTransform();
        context.beginPath();
        context.rect(swipe * canvas.width, 0, canvas.width, canvas.height);
        context.clip();
        context.setTransform(placed);
        context.globalAlpha = opacity;
        context.drawImage(tile.map, ...tile.place);
        context.restore();
      }
      if (!clicked.length) return;
      const { x, y } = this.view.transformPoint({ x: clicked[1] + 0.5, y: clicked[0] + 0.5 });
      context.setTransform(new DOMMatrix().scale(devicePixelRatio));
      context.beginPath();
      context.arc(x, y, Math.max(7, this.zoom), 0, 2 * Math.PI);
      for (const [strokeStyle, lineWidth] of [
        ["black", 4],
        ["white", 2],
      ]) {
        Object.assign(context, { strokeStyle, lineWidth }).stroke();
      }
    });
  }

  /** Drag to pan, scroll to zoom, click to pick. */
  listen(moved, picked) {
    for (const canvas of this.canvases) {
      let last, travelled;
      canvas.onpointerdown = (event) => {
        if (event.button) return;
        canvas.setPointerCapture(event.pointerId);
        [last, travelled] = [event, 0];
      };
      canvas.onpointermove = (event) => {
        if (!last) return;
        const [across, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
        [last, travelled] = [event, travelled + Math.hypot(across, down)];
        if (travelled <= DRAG) return;
        this.view.preMultiplySelf(new DOMMatrix().translate(across, down));
        moved();
      };
      canvas.onpointerup = (event) => {
        const pixel = last && travelled <= DRAG && this.pixelAt(event.offsetX, event.offsetY);
        if (pixel) picked(pixel);
      };
      canvas.onlostpointercapture = () => (last = null);
      canvas.onwheel = (event) => {
        event.preventDefault();
        this.zoomBy(2 ** clamp(-event.deltaY / 200, -1, 1), event.offsetX, event.offsetY);
        moved();
      };
    }
  }
}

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

// The scene and the map on two linked canvases. The scripts of this folder are served as one module.

const DRAG = 4; // screen pixels that a click may move
const MOST_ZOOM = 64; // screen pixels to one of the map's

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const bufferOf = (view) => view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength);
const blank = (width, height) => Object.assign(document.createElement("canvas"), { width, height });

/** The pixels that were sent: a tile of the whole map, then perhaps a finer one of a part, end to end. */
class Pixels {
  constructor(...sent) {
    let length = 0;
    this.tiles = sent.map(({ place: [left, top, width, height], shape: [rows, cols], step }) => {
      const start = length;
      length += rows * cols;
      return { left, top, right: left + width, bottom: top + height, step, cols, start, end: length };
    });
    const kinds = { scene: Uint32Array, classes: Uint16Array, confidence: Uint16Array, credibility: Uint16Array };
    for (const [name, Kind] of Object.entries(kinds)) {
      this[name] = new Kind(length);
      sent.forEach((tile, i) => this[name].set(new Kind(bufferOf(tile[name])), this.tiles[i].start));
    }
  }

  /** The index of the pixel that stands for a point of the map, or -1 beside the map. */
  indexAt(x, y) {
    for (let i = this.tiles.length - 1; i >= 0; i--) {
      const { left, top, right, bottom, step, cols, start } = this.tiles[i];
      if (x >= left && x < right && y >= top && y < bottom)
        return start + Math.floor((y - top) / step) * cols + Math.floor((x - left) / step);
    }
    return -1;
  }

  /** A pixel's row and column in the map, and its values. */
  at(index) {
    const { left, top, step, cols, start } = this.tiles.find(({ end }) => index < end);
    return {
      place: [top + step * Math.floor((index - start) / cols), left + step * ((index - start) % cols)],
      number: this.classes[index], // in the legend, from 1; 0 is no data
      confidence: this.confidence[index],
      credibility: this.credibility[index],
    };
  }

  shareKept(limits) {
    let [mapped, kept] = [0, 0];
    for (let i = 0; i < this.tiles[0].end; i++) {
      if (!this.classes[i]) continue;
      mapped++;
      if (!rejection(this.classes[i], this.confidence[i], this.credibility[i], limits)) kept++;
    }
    return kept / Math.max(mapped, 1);
  }
}

/** Why a pixel is rejected, or null if it is kept. */
function rejection(number, confidence, credibility, limits) {
  if (credibility < limits.credibility) return "unknown";
  return confidence < limits.confidences[number] ? "ambiguous" : null;
}

/** The two canvases, which share one transform from the map's pixels to the screen's. */
class Panes {
  constructor(canvases, orientation, [, , width, height]) {
    this.overlay = blank(1, 1);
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
    for (const canvas of [...this.canvases, this.overlay]) {
      canvas.width = Math.round(clientWidth * devicePixelRatio);
      canvas.height = Math.round(clientHeight * devicePixelRatio);
    }
    if (!before) return this.fit();
    this.leastZoom *= clientWidth / before;
    this.zoom *= clientWidth / before;
    this.view.preMultiplySelf(new DOMMatrix().scale(clientWidth / before));
  }

  zoomBy(factor, x = this.canvases[0].clientWidth / 2, y = this.canvases[0].clientHeight / 2) {
    const zoom = clamp(this.zoom * factor, this.leastZoom, Math.max(MOST_ZOOM, this.leastZoom));
    this.view.preMultiplySelf(
      new DOMMatrix()
        .translate(x, y)
        .scale(zoom / this.zoom)
        .translate(-x, -y),
    );
    this.zoom = zoom;
    if (factor < 1 && zoom === this.leastZoom) this.fit();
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

  /** Note which pixel each dot of the canvases shows. Painting and clicks both go by that, so they agree. */
  locate(pixels) {
    if (!this.view) return;
    const { width, height } = this.overlay;
    const { a, b, c, d, e, f } = new DOMMatrix().scale(devicePixelRatio).multiply(this.view).inverse();
    const [indices, scene] = [new Int32Array(width * height), new ImageData(width, height)];
    const dots = new Uint32Array(scene.data.buffer);
    for (let y = 0.5, dot = 0; y < height; y++)
      for (let x = 0.5; x < width; x++, dot++) {
        indices[dot] = pixels.indexAt(a * x + c * y + e, b * x + d * y + f);
        if (indices[dot] >= 0) dots[dot] = pixels.scene[indices[dot]];
      }
    Object.assign(this, { indices, scene });
    // A finger scrolls the page, unless there is some map to pan to.
    for (const { style } of this.canvases) style.touchAction = this.zoom > this.leastZoom ? "none" : "pan-y";
  }

  /** `colourOf` takes a pixel's index, and gives the 32 bits to lay over the scene. */
  draw(colourOf, opacity, swipe, ringed) {
    if (!this.view) return;
    const { width, height } = this.overlay;
    const map = new ImageData(width, height);
    const dots = new Uint32Array(map.data.buffer);
    for (let dot = 0; dot < dots.length; dot++)
      if (this.indices[dot] >= 0) dots[dot] = colourOf(this.indices[dot]);
    this.overlay.getContext("2d").putImageData(map, 0, 0);
    this.canvases.forEach((canvas, showsMap) => {
      const context = canvas.getContext("2d");
      context.reset();
      context.putImageData(this.scene, 0, 0);
      const part = [Math.round(swipe * width), 0, width, height];
      context.globalAlpha = opacity;
      if (showsMap) context.drawImage(this.overlay, ...part, ...part);
      context.globalAlpha = 1;
      if (ringed) this.ring(context, ...ringed);
    });
  }

  ring(context, row, col) {
    const { x, y } = this.view.transformPoint({ x: col + 0.5, y: row + 0.5 });
    context.scale(devicePixelRatio, devicePixelRatio);
    context.arc(x, y, Math.max(7, this.zoom), 0, 2 * Math.PI);
    Object.assign(context, { strokeStyle: "black", lineWidth: 4 }).stroke();
    Object.assign(context, { strokeStyle: "white", lineWidth: 2 }).stroke();
  }

  indexUnder({ currentTarget: canvas, clientX, clientY }) {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    const dot = (offset, size, dots) => clamp(Math.floor((offset * dots) / size), 0, dots - 1);
    const [x, y] = [dot(clientX - left, width, canvas.width), dot(clientY - top, height, canvas.height)];
    return this.indices[y * canvas.width + x];
  }

  /** Drag to pan, pinch or scroll with Ctrl to zoom, click to pick. */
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
        const index = last && travelled <= DRAG ? this.indexUnder(event) : -1;
        if (index >= 0) picked(index);
      };
      canvas.onlostpointercapture = () => (last = null);
      canvas.onwheel = (event) => {
        if (!event.ctrlKey && !event.metaKey) return; // the wheel alone scrolls the notebook
        event.preventDefault();
        this.zoomBy(2 ** clamp(-event.deltaY / 200, -1, 1), event.offsetX, event.offsetY);
        moved();
      };
    }
  }
}

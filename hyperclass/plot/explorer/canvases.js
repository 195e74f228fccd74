// The scene and the map on two linked canvases. This file and widget.js are served as one module.

const DRAG = 4; // screen pixels that a click may move
const MOST_ZOOM = 64; // screen pixels to one of the map's

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const bufferOf = (view) => view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength);
const blank = (width, height) => Object.assign(document.createElement("canvas"), { width, height });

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

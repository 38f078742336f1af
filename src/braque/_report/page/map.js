// One zoomable view of the cells. Dots are written straight into pixels, which is fast without a graphics card.

const NOWHERE = 65535;

class CellMap {
  // `handlers` get a cell's number, or -1, on `hover` and `pick`, and a test for cells on `brush`.
  constructor(view, positions, handlers) {
    Object.assign(this, { view, positions, handlers, framed: view.box, layers: [] });
    this.canvas = element("canvas", { role: "img", ariaLabel: view.title });
    this.ring = element("div", { className: "ring", hidden: true });
    this.brush = element("div", { className: "brush", hidden: true });
    this.chooser = element(
      "select",
      { ariaLabel: "Image", hidden: !view.images.length },
      ...["All images", ...view.images.map((image) => image.name)].map((name) => new Option(name)),
    );
    this.chooser.onchange = () => this.frame((view.images[this.chooser.selectedIndex - 1] ?? view).box);
    const caption = element("div", { className: "caption" }, view.title, this.chooser);
    this.node = element("div", { className: "map" }, this.canvas, this.ring, this.brush, caption);
    this.listen();
    new ResizeObserver(() => this.resize()).observe(this.node);
  }

  resize() {
    this.ratio = Math.min(Math.max(devicePixelRatio, 1.5), 2);
    this.canvas.width = Math.max(1, this.node.clientWidth * this.ratio);
    this.canvas.height = Math.max(1, this.node.clientHeight * this.ratio);
    this.image = new ImageData(this.canvas.width, this.canvas.height);
    this.cellAt = new Int32Array(this.canvas.width * this.canvas.height);
    this.frame(this.framed);
  }

  frame(box) {
    const [left, top, right, bottom] = (this.framed = box);
    const { width, height } = this.canvas;
    const caption = (this.view.images.length ? 32 : 12) * this.ratio;
    this.scale = Math.min((0.96 * width) / (right - left || 1), (0.97 * height - caption) / (bottom - top || 1));
    this.x = (width - this.scale * (left + right)) / 2;
    this.y = (height + caption - this.scale * (top + bottom)) / 2;
    this.redraw();
  }

  // Each layer has `cells`, drawn last to first; their `colours`, by cell; and whether they `standOut`.
  show(layers) {
    this.layers = layers;
    this.redraw();
  }

  redraw() {
    this.pending ||= requestAnimationFrame(() => {
      this.pending = 0;
      if (this.image) this.draw();
    });
  }

  draw() {
    const pixels = new Uint32Array(this.image.data.buffer).fill(0xffffffff);
    this.cellAt.fill(-1);
    const [, , width, height] = this.view.box;
    const spacing = this.scale * Math.sqrt((width * height || 1) / codes.length);
    const radius = Math.min(spacing * (this.view.title === "Tissue" ? 0.45 : 0.35), 4.5 * this.ratio);
    for (const { cells, colours, standOut } of this.layers) {
      const least = standOut ? this.ratio * Math.min(2, 45 / Math.sqrt(cells.length)) : 0;
      this.stamp(pixels, cells, colours, Math.max(radius, least));
    }
    const context = this.canvas.getContext("2d");
    context.putImageData(this.image, 0, 0);
    context.font = `${10 * this.ratio}px system-ui, sans-serif`;
    context.fillStyle = "#687082";
    for (const { name, box } of this.view.images) {
      const room = (box[2] - box[0]) * this.scale;
      if (context.measureText(name).width > 1.5 * room) continue;
      context.fillText(name, this.x + box[0] * this.scale, this.y + box[1] * this.scale - this.ratio, room);
    }
  }

  stamp(pixels, cells, colours, radius) {
    const { positions, cellAt, scale, x: left, y: top } = this;
    const { width, height } = this.canvas;
    const reach = Math.floor(radius);
    const dot = [];
    for (let dy = -reach; dy <= reach; dy++) {
      for (let dx = -reach; dx <= reach; dx++) if (Math.hypot(dx, dy) <= radius + 0.2) dot.push(dy * width + dx);
    }
    for (let i = cells.length - 1; i >= 0; i--) {
      const cell = cells[i];
      const x = left + positions[2 * cell] * scale;
      const y = top + positions[2 * cell + 1] * scale;
      if (x < reach || y < reach || x >= width - reach || y >= height - reach) continue;
      if (positions[2 * cell] === NOWHERE) continue;
      const centre = (y | 0) * width + (x | 0);
      for (let k = 0; k < dot.length; k++) {
        pixels[centre + dot[k]] = colours[cell];
        cellAt[centre + dot[k]] = cell;
      }
    }
  }

  nearestCell([x, y]) {
    const { width, height } = this.canvas;
    let [nearest, distance] = [-1, 8];
    for (let row = Math.max(0, y - 8); row < Math.min(height, y + 8); row++) {
      for (let column = Math.max(0, x - 8); column < Math.min(width, x + 8); column++) {
        const [cell, away] = [this.cellAt[row * width + column], Math.hypot(column - x, row - y)];
        if (cell >= 0 && away < distance) [nearest, distance] = [cell, away];
      }
    }
    return nearest;
  }

  pixelOf(cell) {
    const [x, y] = [this.positions[2 * cell], this.positions[2 * cell + 1]];
    return x === NOWHERE ? [NaN, NaN] : [this.x + x * this.scale, this.y + y * this.scale];
  }

  point(cell) {
    const [x, y] = this.pixelOf(cell);
    this.ring.hidden = Number.isNaN(x);
    Object.assign(this.ring.style, { left: `${x / this.ratio}px`, top: `${y / this.ratio}px` });
  }

  // Shows the box between two corners, and returns a test for the cells in it.
  outline(from, to) {
    const [left, top] = [Math.min(from[0], to[0]), Math.min(from[1], to[1])];
    const [width, height] = [Math.abs(from[0] - to[0]), Math.abs(from[1] - to[1])];
    for (const [side, size] of Object.entries({ left, top, width, height })) {
      this.brush.style[side] = `${size / this.ratio}px`;
    }
    this.brush.hidden = false;
    return (cell) => {
      const [x, y] = this.pixelOf(cell);
      return x >= left && x <= left + width && y >= top && y <= top + height;
    };
  }

  listen() {
    const { canvas, handlers } = this;
    const pixel = (event) => [Math.round(event.offsetX * this.ratio), Math.round(event.offsetY * this.ratio)];
    let drag = null;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      drag = { from: pixel(event), x: this.x, y: this.y, isBrush: event.shiftKey };
    };
    canvas.onpointermove = (event) => {
      const at = pixel(event);
      handlers.hover(drag ? -1 : this.nearestCell(at), event);
      if (!drag || !(drag.hasMoved ||= Math.hypot(at[0] - drag.from[0], at[1] - drag.from[1]) > 5)) return;
      if (drag.isBrush) drag.holds = this.outline(drag.from, at);
      else [this.x, this.y] = [drag.x + at[0] - drag.from[0], drag.y + at[1] - drag.from[1]];
      this.redraw();
    };
    canvas.onpointerup = (event) => {
      if (drag?.holds) handlers.brush(drag.holds);
      else if (drag && !drag.hasMoved) handlers.pick(this.nearestCell(pixel(event)));
      [drag, this.brush.hidden] = [null, true];
    };
    canvas.onpointerleave = (event) => handlers.hover(-1, event);
    canvas.ondblclick = () => {
      this.chooser.selectedIndex = 0;
      this.frame(this.view.box);
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      const [x, y] = pixel(event);
      const wanted = this.scale * Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : 0.002));
      const factor = Math.min(Math.max(wanted, 100 / NOWHERE), Math.max(this.scale, 8)) / this.scale;
      [this.scale, this.x, this.y] = [this.scale * factor, x + (this.x - x) * factor, y + (this.y - y) * factor];
      handlers.hover(-1, event);
      this.redraw();
    };
  }
}

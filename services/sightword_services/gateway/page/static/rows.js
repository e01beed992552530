// Laying pictures out in rows of equal width, each picture at its own shape.

const shape = (image) => Math.min(2.4, Math.max(0.5, image.width / image.height || 1.5));

/** A box for each image: `left`, `top`, `width` and `height`. Adding images moves only those of the last row. */
export function layOut(images, width, idealHeight, gap) {
  const boxes = [];
  for (let top = 0; boxes.length < images.length;) {
    const shapes = [];
    let [sum, height] = [0, Infinity];
    while (height > 1.15 * idealHeight && boxes.length + shapes.length < images.length) {
      shapes.push(shape(images[boxes.length + shapes.length]));
      sum += shapes.at(-1);
      height = (width - gap * (shapes.length - 1)) / sum;
    }
    height = height > 1.15 * idealHeight ? idealHeight : height;
    let left = 0;
    for (const each of shapes) {
      boxes.push({ left, top, width: each * height, height });
      left += each * height + gap;
    }
    top += height + gap;
  }
  return boxes;
}

/** The place of the first box that reaches below `y`. */
export function firstBelow(boxes, y) {
  let [low, high] = [0, boxes.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (boxes[middle].top + boxes[middle].height > y) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The place of the box above (-1) or below (1) the one at `place`. */
export function vertical(boxes, place, direction) {
  const from = boxes[place];
  let next = place;
  while (boxes[next]?.top === from.top) next += direction;
  if (!boxes[next]) return place;
  const distance = (box) => Math.abs(box.left + box.width / 2 - from.left - from.width / 2);
  const isCloser = (box) => box?.top === boxes[next].top && distance(box) < distance(boxes[next]);
  while (isCloser(boxes[next + direction])) next += direction;
  return next;
}

import { LIMBS } from "./pose.js";

const COLOURS = { face: "#ffd23f", landmark: "#3ff0d0", joint: "#6ab8ff" };
/** The canvas's longer side, whatever the picture's, so that marks are sharp and of one size. */
const LONGER_SIDE = 1280;

export function draw(canvas, picture, { faces, landmarks, joints }) {
  const zoom = LONGER_SIDE / Math.max(picture.width, picture.height);
  canvas.width = picture.width * zoom;
  canvas.height = picture.height * zoom;
  const pen = canvas.getContext("2d");
  pen.scale(zoom, zoom);
  pen.drawImage(picture, 0, 0);
  pen.lineWidth = 6 / zoom;
  const line = (colour, path) => {
    pen.strokeStyle = colour;
    pen.beginPath();
    path();
    pen.stroke();
  };
  const dot = (colour, radius, { x, y }) => {
    pen.fillStyle = colour;
    pen.beginPath();
    pen.arc(x, y, radius / zoom, 0, 2 * Math.PI);
    pen.fill();
  };

  for (const { centre, side } of faces) {
    line(COLOURS.face, () => pen.roundRect(centre.x - side / 2, centre.y - side / 2, side, side, side / 16));
  }
  for (const point of landmarks) dot(COLOURS.landmark, 2.2, point);
  for (const chain of LIMBS.map((names) => names.map((name) => joints[name]))) {
    for (const [n, joint] of chain.entries()) {
      if (!joint) continue;
      dot(COLOURS.joint, 12, joint);
      if (!chain[n + 1]) continue;
      line(COLOURS.joint, () => {
        pen.moveTo(joint.x, joint.y);
        pen.lineTo(chain[n + 1].x, chain[n + 1].y);
      });
    }
  }
}

// The detector runs only until it has found a face. From then on each frame's landmarks say where to look in the next.

import { backend, offerCamera, view } from "./camera.js";
import { detectFace, findLandmarks, regionAround } from "./face.js";
import { load as loadDetector } from "./model/detector/index.js";
import { load as loadMesh } from "./model/mesh/index.js";

const [detector, mesh] = await Promise.all([loadDetector({ backend }), loadMesh({ backend })]);
await Promise.all([detector.warmup(), mesh.warmup()]);

let region;
let searches = 0;

function draw(video, points) {
  const pen = view.getContext("2d");
  pen.drawImage(video, 0, 0);
  pen.fillStyle = "#3ff0d0";
  const side = Math.max(2, view.width / 320);
  for (const { x, y } of points) pen.fillRect(x - side / 2, y - side / 2, side, side);
}

offerCamera(async (video) => {
  if (!region) searches++;
  region ??= await detectFace(detector, video);
  const points = region && (await findLandmarks(mesh, video, region));
  region = points && regionAround(points);
  draw(video, points ?? []);
  if (!points) return `Looking for a face, on ${mesh.backend}.`;
  return `Tracking a face after ${searches} ${searches === 1 ? "search" : "searches"}, on ${mesh.backend}.`;
});

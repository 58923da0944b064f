// The camera's button, and the loop over its frames.

const $ = (id) => document.getElementById(id);
const RATE_SPAN_MS = 500;

export const view = $("view");
/** Add ?backend=wasm to the address to choose one. */
export const backend = new URLSearchParams(location.search).get("backend") ?? undefined;

const video = Object.assign(document.createElement("video"), { muted: true, playsInline: true });

function say(text) {
  if ($("status").textContent !== text) $("status").textContent = text;
}

function stop(reason) {
  for (const track of video.srcObject?.getTracks() ?? []) track.stop();
  video.srcObject = null;
  view.getContext("2d").reset();
  $("camera").textContent = "Start the camera";
  $("rate").textContent = "";
  say(reason);
}

/** Gives a function to call after each frame, with the time that it took. */
function rateMeter() {
  let [since, frames, busy] = [performance.now(), 0, 0];
  return (milliseconds) => {
    frames++;
    busy += milliseconds;
    const span = performance.now() - since;
    if (span < RATE_SPAN_MS) return;
    const rate = ((1000 * frames) / span).toFixed(1);
    $("rate").textContent = `${rate} frames a second, ${(busy / frames).toFixed(1)} ms each`;
    [since, frames, busy] = [since + span, 0, 0];
  };
}

async function watch(stream, showFrame) {
  const count = rateMeter();
  // Frames that come while one is being worked on are dropped, so the picture never lags.
  while (video.srcObject === stream) {
    // Turning a phone turns its frames.
    if (view.width !== video.videoWidth || view.height !== video.videoHeight) {
      Object.assign(view, { width: video.videoWidth, height: video.videoHeight });
    }
    const start = performance.now();
    const status = await showFrame(video);
    if (video.srcObject !== stream) return video.srcObject || view.getContext("2d").reset();
    count(performance.now() - start);
    say(status);
    await new Promise((resolve) => video.requestVideoFrameCallback(resolve));
  }
}

async function start(showFrame) {
  $("camera").disabled = true;
  let stream = null;
  try {
    stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "user" } });
    video.srcObject = stream;
    stream.getVideoTracks()[0].addEventListener("ended", () => stop("The camera went away."));
    await video.play();
  } catch (error) {
    return stop(`No camera: ${error.message}`);
  } finally {
    $("camera").disabled = false;
  }
  $("camera").textContent = "Stop the camera";
  await watch(stream, showFrame).catch((error) => video.srcObject === stream && stop(error.message));
}

/** `showFrame` draws the video's present frame on `view`, and resolves to a line of status. */
export function offerCamera(showFrame) {
  $("camera").addEventListener("click", () => (video.srcObject ? stop("The camera is off.") : start(showFrame)));
  addEventListener("pagehide", () => stop("The camera is off."));
  $("camera").disabled = false;
  say("Ready.");
}

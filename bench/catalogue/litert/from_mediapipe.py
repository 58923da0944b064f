"""Usage: from_mediapipe.py NAME FOLDER. Copies a portrait there, and the model if MediaPipe has one of that name."""

import json
import shutil
import sys
from pathlib import Path

import matplotlib.cbook
import mediapipe
import numpy as np
from google.protobuf import text_format
from mediapipe.framework import calculator_pb2
from mediapipe.framework.formats import rect_pb2
from mediapipe.python.solution_base import SolutionBase
from PIL import Image

# Around the face, in the portrait's pixels.
FACE = (110, 70, 420, 380)
MESH_SIDE = 192
MESH_GRAPH = """
input_stream: "image" input_stream: "region" input_side_packet: "with_attention" output_stream: "landmarks"
node {
  calculator: "FaceLandmarkCpu" input_stream: "IMAGE:image" input_stream: "ROI:region"
  input_side_packet: "WITH_ATTENTION:with_attention" output_stream: "LANDMARKS:landmarks"
}"""


def record_landmarks(portrait: Image.Image, folder: Path) -> None:
    """MediaPipe gets pictures of just the model's size, so that the model gets these very pixels."""
    graph = text_format.Parse(MESH_GRAPH, calculator_pb2.CalculatorGraphConfig())
    whole = rect_pb2.NormalizedRect(x_center=0.5, y_center=0.5, width=1, height=1)
    faces = []
    with SolutionBase(graph_config=graph, side_inputs={"with_attention": True}) as mesh:
        for degrees in 0, 14:
            turned = portrait.crop(FACE).rotate(degrees, Image.Resampling.BICUBIC)
            pixels = np.asarray(turned.resize((MESH_SIDE, MESH_SIDE)))
            found = mesh.process({"image": pixels, "region": whole}).landmarks.landmark
            points = [[point.x * MESH_SIDE, point.y * MESH_SIDE] for point in found]
            faces.append({"pixels": pixels.ravel().tolist(), "landmarks": points})
    (folder / "faces.json").write_text(json.dumps(faces))


def main(name: str, folder: Path) -> None:
    # The United States Navy's photograph of Grace Hopper, which is in the public domain and comes with Matplotlib.
    portrait = Image.open(matplotlib.cbook.get_sample_data("grace_hopper.jpg"))
    portrait.save(folder / "portrait.png")
    for model in Path(mediapipe.__file__).parent.glob(f"modules/*/{name}.tflite"):
        shutil.copyfile(model, folder / "model.tflite")
    if name == "face_landmark_with_attention":
        record_landmarks(portrait, folder)


main(sys.argv[1], Path(sys.argv[2]))

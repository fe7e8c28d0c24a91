"""Trains a small classifier of 5 by 3 digits, and exports it as model.mlir.

pip install torch onnx iree-base-compiler
"""

import subprocess

import torch

GLYPHS = """
### .#. ### ### #.# ### ### ### ### ###
#.# ##. ..# ..# #.# #.. #.. ..# #.# #.#
#.# .#. ### ### ### ### ### ..# ### ###
#.# .#. #.. ..# ..# ..# #.# ..# #.# ..#
### ### ### ### ..# ### ### ..# ### ###
"""
TO_LINALG = (
    "torch-onnx-to-torch-backend-pipeline,torch-backend-to-linalg-on-tensors-backend-pipeline"
)

rows = [line.split() for line in GLYPHS.strip().splitlines()]
pixels = [[[float(c == "#") for c in row[digit]] for row in rows] for digit in range(10)]
images = torch.tensor(pixels).unsqueeze(1)

torch.manual_seed(0)
model = torch.nn.Sequential(
    torch.nn.Conv2d(1, 2, 3, padding=1),
    torch.nn.ReLU(),
    torch.nn.Flatten(),
    torch.nn.Linear(30, 10),
)
optimizer = torch.optim.Adam(model.parameters(), lr=0.03)
for _ in range(300):
    optimizer.zero_grad()
    scores = model(images + 0.2 * torch.randn_like(images))
    torch.nn.functional.cross_entropy(scores, torch.arange(10)).backward()
    optimizer.step()

classifier = torch.nn.Sequential(model, torch.nn.Softmax(1)).eval()
torch.onnx.export(classifier, (images[:1],), "model.onnx", dynamo=False)
imported = subprocess.check_output(["iree-import-onnx", "model.onnx"])
lowering = ["iree-opt", f"--pass-pipeline=builtin.module({TO_LINALG})", "-o", "model.mlir"]
subprocess.run(lowering, input=imported, check=True)

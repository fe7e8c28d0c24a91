"""Draws the Mandelbrot set on a device: python draw.py [picture.ppm]"""

import sys
from pathlib import Path

import numpy as np

import gpuspv

WIDTH, HEIGHT = 720, 541

program = gpuspv.load(Path(__file__).with_name("mandelbrot.mlir"))
pixel = 3.2 / WIDTH
counts = program.render(HEIGHT, WIDTH, -2.3, pixel * (HEIGHT // 2), pixel, 300)

hue = np.sqrt(counts)[..., None] * 0.9 + np.array([3.0, 3.6, 4.2])
colours = np.where(counts[..., None] > 0, 127.5 + 127.5 * np.cos(hue), 0).astype(np.uint8)

picture = Path(sys.argv[1] if len(sys.argv) > 1 else "mandelbrot.ppm")
picture.write_bytes(f"P6 {WIDTH} {HEIGHT} 255\n".encode() + colours.tobytes())
print(f"saved {picture}; the set's area is about {np.sum(counts == 0) * pixel**2:.1f}")

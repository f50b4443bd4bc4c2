"""MNIST-C's fifteen corruptions (Mu and Gilmer, 2019), made anew from their parameters.

Each takes one 28×28 image with values in 0–1. The official archive's random draws were not
seeded, so these images resemble its own without being equal to them.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage
from skimage import feature, transform, util

Image = NDArray[np.float64]

SIDE = 28
FRACTAL_SIDE = 256


def corrupt(name: str, images: NDArray[np.uint8], seed: int) -> NDArray[np.uint8]:
    """`images` is (n, 28, 28)."""
    random = np.random.default_rng([seed, list(CORRUPTIONS).index(name)])
    corrupted = np.stack([CORRUPTIONS[name](image / 255, random) for image in images])
    return np.asarray(np.round(corrupted.clip(0, 1) * 255), np.uint8)


def _shot_noise(image: Image, random: Generator) -> Image:
    return np.asarray(random.poisson(3 * image) / 3)


def _impulse_noise(image: Image, random: Generator) -> Image:
    return np.asarray(util.random_noise(image, "s&p", rng=random, amount=0.17))


def _glass_blur(image: Image, random: Generator) -> Image:
    pixels = _blur(image, 0.7).ravel().tolist()
    places = np.tile(np.arange(SIDE * SIDE).reshape(SIDE, SIDE)[:1:-1, :1:-1].ravel(), 2)
    places = places[random.random(len(places)) < 0.5]
    partners = places - random.integers(2, size=(len(places), 2)) @ (SIDE, 1)
    for here, there in zip(places.tolist(), partners.tolist(), strict=True):
        pixels[here], pixels[there] = pixels[there], pixels[here]
    return _blur(np.reshape(pixels, image.shape), 0.7)


def _motion_blur(image: Image, random: Generator) -> Image:
    radius, angle = 10, np.radians(random.uniform(-45, 45))
    along = np.arange(2 * radius + 1)
    weights = np.exp(-0.5 * (along / 3) ** 2)
    offsets = np.rint(np.outer([np.sin(angle), np.cos(angle)], along)).astype(int)
    rows, columns = (np.arange(SIDE) + offsets[..., None]).clip(0, SIDE - 1)
    return np.asarray(np.average(image[rows[:, :, None], columns[:, None]], 0, weights))


def _shear(image: Image, random: Generator) -> Image:
    angle = 0.4 * _sign(random)
    return _warp(image, [[1, -np.sin(angle)], [0, np.cos(angle)]])


def _scale(image: Image, random: Generator) -> Image:
    return _warp(image, [[1 / 0.7, 0], [0, 1 / 0.7]])


def _rotate(image: Image, random: Generator) -> Image:
    return np.asarray(transform.rotate(image, np.degrees(0.4) * _sign(random)))


def _brightness(image: Image, random: Generator) -> Image:
    return image + 0.5


def _translate(image: Image, random: Generator) -> Image:
    return np.asarray(ndimage.shift(image, (3 * _sign(random), 3 * _sign(random)), order=0))


def _stripe(image: Image, random: Generator) -> Image:
    column = np.arange(SIDE)
    return np.where((column < 7) | (column >= 21), 1 - image, image)


def _fog(image: Image, random: Generator) -> Image:
    brightest = image.max()
    return np.asarray((image + 3 * _fractal(random)[:SIDE, :SIDE]) * brightest / (brightest + 3))


def _spatter(image: Image, random: Generator) -> Image:
    liquid = _blur(random.normal(0.65, 0.3, image.shape), 1.0)
    mask = _blur((liquid > 0.65).astype(np.float64), 1.5)
    mask[mask < 0.8] = 0
    return image * (1 - mask) + mask * 63 / 255


def _dotted_line(image: Image, random: Generator) -> Image:
    first, last = random.integers(SIDE - 1, size=2)
    rows = np.linspace(first, last, SIDE)
    return image + _line(rows) * (np.arange(SIDE) % 4 >= 2)


def _zigzag(image: Image, random: Generator) -> Image:
    column = np.arange(SIDE)
    start = random.integers(SIDE - 1)
    trend = start + random.integers(-5, 5) * (column - 2) / 23
    wave = np.abs((column - 4) % 8 - 4) - 2  # 0 at column 2; a turn every four columns
    return np.asarray(image + _line(trend + wave) * ((column >= 2) & (column <= 25)))


def _canny_edges(image: Image, random: Generator) -> Image:
    return np.asarray(feature.canny(image), dtype=np.float64)


def _sign(random: Generator) -> int:
    return int(2 * random.integers(2) - 1)


def _blur(image: Image, sigma: float) -> Image:
    return np.asarray(ndimage.gaussian_filter(image, sigma, mode="nearest"))


def _warp(image: Image, inverse: list[list[float]]) -> Image:
    """About the centre. `inverse` takes an output (column, row) to the place that it reads."""
    centre = np.full(2, (SIDE - 1) / 2)
    matrix = np.eye(3)
    matrix[:2] = np.column_stack([inverse, centre - inverse @ centre])
    return np.asarray(transform.warp(image, matrix))


def _line(rows: Image) -> Image:
    """A soft line that passes each column at the given row."""
    nearness = 1 - np.abs(np.arange(SIDE)[:, None] - rows) / 2.3
    return np.asarray(1 + np.log(nearness.clip(np.exp(-1), 1)))


def _fractal(random: Generator, decay: float = 1.4) -> Image:
    """Diamond-square on a torus, scaled to 0–1. Its noise falls by decay² with each halving."""
    grid, roughness = np.zeros((1, 1), np.float32), 1.0
    while len(grid) < FRACTAL_SIDE:
        noise = (random.random((3, *grid.shape), np.float32) - 0.5) * roughness
        across, down = grid + np.roll(grid, -1, 1), grid + np.roll(grid, -1, 0)
        centres = (across + np.roll(across, -1, 0)) / 4 + noise[0]
        finer = np.empty((2 * len(grid),) * 2, np.float32)
        finer[::2, ::2], finer[1::2, 1::2] = grid, centres
        finer[::2, 1::2] = (across + centres + np.roll(centres, 1, 0)) / 4 + noise[1]
        finer[1::2, ::2] = (down + centres + np.roll(centres, 1, 1)) / 4 + noise[2]
        grid, roughness = finer, roughness / decay**2
    return np.asarray((grid - grid.min()) / np.ptp(grid), dtype=np.float64)


CORRUPTIONS: dict[str, Callable[[Image, Generator], Image]] = {
    "shot_noise": _shot_noise,
    "impulse_noise": _impulse_noise,
    "glass_blur": _glass_blur,
    "motion_blur": _motion_blur,
    "shear": _shear,
    "scale": _scale,
    "rotate": _rotate,
    "brightness": _brightness,
    "translate": _translate,
    "stripe": _stripe,
    "fog": _fog,
    "spatter": _spatter,
    "dotted_line": _dotted_line,
    "zigzag": _zigzag,
    "canny_edges": _canny_edges,
}

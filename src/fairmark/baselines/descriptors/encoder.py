"""A pretrained neural network: one unit vector for the image, with 384 values for DINOv2-small.

It needs PyTorch and Transformers, which come with the extra `deep`. --encoder takes the name of an image model on the
Hugging Face hub, which is downloaded once, or a folder that holds such a model. Code that comes with a model is never
run. The name `dinov2` also selects this descriptor.

The whole image is used, without cropping. DINO models get it with 18 patches along its long side, which is 252 x 168
pixels for a Corel image. Other models get it stretched to their own input size. The vector is the model's pooled
output, or its class token if the files have no weights for a pooler.

The network runs on a GPU if PyTorch finds one. That has not been tested.
"""

from __future__ import annotations

import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np
from PIL import Image

from fairmark.baselines.descriptors.pixels import Pixels, Rows
from fairmark.core.errors import InputError, some
from fairmark.core.extras import how_to_add, need

PATCHES = 18  # along the long side, for DINO's models, which take any shape: 252 x 168 pixels for a Corel image
_IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}
_LOADING = threading.Lock()


def encoder_called(name: str) -> Encoder:
    """A model on the Hugging Face hub, or a folder that holds one. It is loaded once, unless the folder changes."""
    changed = max((entry.stat().st_mtime_ns for entry in os.scandir(name)), default=0) if os.path.isdir(name) else 0  # noqa: PTH112
    with _LOADING:
        return _loaded(name, changed)


@lru_cache(maxsize=2)
def _loaded(name: str, changed: int) -> Encoder:
    return Encoder(name)


class Encoder:
    """Each image goes through alone, so that its values cannot depend on the others."""

    def __init__(self, name: str) -> None:
        need("deep", "The encoder")
        try:
            self._torch, transformers = import_module("torch"), import_module("transformers")
        except ImportError as error:
            raise InputError(f"PyTorch or Transformers cannot be loaded ({error}).", how_to_add("deep")) from None
        try:
            with _quiet(transformers):
                # A model's own code is never run: it could be anyone's.
                model, found = transformers.AutoModel.from_pretrained(
                    name, trust_remote_code=False, output_loading_info=True, dtype=self._torch.float32
                )
                self._input = _IMAGENET | _preprocessing(transformers, name)
        except Exception as error:  # the hub's client and the models raise many kinds
            reason = str(error).strip().partition("\n")[0]
            raise InputError(
                f"The encoder {name} cannot be loaded ({reason}).",
                "Give a model's name on the Hugging Face hub, such as facebook/dinov2-small, or its folder.",
            ) from None
        self._model = getattr(model, "vision_model", model).eval()  # CLIP has a second half for text
        if self._model.main_input_name != "pixel_values":
            raise InputError(f"The encoder {name} does not take images.", "Name an image model.")
        # What the files lack is drawn at random. A classifier's checkpoint often has no pooler, and can do without.
        self._pools = not any("pooler" in key for key in found["missing_keys"])
        if lacking := sorted(key for key in found["missing_keys"] if "pooler" not in key):
            raise InputError(f"The encoder {name} has no weights for {some(lacking, 2)}.", "Name another model.")
        self.fingerprint = self._fingerprint()
        self._device = self._torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self._model.to(self._device)
        self._try(name)

    def of_image(self, pixels: Pixels) -> Rows:
        """The whole image, uncropped, as one row of length 1."""
        resized = Image.fromarray(pixels).resize(self._size(*pixels.shape[:2]), Image.Resampling.BICUBIC)
        values = (np.asarray(resized) / 255 - self._input["image_mean"]) / self._input["image_std"]
        batch = self._torch.from_numpy(values.astype(np.float32).transpose(2, 0, 1)[np.newaxis].copy())
        with self._torch.inference_mode():
            output = self._model(pixel_values=batch.to(self._device))
        pooled = getattr(output, "pooler_output", None) if self._pools else None
        if pooled is None:  # the class token, or the mean of a map of features
            states = output.last_hidden_state
            pooled = states[:, 0] if states.ndim == 3 else states.mean(dim=(2, 3))
        row = pooled.cpu().numpy().reshape(1, -1)
        return Rows(row / (np.linalg.norm(row) or np.float32(1)))

    def _try(self, name: str) -> None:
        """A masked autoencoder hides patches at random, and some models want more than pixels."""
        pixels = np.random.default_rng(0).integers(256, size=(16, 48, 3), dtype=np.uint8)
        try:
            first, second = (self.of_image(pixels).values for _ in range(2))
        except Exception as error:
            reason = str(error).strip().partition("\n")[0]
            raise InputError(
                f"The encoder {name} cannot describe an image ({reason}).", "Name another model."
            ) from None
        if not np.allclose(first, second, atol=1e-4):
            raise InputError(
                f"The encoder {name} gives different values each time for the same image.", "Name another model."
            )

    def _size(self, height: int, width: int) -> tuple[int, int]:
        config = self._model.config
        if config.model_type.startswith("dinov") and hasattr(config, "patch_size"):
            across, down = (max(1, round(PATCHES * side / max(height, width))) for side in (width, height))
            return across * config.patch_size, down * config.patch_size
        size = getattr(config, "image_size", 224)
        return (size, size) if isinstance(size, int) else (size[-1], size[-2])

    def _fingerprint(self) -> str:
        """Of the weights, so that no cache outlives a change to them."""
        digest = hashlib.sha256(repr((self._input, self._pools, self._size(2, 3))).encode())
        for key, weights in self._model.state_dict().items():
            if self._pools or "pooler" not in key:
                digest.update(weights.numpy().tobytes())
        return digest.hexdigest()


def _preprocessing(transformers: Any, name: str) -> dict[str, Any]:
    try:
        stated = transformers.ImageProcessingMixin.get_image_processor_dict(name)[0]
    except OSError:
        if not os.path.isdir(name):  # noqa: PTH112
            raise
        return {}
    if stated.get("do_normalize") is False:
        return {"image_mean": 0, "image_std": 1}
    return {key: stated[key] for key in _IMAGENET if stated.get(key) is not None}


@contextmanager
def _quiet(transformers: Any) -> Iterator[None]:
    logging = transformers.utils.logging
    verbosity, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()

"""Train a peer's classifier on a label raster and map an image with it: PEER IMAGE LABELS OUTPUT."""

import sys

import numpy as np
import rasterio

peer, image_path, labels_path, output = sys.argv[1:]
with rasterio.open(image_path) as image, rasterio.open(labels_path) as samples:
    pixels, labels, profile = np.moveaxis(image.read(), 0, -1), samples.read(1), image.profile
corner = pixels[: labels.shape[0], : labels.shape[1]]
features, classes, rows = corner[labels > 0], labels[labels > 0], pixels.reshape(-1, pixels.shape[2])

if peer == "likelihood":
    import spectral

    spectral.settings.show_progress = False
    mapped = spectral.GaussianClassifier(spectral.create_training_classes(corner, labels)).classify_image(pixels)
elif peer == "random-forest":
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(100, n_jobs=-1, random_state=0).fit(features, classes)
    mapped = np.concatenate([forest.predict(part) for part in np.array_split(rows, len(rows) // 2**20 + 1)])
else:
    from sklearnex.svm import SVC

    mean, spread = features.mean(axis=0), features.std(axis=0)
    machine = SVC().fit(((features - mean) / spread).astype("f4"), classes)
    mapped = machine.predict(((rows - mean) / spread).astype("f4"))

with rasterio.open(output, "w", **profile | {"count": 1, "tiled": False, "compress": "deflate", "zlevel": 1}) as file:
    file.write(mapped.reshape(pixels.shape[:2]).astype("u1"), 1)

"""Do one of the jobs of images.py with a peer, file in to file out: JOB INPUT OUTPUT."""

import subprocess
import sys

job, source, output = sys.argv[1:]

if job == "segment":
    steps = (
        f"r.in.gdal input={source} output=image && g.region raster=image.1 && "
        "i.segment group=image output=segments threshold=0.05 minsize=5 memory=1000 && "
        f"r.out.gdal -c --overwrite input=segments output={output}"
    )
    grass = ["grass", "--tmp-location", source, "--exec", "sh", "-c", steps]
    subprocess.run(grass, check=True, stderr=subprocess.DEVNULL)
elif job == "texture":
    import whitebox_workflows

    measures = "contrast,dissimilarity,homogeneity,asm,energy,entropy,mean,variance,correlation"
    tools = whitebox_workflows.WbEnvironment()
    tools.glcm_texture(
        input=tools.read_raster(source), window_size=11, angles="0", features=measures, levels=64, output_path=output
    )
else:
    import numpy as np
    import rasterio

    with rasterio.open(source) as file:
        bands, profile = file.read(), file.profile
    if job == "majority":
        from skimage.filters.rank import majority

        # Its histogram has 256 bins for bytes, and only as many as the values need for 16 bits.
        codes = majority(bands[0].astype("u2"), np.ones((5, 5), bool))
    else:
        from sklearn.cluster import KMeans

        pixels = bands.reshape(len(bands), -1).T
        sample = pixels[np.random.default_rng(0).choice(len(pixels), 100_000, replace=False)]
        fitted = KMeans(10, random_state=0).fit(sample.astype("f4"))
        codes = (
            np.concatenate([fitted.predict(part.astype("f4", order="C")) for part in np.array_split(pixels, 16)]) + 1
        )
    with rasterio.open(output, "w", **profile | {"count": 1, "compress": "deflate", "zlevel": 1}) as file:
        file.write(codes.reshape(bands.shape[1:]).astype("u1"), 1)

# The benchmark's jobs in lidR, from raw tiles and on all cores: Rscript lidr.R TASK FOLDER SCRATCH
suppressMessages(library(lidR))
arguments <- commandArgs(trailingOnly = TRUE)
task <- arguments[1]
scratch <- arguments[3]
options(lidR.progress = FALSE, warn = -1)
future::plan(future::multicore, workers = parallel::detectCores())

tiles <- readLAScatalog(file.path(arguments[2], "survey"), progress = FALSE)
opt_chunk_buffer(tiles) <- 20

forest <- function(z) {
  z <- z[z <= 120]
  above <- z[z > 0.2]
  if (length(above) == 0) above <- 0
  top <- max(above)
  densities <- vapply(0:9, function(k) mean(z > 0.2 + k * (top - 0.2) / 10), 0)
  values <- c(length(z), top, mean(above), sd(above), sd(above) / mean(above), quantile(above, 1:9 / 10), densities)
  setNames(as.list(values), paste0("m", seq_along(values)))
}

first_heights <- function(cloud) filter_first(normalize_height(cloud, tin()))

if (task == "cells") {
  opt_select(tiles) <- "xyzrc"
  cells <- catalog_map(tiles, function(cloud) {
    heights <- first_heights(cloud)
    pixel_metrics(heights, ~forest(Z), 16)
  }, .options = list(raster_alignment = 16))
  terra::writeRaster(cells, file.path(scratch, "lidr.tif"), overwrite = TRUE)
} else if (task == "plots") {
  # One read for each tile, which is many times faster than clipping each plot from the catalogue.
  opt_select(tiles) <- "xyzrc"
  plots <- read.csv(file.path(arguments[2], "plots.csv"))
  rows <- catalog_apply(tiles, function(chunk) {
    cloud <- readLAS(chunk)
    if (is.empty(cloud)) return(NULL)
    box <- sf::st_bbox(chunk)
    own <- plots[plots$x >= box[1] & plots$x < box[3] & plots$y >= box[2] & plots$y < box[4], ]
    circles <- sf::st_buffer(sf::st_as_sf(own, coords = c("x", "y"), crs = st_crs(cloud)), 9)
    sf::st_drop_geometry(polygon_metrics(first_heights(cloud), ~forest(Z), geometry = circles))
  })
  data.table::fwrite(data.table::rbindlist(rows), file.path(scratch, "lidr.csv"))
} else if (task == "rasters") {
  opt_select(tiles) <- "xyzrc"
  layers <- catalog_map(tiles, function(cloud) {
    terrain <- rasterize_terrain(cloud, 1, tin())
    c(terrain, rasterize_canopy(normalize_height(cloud, terrain), terrain, p2r()))
  }, .options = list(raster_alignment = 1))
  terra::writeRaster(layers, file.path(scratch, "lidr.tif"), overwrite = TRUE)
} else if (task == "normalize") {
  opt_output_files(tiles) <- file.path(scratch, "lidr_{*}")
  opt_laz_compression(tiles) <- TRUE
  invisible(normalize_height(tiles, tin()))
}

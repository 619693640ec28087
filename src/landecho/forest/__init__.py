"""Field sheets, plot designs, the need for tending, and estimates for stands."""

"""Pictures of arrays: charts, slices and surfaces."""

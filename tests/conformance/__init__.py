"""Op-by-op checks of the lowering, on real drivers, against independent references."""

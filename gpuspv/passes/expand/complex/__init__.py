"""Complex numbers, as vectors of two lanes: the real part, then the imaginary part."""

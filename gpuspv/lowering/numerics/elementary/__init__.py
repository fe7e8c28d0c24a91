"""Elementary functions of f32 and f64, built from basic arithmetic and 32-bit integers."""

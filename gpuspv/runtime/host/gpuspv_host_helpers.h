/* The helpers that MLIR's test programs call, with the output of MLIR's runner libraries. */
#ifndef GPUSPV_HOST_HELPERS_H
#define GPUSPV_HOST_HELPERS_H

#include <inttypes.h>
#include <stdio.h>

#include "gpuspv_host.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gpuspv_scalar {
    GPUSPV_CHARACTER, /* how upstream prints the elements of an i8 memref */
    GPUSPV_SIGNED,
    GPUSPV_UNSIGNED,
    GPUSPV_F16,
    GPUSPV_BF16,
    GPUSPV_F32,
    GPUSPV_F64
} gpuspv_scalar;

/* A memref as a helper receives it. */
typedef struct gpuspv_array {
    gpuspv_memref layout;
    unsigned char *aligned;
    gpuspv_scalar scalar;
    bool unranked;
} gpuspv_array;

/* `argument` is an unranked memref when `rank` is negative, and otherwise a descriptor. */
GPUSPV_FOR_GLUE gpuspv_array gpuspv_array_of(gpuspv_scalar scalar, size_t bytes, int64_t rank,
                                             const void *argument);

GPUSPV_FOR_GLUE void gpuspv_print_shape(gpuspv_array array);
GPUSPV_FOR_GLUE void gpuspv_print_array(gpuspv_array array);
GPUSPV_FOR_GLUE void gpuspv_fill_floats(gpuspv_array array, double value);
GPUSPV_FOR_GLUE void gpuspv_fill_integers(gpuspv_array array, int64_t value);

/* Uniform values, the same ones in every run. */
GPUSPV_FOR_GLUE void gpuspv_fill_random(gpuspv_array array, double low, double high, bool whole);

/* Whether each element is within 1e-4, plus a thousandth, of the expected one. */
GPUSPV_FOR_GLUE bool gpuspv_allclose(gpuspv_array actual, gpuspv_array expected);
GPUSPV_FOR_GLUE void gpuspv_print_allclose(gpuspv_array actual, gpuspv_array expected);

/* The number of elements that differ, or -1 if the shapes do. */
GPUSPV_FOR_GLUE int64_t gpuspv_verify(gpuspv_array actual, gpuspv_array expected);

GPUSPV_FOR_GLUE int64_t gpuspv_nanoseconds(void);

#ifdef __cplusplus
}
#endif

#endif

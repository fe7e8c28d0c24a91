/* The external function of loops.mlir. */
#include <stdint.h>
#include <stdlib.h>

typedef struct {
    float *allocated, *aligned;
    int64_t offset, sizes[1], strides[1];
} row;

void _mlir_ciface_read_row(row *result)
{
    float *data = calloc(4, sizeof *data);
    *result = (row){data, data, 0, {4}, {1}};
}

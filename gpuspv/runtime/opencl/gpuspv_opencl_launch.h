/* What the files that build OpenCL programs and dispatch their kernels share. */
#ifndef GPUSPV_OPENCL_LAUNCH_H
#define GPUSPV_OPENCL_LAUNCH_H

#include "gpuspv_opencl.h"
#include "gpuspv_spirv.h"

BEGIN_HIDDEN

/* A sub-buffer cannot start at any byte, nor overlap another that is written. So a kernel gets
 * whole buffers, and its shifted form takes the start in each, in bytes, as further arguments. */
typedef enum opencl_form {
    OPENCL_PLAIN,
    OPENCL_SHIFTED,
    OPENCL_FORMS
} opencl_form;

enum {
    OPENCL_NAME_BYTES = 80,
    OPENCL_MAX_ARGUMENTS = 255 /* of a SPIR-V function */
};

typedef struct opencl_module {
    loaded_module base;
    cl_program programs[OPENCL_FORMS]; /* each is built when first needed */
} opencl_module;

/* ---- gpuspv_opencl_spirv.c ---- */

/* Whether this form of a kernel takes the start of a param's buffer. */
bool gpuspv_opencl_takes_start(opencl_form form, const gpuspv_param *param);
uint32_t gpuspv_opencl_argument_count(opencl_form form, const gpuspv_entry *entry);
/* The name by which the driver knows an entry point. */
void gpuspv_opencl_name(const char *entry_point, char name[OPENCL_NAME_BYTES]);
/* Gives the SPIR-V of a form, whose words the caller frees. */
gpuspv_status gpuspv_opencl_adapt(gpuspv_context *ctx, const loaded_module *module,
                                  opencl_form form, spirv_words *code);

/* ---- gpuspv_opencl_foreign.c ---- */

/* The sub-buffers of one launch of a kernel from a `.spv` source. */
typedef struct foreign_views {
    uint32_t count;
    cl_mem of_argument[OPENCL_MAX_ARGUMENTS];
} foreign_views;

/* Sets such a kernel's arguments. Whatever it returns, the views are to be released, which may be
 * as soon as the kernel is queued. */
gpuspv_status gpuspv_opencl_set_foreign(opencl_context *cl, const loaded_kernel *kernel,
                                        cl_kernel handle, foreign_views *views);
void gpuspv_opencl_release_views(opencl_context *cl, const foreign_views *views);

/* ---- gpuspv_opencl_program.c ---- */

/* Builds `module->programs[form]`, unless it is there. */
gpuspv_status gpuspv_opencl_build(opencl_context *cl, opencl_module *module, opencl_form form);

END_HIDDEN

#endif

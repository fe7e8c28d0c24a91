/* The arguments of kernels from `.spv` sources. The driver gets those unchanged, so a view has to
 * be a sub-buffer. */
#include "gpuspv_opencl_launch.h"

enum {
    MOST_STRUCT_BYTES = 1024
};

static bool is_same_range(const buffer_range *a, const buffer_range *b)
{
    return a->root == b->root && a->start == b->start && a->end == b->end;
}

static gpuspv_status create_view(opencl_context *cl, const gpuspv_param *param,
                                 const buffer_range *range, cl_mem *view)
{
    const gpuspv_buffer *root = range->root;
    const size_t region[] = {(size_t)root->start + range->start, range->end - range->start};
    cl_int code;
    *view = cl->api.clCreateSubBuffer((cl_mem)(uintptr_t)root->storage, 0,
                                      CL_BUFFER_CREATE_TYPE_REGION, region, &code);
    if (code == CL_MISALIGNED_SUB_BUFFER_OFFSET) {
        cl_uint bits;
        TRY(CL_CALL(cl, clGetDeviceInfo, cl->device, CL_DEVICE_MEM_BASE_ADDR_ALIGN, sizeof bits,
                    &bits, NULL));
        return REFUSE(&cl->base, MISALIGNED_FOR_FOREIGN, param->argument, range->start,
                      (uint64_t)bits / 8);
    }
    return gpuspv_opencl_check(cl, "clCreateSubBuffer", code);
}

/* OpenCL leaves it undefined what a kernel sees of a write through an overlapping sub-buffer. */
static gpuspv_status find_memory(opencl_context *cl, const loaded_kernel *kernel, uint32_t index,
                                 foreign_views *views, cl_mem *memory)
{
    const gpuspv_param *params = kernel->entry->params, *param = &params[index];
    const buffer_range *range = &kernel->values[index].buffer;
    *memory = ((opencl_buffer *)range->root)->memory;
    bool needs_view = range->start < range->end && range->end - range->start < range->root->bytes;
    for (uint32_t i = 0; i < index; i++) {
        const buffer_range *other = &kernel->values[i].buffer;
        if (!IS_BUFFER(&params[i]) || other->root != range->root) {
            continue;
        }
        if (is_same_range(range, other)) {
            cl_mem view = views->of_argument[params[i].binding];
            *memory = view ? view : *memory;
            needs_view = false;
        } else if ((param->writes || params[i].writes) &&
                   MAX_OF(range->start, other->start) < MIN_OF(range->end, other->end)) {
            return REFUSE(&cl->base,
                          "arguments %" PRIu32 " and %" PRIu32 " overlap in part, which OpenCL "
                          "does not allow for a kernel from a .spv file that writes either",
                          params[i].argument, param->argument);
        }
    }
    if (needs_view) {
        TRY(create_view(cl, param, range, &views->of_argument[param->binding]));
        *memory = views->of_argument[param->binding];
    }
    return GPUSPV_OK;
}

static gpuspv_status set_struct(opencl_context *cl, const loaded_kernel *kernel, cl_kernel handle,
                                const gpuspv_struct *whole)
{
    char bytes[MOST_STRUCT_BYTES];
    memset(bytes, 0, whole->bytes);
    for (uint32_t i = 0; i < kernel->entry->param_count; i++) {
        const gpuspv_param *param = &kernel->entry->params[i];
        if (param->binding == whole->binding) {
            memcpy(bytes + param->offset, &kernel->values[i], param->bytes);
        }
    }
    return CL_CALL(cl, clSetKernelArg, handle, whole->binding, whole->bytes, bytes);
}

/* The structs are in the order of the params. */
gpuspv_status gpuspv_opencl_set_foreign(opencl_context *cl, const loaded_kernel *kernel,
                                        cl_kernel handle, foreign_views *views)
{
    const gpuspv_entry *entry = kernel->entry;
    views->count = entry->param_count ? entry->params[entry->param_count - 1].binding + 1 : 0;
    memset(views->of_argument, 0, views->count * sizeof *views->of_argument);
    for (uint32_t i = 0, structs = 0; i < entry->param_count; i++) {
        const gpuspv_param *param = &entry->params[i];
        const param_value *value = &kernel->values[i];
        if (i > 0 && param->binding == param[-1].binding) {
            continue;
        }
        if (structs < entry->foreign->struct_count &&
            entry->foreign->structs[structs].binding == param->binding) {
            TRY(set_struct(cl, kernel, handle, &entry->foreign->structs[structs++]));
        } else if (IS_NUMBER(param)) {
            TRY(CL_CALL(cl, clSetKernelArg, handle, param->binding, param->bytes, value));
        } else if (IS_WORKGROUP(param)) {
            TRY(CL_CALL(cl, clSetKernelArg, handle, param->binding, value->workgroup_bytes, NULL));
        } else {
            cl_mem memory;
            TRY(find_memory(cl, kernel, i, views, &memory));
            TRY(CL_CALL(cl, clSetKernelArg, handle, param->binding, sizeof memory, &memory));
        }
    }
    return GPUSPV_OK;
}

void gpuspv_opencl_release_views(opencl_context *cl, const foreign_views *views)
{
    for (uint32_t i = 0; i < views->count; i++) {
        if (views->of_argument[i]) {
            cl->api.clReleaseMemObject(views->of_argument[i]);
        }
    }
}

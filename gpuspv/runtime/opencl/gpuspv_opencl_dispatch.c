/* OpenCL kernels, and a dispatch. */
#include "gpuspv_opencl_launch.h"

typedef struct kernel_form {
    cl_kernel handle; /* null until the form is first used */
    /* The kernel keeps its arguments, so only those that change are set again. */
    struct set_argument {
        bool known;
        uint64_t bits;
    } *arguments;
    size_t checked_block[3]; /* the latest one whose subgroups were wide enough */
} kernel_form;

typedef struct opencl_kernel {
    loaded_kernel base;
    kernel_form forms[OPENCL_FORMS];
} opencl_kernel;

static gpuspv_status load_module(gpuspv_context *ctx, loaded_module *module)
{
    return gpuspv_opencl_build((opencl_context *)ctx, (opencl_module *)module, OPENCL_PLAIN);
}

static void unload_module(gpuspv_context *ctx, loaded_module *base)
{
    const opencl_module *module = (opencl_module *)base;
    for (int form = 0; form < OPENCL_FORMS; form++) {
        if (module->programs[form]) {
            ((opencl_context *)ctx)->api.clReleaseProgram(module->programs[form]);
        }
    }
}

static gpuspv_status load_form(opencl_context *cl, opencl_kernel *kernel, opencl_form form)
{
    opencl_module *module = (opencl_module *)kernel->base.module;
    kernel_form *loaded = &kernel->forms[form];
    const gpuspv_entry *entry = kernel->base.entry;
    const uint32_t count = entry->foreign ? 0 : gpuspv_opencl_argument_count(form, entry);
    if (count > OPENCL_MAX_ARGUMENTS) {
        return gpuspv_fail(&cl->base, GPUSPV_ERROR_UNSUPPORTED,
                           "with the starts of its buffers it would take %" PRIu32
                           " parameters, and SPIR-V allows %d",
                           count, OPENCL_MAX_ARGUMENTS);
    }
    TRY(gpuspv_opencl_build(cl, module, form));
    if (!loaded->arguments && !(loaded->arguments = calloc(count + 1, sizeof *loaded->arguments))) {
        return gpuspv_out_of_memory(&cl->base);
    }
    cl_int code;
    char name[OPENCL_NAME_BYTES];
    gpuspv_opencl_name(kernel->base.entry_point, name);
    loaded->handle = cl->api.clCreateKernel(
        module->programs[form], entry->foreign ? kernel->base.entry_point : name, &code);
    return gpuspv_opencl_check(cl, "clCreateKernel", code);
}

static gpuspv_status load_kernel(gpuspv_context *ctx, loaded_kernel *base)
{
    opencl_context *cl = (opencl_context *)ctx;
    opencl_kernel *kernel = (opencl_kernel *)base;
    TRY(load_form(cl, kernel, OPENCL_PLAIN));
    /* On a GPU, a kernel that needs many registers gets fewer threads than the device's limit. */
    size_t threads;
    TRY(CL_CALL(cl, clGetKernelWorkGroupInfo, kernel->forms[OPENCL_PLAIN].handle, cl->device,
                CL_KERNEL_WORK_GROUP_SIZE, sizeof threads, &threads, NULL));
    base->max_threads = (uint32_t)MIN_OF(threads, base->max_threads);
    return GPUSPV_OK;
}

static void unload_kernel(gpuspv_context *ctx, loaded_kernel *base)
{
    const opencl_kernel *kernel = (opencl_kernel *)base;
    for (const kernel_form *form = kernel->forms; form < kernel->forms + OPENCL_FORMS; form++) {
        if (form->handle) {
            ((opencl_context *)ctx)->api.clReleaseKernel(form->handle);
        }
        free(form->arguments);
    }
}

/* `bits` tells one value of the argument from another. */
static gpuspv_status set_argument(opencl_context *cl, kernel_form *form, uint32_t position,
                                  const void *data, size_t bytes, uint64_t bits)
{
    struct set_argument *set = &form->arguments[position];
    if (!set->known || set->bits != bits) {
        set->known = false;
        TRY(CL_CALL(cl, clSetKernelArg, form->handle, position, bytes, data));
        *set = (struct set_argument){true, bits};
    }
    return GPUSPV_OK;
}

static gpuspv_status set_arguments(opencl_context *cl, opencl_kernel *kernel, opencl_form form)
{
    const gpuspv_entry *entry = kernel->base.entry;
    kernel_form *loaded = &kernel->forms[form];
    for (uint32_t i = 0, next_start = entry->param_count; i < entry->param_count; i++) {
        const gpuspv_param *param = &entry->params[i];
        const param_value *value = &kernel->base.values[i];
        if (IS_NUMBER(param)) {
            TRY(set_argument(cl, loaded, i, value, param->bytes, (uint64_t)value->i64));
        } else if (IS_WORKGROUP(param)) {
            TRY(set_argument(cl, loaded, i, NULL, value->workgroup_bytes, value->workgroup_bytes));
        } else {
            const opencl_buffer *root = (opencl_buffer *)value->buffer.root;
            const uint64_t start = value->buffer.start;
            TRY(set_argument(cl, loaded, i, &root->memory, sizeof root->memory, root->serial));
            if (gpuspv_opencl_takes_start(form, param)) {
                TRY(set_argument(cl, loaded, next_start++, &start, sizeof start, start));
            }
        }
    }
    return GPUSPV_OK;
}

static opencl_form choose_form(const loaded_kernel *kernel)
{
    for (uint32_t i = 0; i < kernel->entry->param_count; i++) {
        if (kernel->entry->params[i].role == GPUSPV_ROLE_BUFFER && kernel->values[i].buffer.start) {
            return OPENCL_SHIFTED;
        }
    }
    return OPENCL_PLAIN;
}

/* OpenCL 2.1 took this function over from an extension, along with the one that takes SPIR-V. */
static gpuspv_status find_subgroup_query(opencl_context *cl, PFN_clGetKernelSubGroupInfo *query)
{
    *query = cl->api.clGetKernelSubGroupInfo;
    if (cl->create_program != cl->api.clCreateProgramWithIL) {
        cl_platform_id platform;
        TRY(CL_CALL(cl, clGetDeviceInfo, cl->device, CL_DEVICE_PLATFORM, sizeof platform, &platform,
                    NULL));
        void *address = cl->api.clGetExtensionFunctionAddressForPlatform(
            platform, "clGetKernelSubGroupInfoKHR");
        memcpy(query, &address, sizeof address);
    }
    return *query ? GPUSPV_OK
                  : gpuspv_fail(&cl->base, GPUSPV_ERROR_UNSUPPORTED,
                                "the driver cannot tell the size of its subgroups");
}

static gpuspv_status check_subgroups(opencl_context *cl, const loaded_kernel *kernel,
                                     kernel_form *form, const size_t block[3])
{
    static const cl_kernel_sub_group_info questions[] = {CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE,
                                                         CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE};
    size_t answers[2];
    PFN_clGetKernelSubGroupInfo query;
    TRY(find_subgroup_query(cl, &query));
    for (int i = 0; i < 2; i++) {
        const cl_int code = query(form->handle, cl->device, questions[i], 3 * sizeof *block, block,
                                  sizeof answers[i], &answers[i], NULL);
        TRY(gpuspv_opencl_check(cl, "clGetKernelSubGroupInfo", code));
    }
    /* More subgroups than the threads would fill mean that each row of the block has its own. */
    const size_t size = answers[0], count = answers[1];
    const bool ends_with_rows = (count - 1) * size >= BLOCK_THREADS(block);
    TRY(gpuspv_check_subgroup_size(&cl->base, kernel,
                                   ends_with_rows ? MIN_OF(size, block[0]) : size));
    memcpy(form->checked_block, block, sizeof form->checked_block);
    return GPUSPV_OK;
}

static gpuspv_status enqueue(opencl_context *cl, const loaded_kernel *kernel, cl_kernel handle,
                             const size_t global[3], const size_t local[3])
{
    TRY(CL_CALL(cl, clEnqueueNDRangeKernel, cl->queue, handle, 3, NULL, global, local, 0, NULL,
                gpuspv_opencl_next_event(cl)));
    return gpuspv_opencl_track(cl, kernel->table->name);
}

static gpuspv_status launch(gpuspv_context *ctx, loaded_kernel *base)
{
    opencl_context *cl = (opencl_context *)ctx;
    opencl_kernel *kernel = (opencl_kernel *)base;
    size_t global[3], local[3];
    uint64_t groups = 1;
    for (int axis = 0; axis < 3; axis++) {
        const uint64_t threads = (uint64_t)base->grid[axis] * base->block[axis];
        groups *= base->grid[axis];
        if (groups > UINT32_MAX) {
            return REFUSE(ctx, "the grid has more workgroups than OpenCL drivers can count");
        }
        local[axis] = base->block[axis];
        global[axis] = (size_t)threads;
    }
    if (base->entry->private_memory) {
        TRY(gpuspv_opencl_check_stack(cl, base->entry->private_memory, BLOCK_THREADS(base->block)));
    }
    const opencl_form form = base->entry->foreign ? OPENCL_PLAIN : choose_form(base);
    kernel_form *loaded = &kernel->forms[form];
    if (!loaded->handle) {
        TRY(load_form(cl, kernel, form));
    }
    if (base->entry->min_subgroup_size && memcmp(loaded->checked_block, local, sizeof local) != 0) {
        TRY(check_subgroups(cl, base, loaded, local));
    }
    if (!base->entry->foreign) {
        TRY(set_arguments(cl, kernel, form));
        return enqueue(cl, base, loaded->handle, global, local);
    }
    foreign_views views;
    gpuspv_status status = gpuspv_opencl_set_foreign(cl, base, loaded->handle, &views);
    if (status == GPUSPV_OK) {
        status = enqueue(cl, base, loaded->handle, global, local);
    }
    gpuspv_opencl_release_views(cl, &views);
    return status;
}

const launcher gpuspv_opencl_launcher = {
    .module_bytes = sizeof(opencl_module),
    .kernel_bytes = sizeof(opencl_kernel),
    .max_index = INT64_MAX,
    .unreported = "SignedZeroInfNanPreserve SPV_KHR_float_controls",
    .load_module = load_module,
    .unload_module = unload_module,
    .load_kernel = load_kernel,
    .unload_kernel = unload_kernel,
    .launch = launch,
};

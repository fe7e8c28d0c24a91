/* Builds OpenCL programs, through the on-disk cache. */
#include "gpuspv_opencl_launch.h"

#include <stdio.h>

enum {
    OP_SPEC_CONSTANT = 50,
    DECORATION_SPEC_ID = 1,
    SPEC_ID_IS_INTEL_CPU = 0, /* of padding_barriers.py */
    SPEC_ID_IS_GPU = 1,       /* of unconditional_barriers.py */
    SPEC_IDS = 2,
    MODE_VECTOR_TYPE_HINT = 30,
    HINT_INT4 = 4 << 16 | 2
};

static cl_program load_cached_program(opencl_context *cl, uint64_t key)
{
    size_t bytes;
    void *data = gpuspv_cache_load(&cl->base, key, &bytes);
    if (!data) {
        return NULL;
    }
    const unsigned char *binary = data;
    cl_program program =
        cl->api.clCreateProgramWithBinary(cl->context, 1, &cl->device, &bytes, &binary, NULL, NULL);
    free(data);
    if (program && cl->api.clBuildProgram(program, 1, &cl->device, cl->build_options, NULL, NULL) !=
                       CL_SUCCESS) {
        cl->api.clReleaseProgram(program);
        return NULL;
    }
    return program;
}

/* An adopted context with several devices has several sizes to give, so it is not cached. */
static void store_program(opencl_context *cl, uint64_t key, cl_program program)
{
    size_t bytes = 0;
    cl->api.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL);
    void *binary = bytes ? malloc(bytes) : NULL;
    if (binary && cl->api.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary,
                                           NULL) == CL_SUCCESS) {
        gpuspv_cache_store(&cl->base, key, binary, bytes);
    }
    free(binary);
}

/* The caller frees the result, which may be NULL. */
static char *build_log(opencl_context *cl, cl_program program)
{
    size_t bytes = 0;
    if (program) {
        cl->api.clGetProgramBuildInfo(program, cl->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    }
    char *log = bytes ? calloc(bytes + 1, 1) : NULL;
    if (log) {
        cl->api.clGetProgramBuildInfo(program, cl->device, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    }
    return log;
}

static gpuspv_status reject_program(opencl_context *cl, cl_program program, cl_int code)
{
    char *log = build_log(cl, program);
    gpuspv_fail(&cl->base, GPUSPV_ERROR_UNSUPPORTED,
                "the driver cannot build it (OpenCL error %d) %s", (int)code, log ? log : "");
    free(log);
    return GPUSPV_ERROR_UNSUPPORTED;
}

static gpuspv_status compile(opencl_context *cl, const spirv_words *code, cl_program *program)
{
    cl_int result;
    *program =
        cl->create_program(cl->context, code->words, code->count * sizeof *code->words, &result);
    if (result == CL_INVALID_VALUE) {
        return reject_program(cl, NULL, result);
    }
    TRY(gpuspv_opencl_check(cl, "clCreateProgramWithIL", result));
    result = cl->api.clBuildProgram(*program, 1, &cl->device, cl->build_options, NULL, NULL);
    if (result == CL_BUILD_PROGRAM_FAILURE) {
        return reject_program(cl, *program, result);
    }
    return gpuspv_opencl_check(cl, "clBuildProgram", result);
}

static bool uses_subgroups(const gpuspv_variant *variant)
{
    for (uint32_t i = 0; i < variant->need_count; i++) {
        const char *need = variant->needs[i];
        if (strstr(need, "Group") == need || strcmp(need, "subgroups") == 0) {
            return true;
        }
    }
    return false;
}

/* Intel's CPU driver gives subgroups of one lane to a kernel that it fails to vectorise, as when
 * its optimiser has made a loop with two entries. If the kernel says that it works on vectors, the
 * driver emulates whole subgroups instead. So each such kernel is built again with that hint. */
static gpuspv_status restore_subgroups(opencl_context *cl, const spirv_words *code,
                                       cl_program *program)
{
    char *log = build_log(cl, *program);
    spirv_words hints = {0};
    size_t modes = SPIRV_HEADER_WORDS;
    for (size_t i = modes; log && i < code->count; i += LENGTH(&code->words[i])) {
        const uint32_t *at = &code->words[i];
        if (OPCODE(at) == OP_ENTRY_POINT) {
            char failure[OPENCL_NAME_BYTES + 32];
            snprintf(failure, sizeof failure, "\"%s\" was not vectorized", (const char *)&at[3]);
            if (strstr(log, failure)) {
                EMIT(&hints, OP_EXECUTION_MODE, at[2], MODE_VECTOR_TYPE_HINT, HINT_INT4);
            }
            modes = i + LENGTH(at);
        }
    }
    free(log);
    if (!hints.count && !hints.failed) {
        return GPUSPV_OK;
    }
    spirv_words hinted = {.failed = hints.failed};
    gpuspv_spirv_append(&hinted, code->words, modes);
    gpuspv_spirv_append(&hinted, hints.words, hints.count);
    gpuspv_spirv_append(&hinted, code->words + modes, code->count - modes);
    cl->api.clReleaseProgram(*program);
    *program = NULL;
    const gpuspv_status status =
        hinted.failed ? gpuspv_out_of_memory(&cl->base) : compile(cl, &hinted, program);
    free(hints.words);
    free(hinted.words);
    return status;
}

static gpuspv_status set_constant(opencl_context *cl, uint32_t spec_id, uint32_t *value)
{
    const gpuspv_device_kind kind = cl->base.device.kind;
    if (spec_id == SPEC_ID_IS_GPU) {
        *value = kind == GPUSPV_DEVICE_DISCRETE_GPU || kind == GPUSPV_DEVICE_INTEGRATED_GPU;
    } else if (spec_id == SPEC_ID_IS_INTEL_CPU && kind == GPUSPV_DEVICE_CPU) {
        char version[256];
        TRY(CL_CALL(cl, clGetDeviceInfo, cl->device, CL_DEVICE_VERSION, sizeof version, version,
                    NULL));
        *value = strstr(version, " (Build ") != NULL;
    }
    return GPUSPV_OK;
}

/* Tells a module's workarounds which kind of driver it has, by their specialization constants. */
static gpuspv_status specialize(opencl_context *cl, spirv_words *code)
{
    uint32_t constants[SPEC_IDS] = {0};
    for (uint32_t *at = code->words + SPIRV_HEADER_WORDS; OPCODE(at) != OP_FUNCTION;
         at += LENGTH(at)) {
        for (uint32_t spec_id = 0; spec_id < SPEC_IDS; spec_id++) {
            if (OPCODE(at) == OP_DECORATE && at[2] == DECORATION_SPEC_ID && at[3] == spec_id) {
                constants[spec_id] = at[1];
            } else if (OPCODE(at) == OP_SPEC_CONSTANT && at[2] == constants[spec_id]) {
                TRY(set_constant(cl, spec_id, &at[3]));
            }
        }
    }
    return GPUSPV_OK;
}

static gpuspv_status build(opencl_context *cl, const gpuspv_variant *variant, spirv_words *code,
                           cl_program *program)
{
    if (!IS_FOREIGN(variant)) {
        TRY(specialize(cl, code));
    }
    const size_t bytes = code->count * sizeof *code->words;
    const uint64_t key = cl->base.cache ? gpuspv_hash(cl->driver_hash, code->words, bytes) : 0;
    *program = cl->base.cache ? load_cached_program(cl, key) : NULL;
    if (*program) {
        return GPUSPV_OK;
    }
    TRY(compile(cl, code, program));
    if (uses_subgroups(variant)) {
        TRY(restore_subgroups(cl, code, program));
    }
    if (cl->base.cache) {
        store_program(cl, key, *program);
    }
    return GPUSPV_OK;
}

gpuspv_status gpuspv_opencl_build(opencl_context *cl, opencl_module *module, opencl_form form)
{
    if (module->programs[form]) {
        return GPUSPV_OK;
    }
    spirv_words code;
    cl_program program = NULL;
    TRY(gpuspv_opencl_adapt(&cl->base, &module->base, form, &code));
    const gpuspv_status status = build(cl, module->base.variant, &code, &program);
    free(code.words);
    if (status == GPUSPV_OK) {
        module->programs[form] = program;
    } else if (program) {
        cl->api.clReleaseProgram(program);
    }
    return status;
}

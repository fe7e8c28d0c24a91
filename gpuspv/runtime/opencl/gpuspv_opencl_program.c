/* Builds OpenCL programs, through the on-disk cache. */
#include "gpuspv_opencl_launch.h"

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

static gpuspv_status reject_program(opencl_context *cl, cl_program program, cl_int code)
{
    size_t bytes = 0;
    if (program) {
        cl->api.clGetProgramBuildInfo(program, cl->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    }
    char *log = bytes ? calloc(bytes + 1, 1) : NULL;
    if (log) {
        cl->api.clGetProgramBuildInfo(program, cl->device, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    }
    gpuspv_fail(&cl->base, GPUSPV_ERROR_UNSUPPORTED,
                "the driver cannot build it (OpenCL error %d) %s", (int)code, log ? log : "");
    free(log);
    return GPUSPV_ERROR_UNSUPPORTED;
}

static gpuspv_status build(opencl_context *cl, const spirv_words *code, cl_program *program)
{
    const size_t bytes = code->count * sizeof *code->words;
    const uint64_t key = cl->base.cache ? gpuspv_hash(cl->driver_hash, code->words, bytes) : 0;
    *program = cl->base.cache ? load_cached_program(cl, key) : NULL;
    if (*program) {
        return GPUSPV_OK;
    }
    cl_int result;
    *program = cl->create_program(cl->context, code->words, bytes, &result);
    if (result == CL_INVALID_VALUE) {
        return reject_program(cl, NULL, result);
    }
    TRY(gpuspv_opencl_check(cl, "clCreateProgramWithIL", result));
    result = cl->api.clBuildProgram(*program, 1, &cl->device, cl->build_options, NULL, NULL);
    if (result == CL_BUILD_PROGRAM_FAILURE) {
        return reject_program(cl, *program, result);
    }
    TRY(gpuspv_opencl_check(cl, "clBuildProgram", result));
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
    cl_program program;
    TRY(gpuspv_opencl_adapt(&cl->base, &module->base, form, &code));
    const gpuspv_status status = build(cl, &code, &program);
    free(code.words);
    if (status == GPUSPV_OK) {
        module->programs[form] = program;
    } else if (program) {
        cl->api.clReleaseProgram(program);
    }
    return status;
}

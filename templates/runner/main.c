/* A program's glue, with the one function for Python that differs from program to program. */
#include "program.c"
#include "program.h"

gpuspv_status gpuspv_runner_open_program(gpuspv_program *program, gpuspv_api api, int must_fit,
                                         gpuspv_context **result);

gpuspv_status gpuspv_runner_open(gpuspv_api api, int must_fit, gpuspv_context **result)
{
    return gpuspv_runner_open_program(GPUSPV_PROGRAM, api, must_fit, result);
}

"""CPU drivers crash on large private arrays, so each gives the right result or a status."""

import pytest

from tests.support.commands import PYTHON_BIN, gpuspv, run

TARGETS = {"vulkan": "--target=vulkan1.0", "opencl": "--target=opencl1.2"}

PROGRAM = """
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 256 : index
  %count = arith.constant COUNT : index
  %last = arith.subi %count, %c1 : index
  %y = memref.alloc() : memref<256xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %own = memref.alloca() : memref<COUNTxi32>
    scf.for %i = %c0 to %count step %c1 {
      %sum = arith.addi %i, %tx : index
      %value = arith.index_cast %sum : index to i32
      memref.store %value, %own[%i] : memref<COUNTxi32>
    }
    gpu.barrier
    %place = arith.subi %last, %tx : index
    %found = memref.load %own[%place] : memref<COUNTxi32>
    memref.store %found, %y[%tx] : memref<256xi32>
    gpu.terminator
  }
  %thread = arith.subi %threads, %c1 : index
  %result = memref.load %y[%thread] : memref<256xi32>
  vector.print %result : i32
  return
}
"""


def program(folder, count):
    path = folder / "private.mlir"
    path.write_text(PROGRAM.replace("COUNT", str(count)))
    return path


@pytest.mark.also_on("swiftshader")
def test_a_block_with_more_than_a_usual_stack_of_arrays(tmp_path, api):
    assert gpuspv("run", program(tmp_path, 8192), TARGETS[api], api=api).stdout == "8191\n"


@pytest.mark.also_on("swiftshader")
def test_arrays_beyond_the_drivers_limit_are_refused(tmp_path, api):
    result = gpuspv("run", program(tmp_path, 1 << 20), TARGETS[api], api=api, status=1)
    assert "bytes of private memory" in result.stderr


def test_what_lavapipe_cannot_compile_goes_to_pocl(tmp_path, both_drivers):
    source = program(tmp_path, 65536)
    result = gpuspv("run", source, *TARGETS.values(), api="vulkan", env=both_drivers)
    assert result.stdout == "65535\n"


def test_the_stack_is_measured_when_the_application_started_the_driver(tmp_path):
    script = """if True:
        import ctypes, sys, gpuspv
        from gpuspv.runner import RunError
        loader, platform = ctypes.CDLL("libOpenCL.so.1"), ctypes.c_void_p()
        loader.clGetPlatformIDs(1, ctypes.byref(platform), None)
        loader.clGetDeviceIDs(platform, ctypes.c_uint64(1), 0, None, ctypes.byref(ctypes.c_uint()))
        try:
            gpuspv.load(sys.argv[1], targets="opencl1.2").main()
        except RunError as error:
            print(error)
    """
    limited = ["sh", "-c", 'ulimit -s 8192; exec "$@"', "sh", PYTHON_BIN / "python"]
    output = run(*limited, "-c", script, program(tmp_path, 8192), api="opencl").stdout
    assert "use a smaller block" in output

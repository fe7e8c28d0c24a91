# cmake -B build && cmake --build build && build/squares
cmake_minimum_required(VERSION 3.20)
project(squares C)

find_program(GPUSPV gpuspv REQUIRED)

set(kernels "${CMAKE_CURRENT_SOURCE_DIR}/squares.mlir")
set(folder "${CMAKE_CURRENT_BINARY_DIR}/demo")
set(compile "${GPUSPV}" compile ${kernels} --target portable
    --glue demo -o "${folder}")

# The outputs' names follow from the command line, so they are known before the build.
# They can change with gpuspv's version, and an upgrade rewrites the command.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${GPUSPV}")
execute_process(COMMAND ${compile} --list-outputs
    OUTPUT_VARIABLE outputs OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" outputs "${outputs}")
list(TRANSFORM outputs PREPEND "${folder}/")

# gpuspv rewrites only the files that change, so a stamp records that it ran.
set(stamp "${folder}/demo.stamp")
add_custom_command(OUTPUT "${stamp}"
    BYPRODUCTS ${outputs}
    COMMAND ${compile} --depfile "${folder}/demo.d" --depfile-target "${stamp}"
    COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}"
    DEPENDS ${kernels}
    DEPFILE "${folder}/demo.d"
    COMMENT "Compiling the kernels"
    VERBATIM)
add_custom_target(demo_kernels DEPENDS "${stamp}")

add_executable(squares main.c ${outputs})
add_dependencies(squares demo_kernels)
target_compile_features(squares PRIVATE c_std_11)
target_include_directories(squares PRIVATE "${folder}")
target_link_libraries(squares PRIVATE ${CMAKE_DL_LIBS} $<$<BOOL:${UNIX}>:m>)

# meson setup build && meson compile -C build && build/squares
project('squares', 'c', default_options: ['c_std=c11'], meson_version: '>= 0.62')

gpuspv = find_program('gpuspv')
kernels = files('squares.mlir')
options = ['--target', 'portable', '--glue', 'demo']

# The outputs' names follow from the command line, so they are known before the build.
listing = run_command(gpuspv, 'compile', kernels, options, '-o', '.', '--list-outputs', check: true)

demo = custom_target(
  'demo',
  input: kernels,
  output: listing.stdout().strip().split('\n'),
  depfile: 'demo.d',
  command: [gpuspv, 'compile', '@INPUT@', options, '-o', '@OUTDIR@', '--depfile', '@DEPFILE@'],
)

libm = meson.get_compiler('c').find_library('m', required: false)
executable('squares', 'main.c', demo, dependencies: [dependency('dl', required: false), libm])

# The toolchain's clang, on the standard library of its GCC, which the prebuilt libraries use. Only clang has libFuzzer.
execute_process(COMMAND $ENV{CXX} -print-libgcc-file-name OUTPUT_VARIABLE libgcc OUTPUT_STRIP_TRAILING_WHITESPACE)
execute_process(COMMAND $ENV{CXX} -print-sysroot OUTPUT_VARIABLE CMAKE_SYSROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(GET libgcc PARENT_PATH gcc_directory)
set(toolchain $ENV{CMAKE_PREFIX_PATH})

set(CMAKE_CXX_COMPILER ${toolchain}/bin/clang++-22)
set(CMAKE_CXX_FLAGS_INIT "--gcc-install-dir=${gcc_directory} -isystem ${toolchain}/include")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-L${toolchain}/lib -Wl,-rpath,${toolchain}/lib")

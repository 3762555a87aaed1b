# The headers that handler plugins are built against, and the package that finds them once they are installed.
add_library(erne_plugin INTERFACE)
target_include_directories(erne_plugin INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(erne_plugin INTERFACE cxx_std_17)
# On a cluster, a plugin is loaded into a JVM, whose C++ runtime may be older than the plugin's.
# Erne itself uses these headers too, and must share one runtime with its libraries.
set(own_runtime -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
target_link_options(erne_plugin INTERFACE "$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY>:${own_runtime}>")
set_target_properties(erne_plugin PROPERTIES EXPORT_NAME plugin)

install(DIRECTORY include/erne DESTINATION include COMPONENT headers)
install(TARGETS erne_plugin EXPORT Erne COMPONENT headers)
install(EXPORT Erne NAMESPACE Erne:: FILE ErneConfig.cmake DESTINATION share/cmake/Erne COMPONENT headers)

# The tests build the example outside the tree. This target has the linter look at it.
add_library(erne_example_plugin MODULE EXCLUDE_FROM_ALL examples/plugin/audit.cpp)
target_link_libraries(erne_example_plugin PRIVATE erne_plugin)

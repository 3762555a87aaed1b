# What every kind of package has. It expects the jars that scripts/runner_jars.py makes.
install(TARGETS erne RUNTIME DESTINATION bin COMPONENT program)
install(TARGETS erne_host LIBRARY DESTINATION lib COMPONENT program)

foreach(jar IN ITEMS erne-flink erne-flink-sql erne-spark)
  install(FILES ${CMAKE_BINARY_DIR}/lib/erne/${jar}.jar DESTINATION lib/erne COMPONENT files)
endforeach()
install(DIRECTORY apps docs examples packaging DESTINATION share/erne COMPONENT files)
install(FILES README.md LICENSE ARCHITECTURE.md CONTRIBUTING.md DESTINATION share/erne COMPONENT files)
install(FILES packaging/erne.service DESTINATION lib/systemd/system COMPONENT files)

function(erne_completion shell file)
  cmake_path(GET file PARENT_PATH directory)
  install(CODE "
    file(MAKE_DIRECTORY \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${directory}\")
    execute_process(COMMAND \"$<TARGET_FILE:erne>\" completion ${shell}
      OUTPUT_FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${file}\" COMMAND_ERROR_IS_FATAL ANY)" COMPONENT files)
endfunction()
erne_completion(bash share/bash-completion/completions/erne)
erne_completion(zsh share/zsh/site-functions/_erne)
erne_completion(fish share/fish/vendor_completions.d/erne.fish)

add_executable(bare_consumer bare_consumer.cpp)
target_link_libraries(bare_consumer PRIVATE ${RDKAFKA})
target_include_directories(bare_consumer SYSTEM PRIVATE ${OPENSSL_INCLUDE_DIR})

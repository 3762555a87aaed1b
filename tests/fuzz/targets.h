#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "format/row_decoder.h"

/// Each target takes any bytes. It aborts if Erne breaks a promise about them.
namespace erne::fuzz {

void hocon(std::string_view input);
void sql(std::string_view input);
void siddhiql(std::string_view input);
void bracket_query(std::string_view input);
void parameter_query(std::string_view input);
void csv(std::string_view input);
void json_lines(std::string_view input);
void binlog(std::string_view input);
void pgoutput(std::string_view input);
void checkpoint(std::string_view input);

/// From `name type; name type`.
TablePtr table_with(std::string_view columns);
std::string json_rows(const Batch& batch);
SourcePtr source_with(std::string_view text);
void expect_same(std::string_view found, std::string_view wanted);
/// An error has a message, and can be shown with its place.
void expect_clear(const Error& error);

}  // namespace erne::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);  // NOLINT(readability-identifier-naming)

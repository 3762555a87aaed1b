#pragma once

#include "base/file.h"
#include "foreign/sql_script.h"

namespace erne::foreign {

/// The arguments of `spark-submit`, with a listener's properties.
struct SparkCommand {
  std::vector<std::string> arguments;
  /// The arguments may name it.
  Descriptor properties_file;
};

/// Adds those that the user has set nowhere: not by --conf, nor in the properties file that Spark will read. Secrets go
/// into a copy of that file, in memory, since a command line is for all to see.
Result<SparkCommand> with_properties(std::vector<std::string> arguments, const Properties& wanted,
                                     const fs::path& spark_home, Diagnostics& diagnostics);

}  // namespace erne::foreign

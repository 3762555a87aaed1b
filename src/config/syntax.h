#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "config/node.h"

/// HOCON as written, before merging and substitution. Only the parser and the resolver use it.
namespace erne::config {

enum class Dialect : uint8_t {
  /// Paths are separated by `.`.
  Hocon,
  /// Paths are separated by `->`, so `job.mode` is one key. The plugins in `source`, `transform` and `sink` are a list.
  SeaTunnel,
  /// No comments, unquoted text, substitutions or repeated keys.
  Json,
};

using Path = std::vector<std::string>;

struct Assignment;

struct Syntax {
  enum class Form : uint8_t { Scalar, Space, Substitution, Concatenation, List, Object };

  Form form = Form::Scalar;
  /// A Scalar or Space as a value; of the other forms, only the span.
  Node node;
  Path path;
  /// Of a substitution in an included file: the path that it has when the file is put in place.
  Path included_path;
  bool optional = false;
  std::vector<Syntax> parts;
  std::vector<Assignment> assignments;
};

struct Assignment {
  std::string key;
  Span key_span;
  Syntax value;
};

inline constexpr size_t kMostNesting = 64;

/// Gives a file that is to be included, or null if there is none.
using Includer = std::function<Result<SourcePtr>(const std::string& path)>;
Result<SourcePtr> include_from_disk(const std::string& path);

/// Parses a whole document, with the files that it includes.
Result<Syntax> parse_syntax(const SourcePtr& source, Dialect dialect, const Includer& includer);

}  // namespace erne::config

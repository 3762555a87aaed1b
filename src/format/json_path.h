#pragma once

#include <functional>
#include <optional>

#include "format/json_document.h"

namespace erne::json {

/// A path in the dialect of Jayway's JsonPath, such as `$.orders[?(@.total > 10)].id`.
class Path {
 public:
  struct Found {
    Document::Form form = Document::Form::Null;
    /// A string's content, or else JSON.
    std::string text;
  };

  static Result<Path> parse(std::string_view text);

  /// A path that may lead to several items always finds an array.
  [[nodiscard]] std::optional<Found> find(const Document& document) const;

  /// The JSON of each item that it leads to, or of each element if that is one array. An item that lacks the last names
  /// of the path gives nothing, so that the results of several paths stay side by side.
  [[nodiscard]] std::vector<std::optional<std::string>> find_each(const Document& document) const;

 private:
  friend class PathParser;
  /// Adds what one item leads to.
  using Step = std::function<void(const Document& document, size_t item, std::vector<size_t>& next)>;

  [[nodiscard]] std::vector<size_t> follow(const Document& document, size_t from) const;
  [[nodiscard]] std::optional<Found> summarize(const Document& document, size_t item) const;

  std::vector<Step> steps_;
  /// The places of those that take one name.
  std::vector<size_t> member_steps_;
  bool leads_to_several_ = false;
  bool scans_ = false;
  /// With several names in its last brackets, it finds an object with those.
  std::vector<std::string> picked_keys_;
  /// Such as `length`.
  std::string function_;
};

}  // namespace erne::json

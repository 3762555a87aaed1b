#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace erne {

/// A regular expression as Java writes it, for text that is UTF-8. Any thread may use it, with one Search at a time.
class Regex {
 public:
  /// `i` ignores case and `c` heeds it, `n` lets a dot match a line break, and `m` makes ^ and $ match at one.
  static Result<Regex> compile(std::string_view pattern, std::string_view flags = "");

  [[nodiscard]] size_t groups() const { return groups_; }

  /// Whether it matches all of a name, which may be any bytes. So does a search that gives up, so that nothing is left
  /// out.
  [[nodiscard]] bool matches(std::string_view name) const;

  /// Goes through the matches in one text.
  class Search {
   public:
    Search(const Regex& regex, std::string_view text, size_t from = 0) : regex_(regex), text_(text), next_(from) {}

    bool find();
    /// Of the match that was found. Group 0 is all of it, and one that took no part is nothing.
    [[nodiscard]] std::optional<std::string_view> group(size_t number) const;
    [[nodiscard]] size_t begin() const { return bounds_[0]; }
    [[nodiscard]] size_t end() const { return bounds_[1]; }
    /// Fails if `find` gave up, and did not just find nothing.
    [[nodiscard]] Status status() const;

   private:
    const Regex& regex_;
    std::string_view text_;
    size_t next_;
    const size_t* bounds_ = nullptr;
    bool gave_up_ = false;
  };

  /// Text with `$1` or `${name}` for groups, and a backslash before what is to stay as it is.
  struct Replacement {
    struct Part {
      std::string text;
      std::optional<size_t> group;
    };
    std::vector<Part> parts;
  };
  [[nodiscard]] Result<Replacement> replacement(std::string_view text) const;
  /// Stops early once `out` has more than `most_bytes`.
  Status replace(std::string_view text, const Replacement& with, bool only_first, size_t most_bytes,
                 std::string& out) const;
  /// The last of `most_pieces` takes the rest. Without that limit, empty pieces at the end are dropped.
  [[nodiscard]] Result<std::vector<std::string_view>> split(std::string_view text,
                                                            std::optional<size_t> most_pieces) const;

 private:
  std::shared_ptr<void> code_;
  size_t groups_ = 0;
};

}  // namespace erne

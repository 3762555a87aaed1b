#pragma once

#include "connector/file/read_plan.h"
#include "format/byte_stream.h"

namespace erne::file {

/// What one file holds once it is unpacked: itself, or the members of an archive. Text comes as UTF-8, and JSON with a
/// row on each line.
class Contents {
 public:
  struct Part {
    /// For messages.
    std::string name;
    /// Empty unless it is in an archive.
    std::string member;
    /// It is good until the next part.
    ByteStream bytes;
    /// What it was converted from, if anything.
    std::string charset;
  };

  Contents(const ReadPlan& plan, ByteSourcePtr file)
      : plan_(plan), file_(std::move(file)), expansion_(*file_, plan.most_expansion) {}
  Contents(const Contents&) = delete;
  Contents& operator=(const Contents&) = delete;

  /// Whether the file's own bytes are rows, so that it needs none of this.
  static Result<bool> are_plain(const ReadPlan& plan, const ByteSource& file);

  Result<std::optional<Part>> next();
  [[nodiscard]] uint64_t bytes_read() const { return expansion_.bytes_read; }
  /// About the members that were left out so far, if any were.
  [[nodiscard]] std::optional<Error> warning() const;

 private:
  Result<std::optional<Part>> open();
  Result<std::optional<Part>> next_member();
  Result<Part> readable(Part part);

  const ReadPlan& plan_;
  ByteSourcePtr file_;
  Expansion expansion_;
  bool has_begun_ = false;
  std::unique_ptr<Archive> archive_;
  size_t left_out_ = 0;
  std::string first_left_out_;
};

}  // namespace erne::file

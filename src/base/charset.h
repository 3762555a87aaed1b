#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"

namespace erne {

/// Converts text between UTF-8 and another character set. One thread at a time may use it.
class Transcoder {
 public:
  /// Both take the names of Java and of iconv, in any letter case.
  static Result<Transcoder> from(std::string_view charset);
  static Result<Transcoder> to(std::string_view charset);

  /// Appends what `text` starts with, and removes that from it. Returns false if it stopped at something that cannot be
  /// converted, and true if at the end, or at a character that is cut off.
  bool convert(std::string_view& text, std::string& out);

 private:
  explicit Transcoder(std::shared_ptr<void> converter) : converter_(std::move(converter)) {}
  static Result<Transcoder> open(std::string_view charset, bool to_utf8);

  std::shared_ptr<void> converter_;
};

/// UTF-16 and UTF-32 without a byte order in their name are written big-endian, and their writer adds the mark.
bool needs_byte_order_mark(std::string_view charset);
bool is_utf8_name(std::string_view charset);
/// The form of UTF-16 or UTF-32 that a byte order mark or the null bytes at the start of text give away, or nothing.
std::string_view wide_charset_of(std::string_view head);

}  // namespace erne

#include "base/text.h"
#include "format/byte_stream.h"
#include "format/row_decoder.h"

namespace erne {
namespace {

class Reflow {
 public:
  Reflow(ByteStream stream, std::string name) : stream_(std::move(stream)), name_(std::move(name)) {}

  Result<bool> operator()(Buffer& into) {
    held_.truncate(0);
    ERNE_ASSIGN(const bool goes_on, stream_(held_));
    if (!goes_on && (in_array_ || depth_ > 0))
      return error("bad-file", "{} ends before {} is closed", name_,
                   depth_ > 0 ? fmt::format("the object on line {}", row_line_) : "its array")
          .with_help("check that it was written whole, and that no bracket is missing");
    char* const start = into.room((1 + kAddedBreak.size()) * held_.size());
    char* out = start;
    for (const char byte : held_.view()) out = pass(byte, out);
    into.advance(out - start);
    return goes_on;
  }

 private:
  char* pass(char byte, char* out) {
    const char before = std::exchange(last_, byte);
    if (byte == '\n' || byte == '\r') {
      // No string goes past its line, so one stray quote spoils one row.
      in_string_ = is_escaped_ = false;
      const bool is_told = before == '\r' && byte == '\n';
      line_ += is_told ? 0 : 1;
      *out++ = is_told ? ' ' : depth_ > 0 ? '\r' : '\n';
      return out;
    }
    *out++ = byte;
    if (in_string_) {
      in_string_ = is_escaped_ || byte != '"';
      is_escaped_ = !is_escaped_ && byte == '\\';
    } else if (byte == '"') {
      in_string_ = true;
    } else if (depth_ == 0 && (byte == (in_array_ ? ']' : '[') || (in_array_ && byte == ','))) {
      in_array_ = byte != ']';
      out[-1] = ' ';
    } else if (byte == '{' || byte == '[') {
      if (depth_++ == 0) row_line_ = line_;
    } else if ((byte == '}' || byte == ']') && depth_ > 0) {
      if (--depth_ == 0) out = std::ranges::copy(kAddedBreak, out).out;
    }
    return out;
  }

  ByteStream stream_;
  std::string name_;
  Buffer held_;
  size_t depth_ = 0;
  bool in_array_ = false;
  bool in_string_ = false;
  bool is_escaped_ = false;
  size_t line_ = 1;
  size_t row_line_ = 1;
  char last_ = 0;
};

}  // namespace

bool needs_reflow(std::string_view head) {
  head = trim(head.substr(head.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
  if (head.starts_with('[')) return trim(head.substr(1)).starts_with('{') || trim(head.substr(1)).starts_with(']');
  const size_t end = head.find_first_of("\r\n");
  if (!head.starts_with('{') || end == std::string_view::npos) return false;
  // A first row that is merely cut short has the next row after it. Lines that end with `\r` alone need this too.
  const std::string_view next = trim(head.substr(end));
  if (head[end] == '\r' && !head.contains('\n')) return true;
  return next.starts_with('"') || next.starts_with('}') || next.starts_with(',') ||
         (head.substr(end + 1).starts_with(' ') && trim(head.substr(0, end)).ends_with('['));
}

ByteStream reflowed(ByteStream stream, std::string name) { return Reflow(std::move(stream), std::move(name)); }

}  // namespace erne

#pragma once

#include "format/row_decoder.h"

namespace erne {

enum class MessageFormat : uint8_t { Json, Text, Canal, Debezium, Whole };

/// Units of data that are whole in themselves, such as the records of a topic or the replies of a server.
class Messages {
 public:
  explicit Messages(MessageFormat format) : format_(format) {}

  void add(std::string_view message);
  [[nodiscard]] size_t size() const { return starts_.size(); }
  [[nodiscard]] size_t bytes() const { return bytes_.size(); }
  void reserve(size_t bytes) { bytes_.room(bytes); }
  [[nodiscard]] std::string_view operator[](size_t index) const;

  /// For a table with event times: one for each message.
  std::vector<int64_t> times;
  /// Says where a message is from.
  Places places;

 private:
  friend class MessageDecoder;

  MessageFormat format_;
  Buffer bytes_;
  Selection starts_;
};

struct MessageOptions {
  MessageFormat format = MessageFormat::Json;
  TablePtr table;
  std::string field_delimiter = ",";
  /// Of Debezium: the only database, schema and table whose events are kept. An empty name fits any.
  std::array<std::string, 3> only_from;
};

/// Any thread may use it.
class MessageDecoder {
 public:
  MessageDecoder(MessageOptions options, std::vector<bool> wanted);

  [[nodiscard]] Result<Decoded> decode(Messages messages, RowCare care) const;

 private:
  /// Of each row, the message that it is from. Bad rows are given with theirs.
  struct Rows {
    Decoded decoded;
    Selection origins;
    std::vector<std::tuple<uint32_t, std::string, BadRow>> faults;
  };

  [[nodiscard]] Rows decode_plain(Messages& messages) const;
  [[nodiscard]] Rows decode_whole(const Messages& messages) const;
  [[nodiscard]] Rows decode_changes(const Messages& messages) const;

  MessageOptions options_;
  DecoderPtr rows_;
};

/// One row of an event of Canal or Debezium, as JSON in the plain spelling.
struct ChangeRow {
  RowKind kind = RowKind::Insert;
  std::string json;
};
/// Events that change no row of the wanted table are counted.
Result<std::vector<ChangeRow>> rows_of_change(std::string_view event, const MessageOptions& options, Tally& tally);

}  // namespace erne

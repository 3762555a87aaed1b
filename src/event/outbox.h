#pragma once

#include <deque>
#include <map>

#include "base/file.h"
#include "event/message.h"

namespace erne::event {

/// The messages that one handler has yet to get, in order and bounded. With a file, they outlive the process.
class Outbox {
 public:
  /// What is to be sent if the process ends before another will under this key takes its place. One that is empty only
  /// ends the last.
  struct Will {
    std::string key;
    std::string json;
  };
  struct Taken {
    std::vector<std::string> messages;
    /// For `settle`.
    uint64_t last = 0;
  };

  static constexpr size_t kMostBytes = size_t{32} << 20U;

  explicit Outbox(size_t most_messages) : most_messages_(most_messages) {}

  /// Takes up what the file holds, and keeps all there from now on. Returns the bytes that were damaged.
  Result<size_t> attach(const fs::path& file);

  /// A message and its will are saved as one.
  void add(Message message, const std::optional<Will>& will = std::nullopt);
  /// The oldest, which stay until they are settled. They are not dropped before `give_back`.
  Taken take(size_t most_messages, size_t most_bytes);
  void give_back() { taken_ = 0; }
  void settle(uint64_t last);

  [[nodiscard]] size_t size() const { return waiting_.size(); }
  [[nodiscard]] size_t bytes() const { return waiting_bytes_; }
  /// Those that went for want of room, in this run or an earlier one, since the user was last told.
  [[nodiscard]] uint64_t dropped() const { return dropped_; }
  void forget_dropped();
  [[nodiscard]] const std::map<std::string, std::string>& wills() const { return wills_; }
  /// It is null without a file, and after a failure to write it, which `take_failure` gives once.
  [[nodiscard]] std::shared_ptr<File> file() const { return file_; }
  std::optional<Error> take_failure() { return std::exchange(failure_, std::nullopt); }
  /// Writes the file anew once most of it is past. That waits for the disk.
  [[nodiscard]] bool needs_compacting() const;
  void compact();

 private:
  struct Entry {
    uint64_t number = 0;
    Message message;
  };

  void keep(Entry entry, const std::optional<Will>& will);
  void make_room();
  void drop(const std::deque<Entry>::iterator& entry);
  void forget_up_to(uint64_t last);
  void append(std::string_view record);
  Status rewrite();
  void give_up_file(Error cause);

  size_t most_messages_;
  std::deque<Entry> waiting_;
  size_t waiting_bytes_ = 0;
  size_t routine_ = 0;
  size_t taken_ = 0;
  uint64_t last_number_ = 0;
  uint64_t dropped_ = 0;
  std::map<std::string, std::string> wills_;
  fs::path path_;
  std::shared_ptr<File> file_;
  size_t file_bytes_ = 0;
  size_t live_file_bytes_ = 0;
  std::optional<Error> failure_;
};

}  // namespace erne::event

#pragma once

#include "base/serial.h"
#include "connector/kafka/client.h"

namespace erne::kafka {

struct Record {
  std::string_view topic;
  int32_t partition = RD_KAFKA_PARTITION_UA;
  std::optional<std::string_view> key;
  std::string_view value;
};

/// Sends records, and waits while the library's queue is full.
class Producer {
 public:
  static Result<std::unique_ptr<Producer>> open(Properties properties);
  explicit Producer(std::unique_ptr<Client> client) : client_(std::move(client)) {}

  [[nodiscard]] Client& client() { return *client_; }
  Status send(const Record& record, Host& host);
  /// Waits until the brokers have all that was sent.
  Status flush(Host& host);
  /// Repeats a step of a transaction, which is given its milliseconds, for a minute at most.
  Status insist(std::string_view action, Host& host, const std::function<Result<rd_kafka_error_t*>(int)>& step);
  /// Adds the offsets of a consumer group to the open transaction.
  Status mark(const std::string& group, const rd_kafka_topic_partition_list_t& offsets, Host& host);

 private:
  Status wait(Host& host);

  std::shared_ptr<Client> client_;
  std::map<std::string, Owned<rd_kafka_topic_t>, std::less<>> topics_;
  bool has_warned_ = false;
};

/// The records of one checkpoint, as plain data.
class HeldRecords {
 public:
  void add(const Record& record);
  [[nodiscard]] size_t bytes() const { return bytes_; }
  Committable take();

 private:
  Serializer out_;
  size_t bytes_ = 0;
};

/// Writes the records of each checkpoint in one transaction. That also sets the offset of a consumer group to the
/// number of the checkpoint, and so a later run can see whether it went through.
class Committer {
 public:
  Committer(Properties properties, std::string prefix)
      : properties_(std::move(properties)), prefix_(std::move(prefix)) {}

  Status commit(const SinkContext& context, std::span<const Committable> committables);

 private:
  Status send(const std::string& name, std::span<const Record> records, const SinkContext& context);
  Result<bool> has_marker(const std::string& name, rd_kafka_topic_partition_list_t& marker) const;

  Properties properties_;
  std::string prefix_;
  /// It has fenced all earlier ones, and each of its own transactions went through.
  std::unique_ptr<Producer> producer_;
  uint64_t committed_ = 0;
};

}  // namespace erne::kafka

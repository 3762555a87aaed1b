// The peer of the Kafka benchmark: it reads a number of records with librdkafka, and does nothing with them.
#include <librdkafka/rdkafka.h>

#include <array>
#include <span>
#include <string>

int main(int count, char** given) {
  if (count != 5) return 2;
  const std::span arguments(given, count);
  const int partitions = std::stoi(arguments[3]);
  rd_kafka_conf_t* settings = rd_kafka_conf_new();
  // With the default pause of a second after a full queue, it would mostly sleep.
  for (const auto& [name, value] :
       {std::pair<const char*, const char*>{"bootstrap.servers", arguments[1]}, {"fetch.queue.backoff.ms", "2"}})
    rd_kafka_conf_set(settings, name, value, nullptr, 0);
  rd_kafka_t* client = rd_kafka_new(RD_KAFKA_CONSUMER, settings, nullptr, 0);
  rd_kafka_topic_t* topic = rd_kafka_topic_new(client, arguments[2], nullptr);
  rd_kafka_queue_t* queue = rd_kafka_queue_new(client);
  for (int partition = 0; partition < partitions; ++partition) rd_kafka_consume_start_queue(topic, partition, 0, queue);
  std::array<rd_kafka_message_t*, 1024> records{};
  for (int64_t left = std::stoll(arguments[4]); left > 0;) {
    const ssize_t got =
        rd_kafka_consume_batch_queue(queue, 60'000, records.data(), std::min<size_t>(records.size(), left));
    if (got <= 0) return 1;
    for (rd_kafka_message_t* record : std::span(records).first(got)) {
      if (record->err != RD_KAFKA_RESP_ERR_NO_ERROR) return 1;
      rd_kafka_message_destroy(record);
    }
    left -= got;
  }
  return 0;
}

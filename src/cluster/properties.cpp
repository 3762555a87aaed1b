#include "cluster/properties.h"

#include <algorithm>

namespace erne::cluster {

const Properties& fixed_for_flink() {
  static const Properties kFixed{{"execution.runtime-mode", "STREAMING"},
                                 {"execution.checkpointing.mode", "EXACTLY_ONCE"},
                                 {"execution.checkpointing.unaligned.enabled", "false"},
                                 {"execution.checkpointing.max-concurrent-checkpoints", "1"},
                                 {"execution.checkpointing.checkpoints-after-tasks-finish", "true"},
                                 {"pipeline.operator-chaining.enabled", "true"}};
  return kFixed;
}

Span span_in_env(const Job& job, std::string_view name) {
  const config::Member* given = find_option(job.env, name);
  return given != nullptr ? given->key_span : Span();
}

Properties required_properties(const Job& job, Engine engine) {
  if (engine != Engine::Flink) return job.properties;
  const JobSettings& settings = job.settings;
  Properties all = fixed_for_flink();
  const auto set_time = [&](const char* name, std::optional<Milliseconds> time) {
    if (time) all[fmt::format("execution.checkpointing.{}", name)] = fmt::format("{} ms", time->count());
  };
  set_time("interval", settings.checkpoint_interval);
  set_time("timeout", settings.checkpoint_timeout);
  if (settings.checkpoint_pause_ms >= 0) set_time("min-pause", Milliseconds(settings.checkpoint_pause_ms));
  if (span_in_env(job, "job.retry.times").source || span_in_env(job, "job.retry.interval.seconds").source) {
    Properties usual = usual_properties(job, engine);
    std::erase_if(usual, [](const auto& entry) { return !entry.first.starts_with("restart-strategy"); });
    all.merge(usual);
  }
  for (const auto& [name, value] : job.properties) all[name] = value;
  return all;
}

Properties usual_properties(const Job& job, Engine engine) {
  const JobSettings& settings = job.settings;
  if (engine != Engine::Flink) {
    // What the executors give the driver is taken piece by piece.
    return {{"spark.app.name", settings.name}, {"spark.driver.maxResultSize", "0"}};
  }
  const std::string strategy = "restart-strategy.exponential-delay.";
  return {
      // The conductor asks for the checkpoints at the start and at the end.
      {"execution.checkpointing.interval", "365 d"},
      {"restart-strategy.type", settings.retries > 0 ? "exponential-delay" : "none"},
      {strategy + "attempts-before-reset-backoff", std::to_string(std::clamp<int64_t>(settings.retries, 1, INT32_MAX))},
      {strategy + "initial-backoff", fmt::format("{} ms", std::max<int64_t>(settings.retry_pause_seconds * 1000, 1))},
      {strategy + "max-backoff", fmt::format("{} s", std::max<int64_t>(settings.retry_pause_seconds, 60))},
      {strategy + "backoff-multiplier", "2"},
      {strategy + "reset-backoff-threshold", "2 min"}};
}

}  // namespace erne::cluster

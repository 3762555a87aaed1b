#pragma once

#include "engine/hosted/steps.h"

namespace erne::hosted {

/// The name under which a sink stages its output. It is saved, since a job may resume with other blocks around it.
struct SinkOwner {
  uint64_t job_id = 0;
  size_t ordinal = 0;

  void save(const Stage& stage, Serializer& out) const {
    out.count(kStepStateVersion).text(stage.title()).count(job_id).count(ordinal);
  }
  Status load(const Stage& stage, Deserializer& in) {
    ERNE_TRY(in.expect_version(kStepStateVersion, "a sink's state"));
    ERNE_TRY(check_identity(stage, in.text()));
    *this = {in.count(), in.count()};
    return {};
  }

  [[nodiscard]] SinkContext context(const Stage& stage, LocalHost& host, uint64_t checkpoint,
                                    std::span<const std::string> states) const {
    // There is no scratch directory, since the next writer may be on another machine.
    return {host,
            job_id,
            ordinal,
            checkpoint,
            stage.subtasks,
            states,
            {},
            host.listener(stage.id),
            stage.dead_letters.has_value()};
  }
};

}  // namespace erne::hosted

#pragma once

#include "engine/hosted/step.h"

/// These are yet to be started. Hosts use Step::open.
namespace erne::hosted {

std::unique_ptr<Step> make_source_step(const StepSetup& setup);
std::unique_ptr<Step> make_operator_step(const StepSetup& setup);
std::unique_ptr<Step> make_writer_step(const StepSetup& setup);
std::unique_ptr<Step> make_committer_step(const StepSetup& setup);

/// Of what steps save.
inline constexpr uint64_t kStepStateVersion = 1;

/// State is found by a block's place in the job file, so it says what the block was.
inline Status check_identity(const Stage& stage, std::string_view saved) {
  if (saved == stage.title()) return {};
  return error("state-mismatch", "the saved state is of another job: it has {} where this one has {}", saved,
               stage.title())
      .at(stage.span)
      .with_help("undo the change, or start this job without that state");
}

}  // namespace erne::hosted

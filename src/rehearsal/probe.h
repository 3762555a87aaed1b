#pragma once

#include "engine/plan/job.h"

namespace erne::rehearsal {

/// Tries what each source and sink needs of another system, and changes nothing there.
inline void probe(const Job& job, Diagnostics& diagnostics) {
  for (const Stage& stage : job.stages) {
    Status works = stage.source() != nullptr ? stage.source()->probe()
                   : stage.sink() != nullptr ? stage.sink()->probe()
                                             : Status();
    if (!works) diagnostics.fail(std::move(works.error()).at(stage.span));
  }
}

}  // namespace erne::rehearsal

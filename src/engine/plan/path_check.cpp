#include "engine/plan/path_check.h"

namespace erne {

void check_paths(const Job& job, const JobRequest& request, Diagnostics& diagnostics) {
  std::vector<fs::path> inputs;
  std::vector<fs::path> watched;
  std::vector<std::pair<fs::path, std::string_view>> precious{{".", "the current directory"},
                                                              {request.file->name, "the job file"}};
  if (request.state_directory) precious.emplace_back(*request.state_directory, "the state directory");
  for (const fs::path& own : request.confinement ? request.confinement->closed : std::vector<fs::path>())
    precious.emplace_back(own, "files of the server");
  for (const Stage& stage : job.stages) {
    if (const auto read = stage.source() != nullptr ? stage.source()->reads() : std::nullopt)
      precious.emplace_back(inputs.emplace_back(*read), "the job's own input");
    if (stage.source() != nullptr && stage.source()->watches() && !inputs.empty()) watched.push_back(inputs.back());
    const std::optional<fs::path> written = stage.sink() != nullptr ? stage.sink()->writes() : std::nullopt;
    if (!written) continue;
    const auto erased =
        std::ranges::find_if(precious, [&](const auto& entry) { return lies_within(entry.first, *written); });
    const bool inside_input =
        std::ranges::any_of(inputs, [&](const fs::path& input) { return lies_within(*written, input); });
    if (stage.sink()->erases() && (erased != precious.end() || inside_input)) {
      diagnostics.fail(error("save-mode", "this sink's save mode would erase {}",
                             erased != precious.end() ? erased->second : "part of the job's own input")
                           .at(stage.span)
                           .with_help("write to a directory of its own"));
    } else if (std::ranges::any_of(watched, [&](const fs::path& input) { return lies_within(*written, input); })) {
      diagnostics.fail(
          error("own-output", "this sink writes where a source watches, so the job would read its own files for ever")
              .at(stage.span)
              .with_help("write to a directory of its own"));
    } else if (inside_input) {
      diagnostics.warn(error("own-output", "this sink writes where a source reads, so another run may read its files")
                           .at(stage.span)
                           .with_help("write to a directory of its own"));
    }
  }
}

}  // namespace erne

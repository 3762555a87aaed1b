#include "engine/hosted/splits.h"

#include "engine/hosted/steps.h"

namespace erne::hosted {

std::string SavedSplit::encode() const {
  Serializer out;
  out.count(kStepStateVersion).text(source).count(number).count(all).integer(latest).flag(position.has_value());
  if (position) out.text(*position);
  return out.take();
}

Result<SavedSplit> SavedSplit::decode(const Stage& stage, std::string_view bytes) {
  constexpr std::string_view kName = "a split's state";
  Deserializer in(bytes);
  ERNE_TRY(in.expect_version(kStepStateVersion, kName));
  SavedSplit split{in.owned_text(), in.count(), in.count(), std::nullopt, in.integer()};
  if (in.flag()) split.position = in.text();
  ERNE_TRY(in.finish(kName));
  ERNE_TRY(check_identity(stage, split.source));
  if (stage.source()->enumerator() != nullptr || split.all == stage.subtasks) return split;
  return error("state-mismatch",
               "the saved state is of a {} with a parallelism of {}, which decides the rows that it gives",
               stage.plugin->name, split.all)
      .at(stage.span)
      .with_help("give this block that `parallelism`");
}

Result<std::vector<std::string>> find_splits(const Stage& stage, Host& host, std::span<const std::string> known) {
  std::vector<std::string> positions;
  for (const std::string& bytes : known) {
    ERNE_ASSIGN(SavedSplit split, SavedSplit::decode(stage, bytes));
    if (split.position) positions.push_back(std::move(*split.position));
  }
  std::vector<std::optional<std::string>> found(known.empty() ? stage.subtasks : 0);
  if (const Enumerator* enumerator = stage.source()->enumerator()) {
    Result<std::vector<std::string>> more =
        known.empty() ? enumerator->list(host) : enumerator->discover(host, positions);
    if (!more) return std::move(more.error()).at(stage.span);
    if (!more->empty()) found.assign(more->begin(), more->end());
  }
  std::vector<std::string> splits;
  splits.reserve(found.size());
  for (std::optional<std::string>& position : found)
    splits.push_back(
        SavedSplit{stage.title(), known.size() + splits.size(), known.size() + found.size(), std::move(position)}
            .encode());
  return splits;
}

}  // namespace erne::hosted

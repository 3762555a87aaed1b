#include "server/api/remarks.h"

namespace erne::server {

event::Json remarks_json(const Diagnostics& diagnostics, const SourcePtr& file, size_t shift) {
  constexpr size_t kMostOfOneSeverity = 200;
  event::Json all = event::Json::array();
  std::array<size_t, 3> counts{};
  for (const auto& [severity, detail] : diagnostics.all()) {
    if (++counts[std::to_underlying(severity)] > kMostOfOneSeverity) continue;
    all.push_back({{"severity", std::array{"note", "warning", "error"}[std::to_underlying(severity)]},
                   {"code", detail.code},
                   {"message", diagnostics.secrets.masked(detail.message)},
                   {"help", diagnostics.secrets.masked(detail.help)}});
    if (detail.span.source && (!file || detail.span.source == file))
      all.back().update({{"offset", detail.span.offset + shift}, {"length", detail.span.size}});
  }
  return all;
}

}  // namespace erne::server

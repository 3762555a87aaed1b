#include "connector/console/console_sink.h"
#include "engine/plan/job.h"
#include "sequence.h"
#include "support.h"

namespace erne::testing {
namespace {

std::string next_numbers(Reader& reader, size_t most) {
  Poll poll = unwrap(reader.poll(0, most));
  return std::holds_alternative<Fetch>(poll) ? json_of(unwrap(std::get<Fetch>(poll).decode()).batch) : "the end";
}

TEST(ExampleConnector, ResumesFromItsSnapshot) {
  Diagnostics diagnostics;
  const std::vector plugins{sequence_source(), console_sink()};
  const std::optional<Job> job =
      plan_job({source_of("source { Sequence { first = 5, last = 7 } }, sink { Console {} }")}, plugins, diagnostics);
  if (!job) FAIL() << diagnostics.render();
  VirtualHost host;
  const Source& source = *job->stages[0].source();
  const std::unique_ptr<Reader> first = unwrap(source.open({.host = host}));
  EXPECT_EQ(next_numbers(*first, 2), "{\"number\":5}\n{\"number\":6}\n");
  const std::unique_ptr<Reader> resumed = unwrap(source.open({.host = host, .state = first->snapshot()}));
  EXPECT_EQ(next_numbers(*resumed, 100), "{\"number\":7}\n");
  EXPECT_EQ(next_numbers(*resumed, 100), "the end");
}

}  // namespace
}  // namespace erne::testing

#include "cli/commands.h"
#include "config/load.h"
#include "rehearsal/rehearsal.h"
#include "replay/replay.h"

namespace erne::cli {
namespace {

std::optional<config::Node> read_tests(const std::string& path, Diagnostics& diagnostics) {
  const Result<SourcePtr> source = read_source(path);
  std::optional<config::Node> root =
      diagnostics.accept(source) ? config::load(*source, config::Dialect::Hocon, {}, diagnostics) : std::nullopt;
  const config::Node* tests = root ? root->find("tests") : nullptr;
  if (!root || (tests != nullptr && !tests->items.empty())) return root;
  diagnostics.fail(error("missing-option", "this file has no list of `tests`")
                       .at({*source})
                       .with_help("each file in examples/cookbook is an example"));
  return std::nullopt;
}

}  // namespace

ExitStatus test_command(std::span<const std::string> files) {
  Diagnostics diagnostics;
  TestReport all;
  for (const std::string& file : files) {
    const std::optional<config::Node> root = read_tests(file, diagnostics);
    if (!root) continue;
    const TestReport report = root->find("job") != nullptr
                                  ? rehearsal::run_job_tests(*root, file, all_plugins(), diagnostics)
                                  : replay::run_policy_tests(*root, file, diagnostics);
    all.passed += report.passed;
    all.failed += report.failed;
    if (print(report.text) != kDone) return kFailed;
  }
  fmt::print(stderr, "{}{} passed, {} failed{}\n", diagnostics.render(), all.passed, all.failed,
             all.failed > 0 ? "; - marks what did not come, and + what was not expected" : "");
  return diagnostics.errors() > 0 ? kInvalid : all.failed > 0 ? kFailed : kDone;
}

}  // namespace erne::cli

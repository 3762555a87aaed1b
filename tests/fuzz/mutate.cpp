// Stands in for libFuzzer in builds without it: `erne_fuzz ROUNDS FILE...` runs each file, and then the same mutations
// of them in every run. The input at work is in the file `input`.

#include <fstream>
#include <random>
#include <span>
#include <sstream>
#include <vector>

#include "targets.h"

namespace {

void run_input(const std::string& input) {
  std::ofstream("input", std::ios::binary) << input;
  LLVMFuzzerTestOneInput(reinterpret_cast<const uint8_t*>(input.data()), input.size());
}

}  // namespace

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape): that is a finding
  std::vector<std::string> seeds;
  for (const char* path : std::span(words, count).subspan(2)) {
    std::ostringstream content;
    content << std::ifstream(path, std::ios::binary).rdbuf();
    run_input(seeds.emplace_back(content.str()));
  }
  const uint64_t rounds = std::stoull(words[1]);
  std::mt19937_64 random(rounds);
  for (uint64_t round = 0; round < rounds; ++round) {
    std::string input = seeds[random() % seeds.size()];
    for (uint64_t edits = 1 + random() % 3; edits > 0; --edits) {
      const std::string& other = seeds[random() % seeds.size()];
      const size_t at = random() % (input.size() + 1);
      const size_t from = random() % (other.size() + 1);
      const size_t removed = random() % 8;
      if (random() % 2 == 0) {
        input.replace(at, 1, 1, static_cast<char>(random()));
      } else {
        input.replace(at, removed, other, from, random() % 16);
      }
    }
    run_input(input);
  }
  fmt::println("{} inputs", seeds.size() + rounds);
}

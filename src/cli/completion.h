#pragma once

#include <span>
#include <string>

namespace CLI {  // NOLINT(readability-identifier-naming): the library's own
class App;
}

namespace erne::cli {

/// The scripts call the program with this as its first argument, so they never go stale.
inline constexpr std::string_view kCompleteCommand = "__complete";

/// For bash, zsh or fish.
std::string completion_script(std::string_view shell);
/// A line for each way to finish the last of `words`, with a tab and what it means. No lines stand for any file name.
std::string completions(const CLI::App& app, std::span<const std::string> words);

}  // namespace erne::cli

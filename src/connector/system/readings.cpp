#include "connector/system/readings.h"

#include <sys/statvfs.h>
#include <sys/utsname.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "base/text.h"
#include "data/number_text.h"

namespace erne::machine {
namespace {

Result<std::string> read_proc(const fs::path& path) {
  return read_file(path, size_t{64} << 20U).transform_error([](Error failure) {
    return std::move(failure).with_help("SystemMetrics needs the /proc of Linux");
  });
}

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words = split(line, " ");
  std::erase(words, "");
  return words;
}

std::vector<double> leading_numbers(std::span<const std::string_view> words) {
  std::vector<double> numbers;
  for (const std::string_view word : words) {
    const std::optional<double> number = parse_double(word);
    if (!number) break;
    numbers.push_back(*number);
  }
  return numbers;
}

/// A blank in a mount point is written `\040`.
std::string without_octal_escapes(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    unsigned char byte = text[0];
    const bool is_escape =
        byte == '\\' && text.size() >= 4 && std::from_chars(&text[1], &text[3] + 1, byte, 8).ec == std::errc();
    plain += static_cast<char>(byte);
    text.remove_prefix(is_escape ? 4 : 1);
  }
  return plain;
}

struct Mount {
  std::string_view device;
  std::string path;
};

bool is_in_reach(const Mount& mount, std::span<const Mount> all, const ConfinementPtr& confinement) {
  if (!confinement || confinement->folders.empty()) return true;
  return std::ranges::any_of(confinement->folders, [&](const fs::path& folder) {
    const auto is_nearer = [&](const Mount& other) {
      return other.path.size() > mount.path.size() && lies_within(folder, other.path);
    };
    return lies_within(mount.path, folder) || (lies_within(folder, mount.path) && std::ranges::none_of(all, is_nearer));
  });
}

}  // namespace

Result<Lines> read_lines(const fs::path& path, size_t name_at) {
  ERNE_ASSIGN(std::string text, read_proc(path));
  // A long count can follow the colon of an interface without a blank.
  std::ranges::replace(text, ':', ' ');
  Lines lines;
  for (const std::string_view line : split(text, "\n")) {
    const std::vector<std::string_view> words = words_of(line);
    if (words.size() > name_at)
      lines.emplace(replace_invalid_utf8(words[name_at]), leading_numbers(std::span(words).subspan(name_at + 1)));
  }
  return lines;
}

Result<std::vector<double>> read_numbers(const fs::path& path) {
  ERNE_ASSIGN(const std::string text, read_proc(path));
  return leading_numbers(words_of(trim(text)));
}

Result<std::vector<FileSystem>> read_file_systems(const ConfinementPtr& confinement) {
  ERNE_ASSIGN(const std::string text, read_proc("/proc/mounts"));
  std::vector<Mount> mounts;
  for (const std::string_view line : split(text, "\n")) {
    const std::vector<std::string_view> words = words_of(line);
    // Asking a network file system can block for ever. A container's root has no device.
    if (words.size() >= 3 && (words[0].starts_with("/dev/") || words[1] == "/" || words[2] == "zfs"))
      mounts.push_back({words[0], without_octal_escapes(words[1])});
  }
  std::vector<FileSystem> found;
  std::set<std::string_view> devices;
  for (const Mount& mount : mounts) {
    struct statvfs facts{};
    // An image that is mounted read-only is always full.
    if (!is_in_reach(mount, mounts, confinement) || ::statvfs(mount.path.c_str(), &facts) != 0 || facts.f_blocks == 0 ||
        (facts.f_flag & ST_RDONLY) != 0 || std::ranges::contains(found, mount.path, &FileSystem::mount) ||
        !devices.insert(mount.device).second)
      continue;
    const auto bytes = [&](fsblkcnt_t blocks) { return static_cast<double>(blocks * facts.f_frsize); };
    found.push_back({replace_invalid_utf8(mount.path), bytes(facts.f_blocks), bytes(facts.f_blocks - facts.f_bfree),
                     bytes(facts.f_bavail), static_cast<double>(facts.f_files), static_cast<double>(facts.f_ffree)});
  }
  return found;
}

std::string host_name() {
  utsname names{};
  return ::uname(&names) == 0 ? replace_invalid_utf8(names.nodename) : "localhost";
}

}  // namespace erne::machine

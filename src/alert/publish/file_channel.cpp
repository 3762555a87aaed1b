#include <fcntl.h>

#include "alert/model/alert.h"
#include "alert/publish/channels.h"

namespace erne::alert {
namespace {

struct FileOptions : ChannelOptions {
  std::string name = "eagle-alert.log";
  int64_t kilobytes = 1024;
  int64_t files = 5;
};

class FileHandler final : public event::Handler {
 public:
  FileHandler(FileOptions options, ConfinementPtr confinement)
      : options_(std::move(options)), confinement_(std::move(confinement)) {}
  [[nodiscard]] std::string name() const override { return options_.name; }
  [[nodiscard]] size_t most_at_once() const override { return 100; }
  Status deliver(std::span<const std::string> messages) override {
    return write(messages).transform_error([](Error cause) { return std::move(cause).retryable(); });
  }

 private:
  [[nodiscard]] fs::path path_of(int64_t age) const {
    return fs::absolute(age == 0 ? options_.name : fmt::format("{}.{}", options_.name, age));
  }

  Status rotate() const {
    for (int64_t age = options_.files - 1; age > 0; --age) {
      ERNE_TRY(admit(confinement_, path_of(age)));
      if (std::error_code ignored; fs::is_regular_file(path_of(age - 1), ignored))
        ERNE_TRY(rename_durably(path_of(age - 1), path_of(age)));
    }
    return options_.files == 1 ? replace_file(path_of(0), "") : Status();
  }

  Status write(std::span<const std::string> alerts) const {
    const fs::path path = path_of(0);
    ERNE_TRY(admit(confinement_, path));
    ERNE_TRY(make_directories(path.parent_path()));
    std::error_code absent;
    uint64_t size = fs::file_size(path, absent);
    if (!absent && std::cmp_greater_equal(size, options_.kilobytes * 1024)) ERNE_TRY(rotate());
    ERNE_ASSIGN(File file, File::open(path, O_RDWR | O_CREAT | O_APPEND));
    size = fs::file_size(path, absent);
    // A line that a crash has torn must not take the next with it.
    std::array<char, 1> last{'\n'};
    if (size > 0) ERNE_TRY(file.read_at(size - 1, last));
    std::string lines = last[0] == '\n' ? "" : "\n";
    for (const std::string& alert : alerts)
      lines += fmt::format("{} {}\n", clock_text(Json::parse(alert)["alertTimestamp"]), alert);
    ERNE_TRY(file.write(lines));
    ERNE_TRY(file.sync());
    return size == 0 ? sync_directory(path.parent_path()) : Status();
  }

  FileOptions options_;
  ConfinementPtr confinement_;
};

HandlerPtr make_file(const FileOptions& options, const ChannelSetup& channel) {
  return channel.setup.admits("fileName", options.name)
             ? std::make_unique<FileHandler>(options, channel.around.confinement)
             : nullptr;
}

}  // namespace

Channel file_channel() {
  Declaration<FileOptions> declaration(
      Role::Settings, "File", "Appends a line to a file of the server: the time in UTC, and the alert as JSON.");
  declaration.optional("fileName", &FileOptions::name, "The file. Older ones get `.1`, `.2` and so on.")
      .optional("rotate_every_kb", &FileOptions::kilobytes, "The size at which it begins again.")
      .between(1, INT32_MAX)
      .optional("number_of_files", &FileOptions::files, "How many are kept.")
      .between(1, 1000);
  return Channel::of("AlertFilePublisher", declaration, make_file);
}

}  // namespace erne::alert

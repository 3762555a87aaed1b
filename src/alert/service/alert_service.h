#pragma once

#include "alert/publish/publishers.h"
#include "alert/service/topic_feed.h"
#include "settings/settings.h"

namespace erne::alert {

/// Streams, live policies and publishers. Any thread may call it.
class AlertService {
 public:
  struct Setup {
    fs::path directory;
    Settings::Alerts settings;
    ConfinementPtr confinement;
    store::Store& store;
    std::function<void(const Error&)> warn;
  };
  /// Gives the edits to make of the definitions as they are. No other edit comes in between.
  using Editor = std::function<Result<std::vector<Edit>>(const Catalog&)>;
  struct Manner {
    /// Whether a name that is not known is a mistake.
    bool is_strict = false;
    /// Whether it only tells what would change.
    bool is_trial = false;
  };
  struct Edited {
    std::vector<Change> changes;
    /// Warnings and notes.
    std::string remarks;
  };
  /// A sender's name, and a number that rises with each of its posts. One that does not is a repeat, and is left out.
  struct Sequence {
    std::string producer;
    int64_t number = 0;
  };

  static Result<std::unique_ptr<AlertService>> open(Setup setup);
  AlertService(Setup setup, History history);
  AlertService(const AlertService&) = delete;
  AlertService& operator=(const AlertService&) = delete;
  ~AlertService();

  [[nodiscard]] Catalog catalog() const { return ledger_.catalog(); }
  /// All or nothing. It is durable and in force once this returns.
  Result<Edited> edit(const Editor& editor, Manner manner);
  Result<Edited> edit(const Editor& editor) { return edit(editor, {}); }
  Result<Edited> edit(std::vector<Edit> edits) {
    return edit([&](const Catalog& /*any*/) { return std::move(edits); });
  }

  /// All or none. Returns how many were new.
  Result<size_t> post(std::string_view stream, std::string_view json,
                      const std::optional<Sequence>& sequence = std::nullopt);
  /// One of docs/events.md, for the built-in stream.
  void post_job_event(std::string_view json, std::string_view job_name);
  /// Has a data source go on from the oldest message of its topic.
  Status reset_source(const std::string& name);

  [[nodiscard]] const Ledger& ledger() const { return ledger_; }
  [[nodiscard]] const Publishers& publishers() const { return publishers_; }
  [[nodiscard]] const Settings::Alerts& settings() const { return setup_.settings; }
  /// Nothing if no stream names it.
  [[nodiscard]] std::optional<TopicFeed::Standing> feed(const std::string& source) const;

 private:
  void tend(const std::stop_token& stop);
  void align_feeds();
  Status checkpoint();

  Setup setup_;
  Surroundings around_;
  Publishers publishers_;
  Ledger ledger_;
  std::mutex editing_;
  mutable std::mutex feeds_mutex_;
  std::map<std::string, std::unique_ptr<TopicFeed>> feeds_;
  std::vector<std::unique_ptr<TopicFeed>> ending_feeds_;
  std::jthread tender_;
};

}  // namespace erne::alert

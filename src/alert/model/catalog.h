#pragma once

#include "alert/model/rule.h"

namespace erne::alert {

/// The kinds of definitions. Each may need those before it. Their numbers are stored.
enum class Section : uint8_t {
  Source,
  Stream,
  Policy,
  Publishment,
  Silence,
  Site,
  Application,
  Dashboard,
  Zone,
  Sensitivity
};

struct SectionFacts {
  /// In routes, and in the document that holds all.
  std::string_view plural;
  std::string_view noun;
  std::string_view id_member;
};

inline constexpr auto kSections = std::to_array<SectionFacts>({{"datasources", "data source", "name"},
                                                               {"streams", "stream", "streamId"},
                                                               {"policies", "policy", "name"},
                                                               {"publishments", "publishment", "name"},
                                                               {"silences", "silence", "id"},
                                                               {"sites", "site", "siteId"},
                                                               {"apps", "application", "appId"},
                                                               {"dashboards", "dashboard", "name"},
                                                               {"ipzone", "zone", "iphost"},
                                                               {"hdfsSensitivity", "sensitivity", "id"}});

inline const SectionFacts& facts_of(Section section) { return kSections[std::to_underlying(section)]; }

/// The built-in stream of the events of the server's jobs.
inline constexpr std::string_view kJobEvents = "ERNE_JOB_EVENTS";

struct Document {
  /// Its normal form, with its secrets.
  Json json;
  /// The same.
  std::string text;
  /// When the first of its id was stored, in microseconds. It tells it from an earlier one that was deleted.
  int64_t created = 0;
  /// A policy that no longer compiles has only its `failure`.
  std::variant<std::monostate, SourceDefinition, StreamDefinition, RulePtr, Publishment, Silence> parsed;
  std::string failure;

  [[nodiscard]] RulePtr rule() const {
    return std::holds_alternative<RulePtr>(parsed) ? std::get<RulePtr>(parsed) : nullptr;
  }
};

using DocumentPtr = std::shared_ptr<const Document>;

/// The policy that a column's `nodataExpression` stands for, or null.
Json no_data_policy(const DocumentPtr& document);

struct Edit {
  Section section = Section::Policy;
  /// Null removes the one with the id.
  Json given;
  std::string id;
  int64_t created = 0;

  static Edit put(Section section, Json given) { return {section, given.is_null() ? Json("") : std::move(given)}; }
  static Edit remove(Section section, std::string id) { return {section, nullptr, std::move(id)}; }
};

/// What an edit did. Either may be null.
struct Change {
  Section section = Section::Policy;
  std::string id;
  DocumentPtr before;
  DocumentPtr after;
};

/// All definitions at one moment. A copy is cheap.
class Catalog {
 public:
  using Documents = std::map<std::string, DocumentPtr, std::less<>>;

  /// With only the built-in stream.
  Catalog();

  [[nodiscard]] const Documents& all(Section section) const { return *sections_[std::to_underlying(section)]; }
  [[nodiscard]] std::vector<std::string> ids(Section section) const;
  /// These give null if there is none.
  [[nodiscard]] DocumentPtr find(Section section, std::string_view id) const;
  [[nodiscard]] std::shared_ptr<const StreamDefinition> stream(std::string_view id) const;
  [[nodiscard]] std::shared_ptr<const SourceDefinition> source(std::string_view id) const;
  [[nodiscard]] Error missing(Section section, std::string_view id) const;
  [[nodiscard]] Result<DocumentPtr> require(Section section, std::string_view id) const;

  /// Makes all edits as one, in any order, and returns what has really changed. A policy whose streams have changed is
  /// compiled again, and listed too. After a mistake, this copy is to be thrown away.
  std::vector<Change> edit(std::vector<Edit> edits, int64_t microseconds, Severity unknown, Diagnostics& diagnostics);
  /// The same, for changes that were checked when they were stored.
  std::vector<Change> replay(std::vector<Edit> edits);

 private:
  class Editor;

  std::array<std::shared_ptr<const Documents>, kSections.size()> sections_;
};

}  // namespace erne::alert

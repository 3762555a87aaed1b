#include "alert/model/catalog.h"

#include <set>

#include "alert/model/masking.h"
#include "base/text.h"

namespace erne::alert {
namespace {

Json job_events_stream() {
  Json stream{{"streamId", kJobEvents}, {"description", "The events of this server's jobs."}};
  stream["columns"].push_back({{"name", "timestamp"}, {"type", "long"}});
  for (const char* name :
       {"eventType", "jobId", "jobName", "jobStatus", "errorMessage", "pluginId", "tableName", "event"})
    stream["columns"].push_back({{"name", name}, {"required", false}});
  return stream;
}

std::string no_data_name(std::string_view stream) {
  constexpr size_t kLongestStart = 37;
  if (stream.size() <= kLongestStart) return fmt::format("{}_nodata_alert", stream);
  return replace_invalid_utf8(
      fmt::format("{}_{:08x}_nodata_alert", stream.substr(0, kLongestStart - 9), stable_hash(stream) >> 32U));
}

}  // namespace

Json no_data_policy(const DocumentPtr& document) {
  if (!document) return nullptr;
  const auto& stream = std::get<StreamDefinition>(document->parsed);
  for (const StreamDefinition::Column& column : stream.columns) {
    if (column.no_data_expression.empty()) continue;
    return {{"name", no_data_name(stream.id)},
            {"siteId", stream.site},
            {"inputStreams", {stream.id}},
            {"outputStreams", {"nodata_alert_stream"}},
            {"definition",
             {{"type", "nodataalert"},
              {"value", column.no_data_expression},
              {"properties", {{"nodataColumnName", column.name}}}}}};
  }
  return nullptr;
}

class Catalog::Editor {
 public:
  Editor(Catalog& catalog, int64_t now, Severity unknown, Diagnostics& diagnostics, bool checks)
      : catalog_(catalog), before_(catalog), now_(now), unknown_(unknown), diagnostics_(diagnostics), checks_(checks) {}

  std::vector<Change> run(std::vector<Edit> edits) {
    std::ranges::stable_sort(edits, {}, &Edit::section);
    const auto policies = std::ranges::lower_bound(edits, Section::Policy, {}, &Edit::section);
    for (const Edit& edit : std::ranges::subrange(edits.begin(), policies)) apply(edit);
    // Those that a stream generates were stored as edits of their own.
    if (checks_) generate_policies();
    for (const Edit& edit : std::ranges::subrange(policies, edits.end())) apply(edit);
    if (!changed_streams_.empty()) compile_again();
    std::vector<Change> changes;
    for (const auto& [section, id] : touched_) {
      Change change{section, id, before_.find(section, id), catalog_.find(section, id)};
      if (change.before != change.after) changes.push_back(std::move(change));
    }
    if (checks_) std::ranges::for_each(changes, std::bind_front(&Editor::check_links, this));
    return changes;
  }

 private:
  void store(Section section, const std::string& id, DocumentPtr document) {
    std::shared_ptr<Documents>& own = copies_[section];
    if (!own)
      catalog_.sections_[std::to_underlying(section)] = own = std::make_shared<Documents>(catalog_.all(section));
    touched_.emplace(section, id);
    if (section == Section::Stream) changed_streams_.insert(id);
    if (section == Section::Source) {
      for (const auto& [stream, its] : catalog_.all(Section::Stream)) {
        if (std::get<StreamDefinition>(its->parsed).source == id) changed_streams_.insert(stream);
      }
    }
    if (document) {
      (*own)[id] = std::move(document);
    } else {
      own->erase(id);
    }
  }

  void apply(const Edit& edit) {
    constexpr size_t kMostDocuments = 100'000;
    const SectionFacts& facts = facts_of(edit.section);
    const std::string id = edit.given.is_null() ? edit.id : text_of(edit.given, facts.id_member);
    const DocumentPtr former = before_.find(edit.section, id);
    DocumentPtr document = edit.given.is_null() ? nullptr : read(edit, former);
    if (document && former && document->text == former->text) document = former;
    if (document == catalog_.find(edit.section, id) || (!document && !edit.given.is_null())) return;
    if (edit.section == Section::Stream && id == kJobEvents && former) {
      diagnostics_.fail(error("conflict", "the stream {} is built in, and cannot be changed", id));
    } else if (checks_ && document && !former && catalog_.all(edit.section).size() >= kMostDocuments) {
      diagnostics_.fail(error("too-large", "a server has at most {} {}", with_commas(kMostDocuments), facts.plural));
    } else {
      store(edit.section, id, std::move(document));
    }
  }

  /// Null after a mistake.
  DocumentPtr read(const Edit& edit, const DocumentPtr& former) {
    const size_t errors = diagnostics_.errors();
    const SectionFacts& facts = facts_of(edit.section);
    Json given = edit.given;
    if (checks_) diagnostics_.accept(unmask(edit.section, given, former ? former->json : Json()));
    auto document = std::make_shared<Document>();
    // With another topic it is another source, which starts from now.
    const bool goes_on =
        former && (edit.section != Section::Source || text_of(former->json, "topic") == text_of(given, "topic"));
    document->created = edit.created != 0 ? edit.created : goes_on ? former->created : now_;
    Members in(given, fmt::format("a {}", facts.noun), unknown_, diagnostics_);
    std::optional<PolicyDefinition> policy;
    switch (edit.section) {
      case Section::Source: document->parsed = read_source(in); break;
      case Section::Stream: document->parsed = read_stream(in); break;
      case Section::Policy: policy = read_policy(in); break;
      case Section::Publishment: document->parsed = read_publishment(in); break;
      case Section::Silence: document->parsed = read_silence(in); break;
      // Whoever keeps the others here has checked them.
      default: in.required(facts.id_member);
    }
    document->json = edit.section > Section::Silence ? given : in.finish();
    if (checks_ && diagnostics_.errors() > errors) return nullptr;
    if (policy) compile(std::move(*policy), *document);
    document->text = event::to_text(document->json);
    return document;
  }

  void compile(PolicyDefinition policy, Document& document) {
    Diagnostics own;
    const RulePtr rule = compile_rule(std::move(policy), catalog_, own);
    for (const auto& [severity, detail] : own.all()) diagnostics_.add(severity, detail);
    document.parsed = rule;
    document.failure = rule ? "" : verdict(own).error().message;
    if (!rule) return;
    Json& json = document.json;
    if (json["inputStreams"].empty()) {
      for (const Rule::Input& input : rule->inputs) json["inputStreams"].push_back(input.stream->id);
    }
    if (json["outputStreams"].empty()) {
      for (const Rule::Output& output : rule->outputs) json["outputStreams"].push_back(output.name);
    }
  }

  void generate_policies() {
    for (const std::string& id : changed_streams_) {
      Json policy = no_data_policy(catalog_.find(Section::Stream, id));
      const Json former = no_data_policy(before_.find(Section::Stream, id));
      if (!policy.is_null() && former.is_null() && before_.find(Section::Policy, no_data_name(id)))
        diagnostics_.fail(
            error("conflict", "the `nodataExpression` of {} would replace the policy {}", id, no_data_name(id))
                .with_help("delete or rename that first"));
      else if (policy != former)
        apply({Section::Policy, std::move(policy), no_data_name(id)});
    }
  }

  void compile_again() {
    for (const auto& [name, document] : before_.all(Section::Policy)) {
      const auto has_changed = [&](const Json& stream) { return changed_streams_.contains(plain_text(stream)); };
      if (catalog_.find(Section::Policy, name) != document ||
          std::ranges::none_of(document->json["inputStreams"], has_changed))
        continue;
      const auto is_gone = [&](const Json& stream) { return !catalog_.stream(plain_text(stream)); };
      if (const auto gone = std::ranges::find_if(document->json["inputStreams"], is_gone);
          checks_ && gone != document->json["inputStreams"].end()) {
        diagnostics_.fail(
            error("conflict", "the stream {} is still read by the policy {}", plain_text(*gone), quote(name))
                .with_help("delete or change that first"));
      } else if (DocumentPtr again = read(Edit::put(Section::Policy, document->json), document)) {
        store(Section::Policy, name, std::move(again));
      }
    }
  }

  /// A misspelt name would keep alerts from people.
  void check_outputs(const Publishment& publishment) {
    std::vector<std::string> streams;
    std::vector<std::string> columns;
    for (const std::string& name : publishment.policies) {
      const DocumentPtr policy = catalog_.find(Section::Policy, name);
      if (!policy || !policy->rule()) return;
      for (const Rule::Output& output : policy->rule()->outputs) {
        streams.push_back(output.name);
        std::ranges::copy(field_names(output.fields), std::back_inserter(columns));
      }
    }
    const auto check = [&](std::span<const std::string> wanted, std::span<const std::string> known,
                           std::string_view noun) {
      for (const std::string& name : wanted) {
        if (!name.empty() && !known.empty() && !std::ranges::contains(known, name))
          diagnostics_.add(unknown_, error("unknown-column", "the publishment {}: none of its policies has the {} {}",
                                           quote(publishment.name), noun, quote(name))
                                         .with_help(did_you_mean(name, known)));
      }
    };
    check(publishment.streams, streams, "output stream");
    check(publishment.key_columns, columns, "column");
    check({&publishment.state_column, 1}, columns, "column");
  }

  void check_links(const Change& change) {
    if (change.section == Section::Source && !change.after) {
      for (const auto& [id, stream] : catalog_.all(Section::Stream)) {
        if (std::get<StreamDefinition>(stream->parsed).source == change.id)
          diagnostics_.fail(error("conflict", "the data source {} still feeds the stream {}", quote(change.id), id)
                                .with_help("delete or change that first"));
      }
    }
    const auto warn_unless_there = [&](Section section, const std::string& id) {
      if (id.empty() || id == kAllPolicies || catalog_.find(section, id)) return;
      Error absent = catalog_.missing(section, id);
      absent.message =
          fmt::format("the {} {}: {} so far", facts_of(change.section).noun, quote(change.id), absent.message);
      diagnostics_.add(unknown_, std::move(absent));
    };
    if (!change.after) return;
    if (const auto* stream = std::get_if<StreamDefinition>(&change.after->parsed)) {
      warn_unless_there(Section::Source, stream->source);
      if (std::ranges::count_if(stream->columns,
                                [](const auto& column) { return !column.no_data_expression.empty(); }) > 1)
        diagnostics_.fail(
            error("bad-value", "the stream {}: only one column may have a `nodataExpression`", quote(change.id)));
    }
    if (const auto* publishment = std::get_if<Publishment>(&change.after->parsed)) {
      for (const std::string& policy : publishment->policies) warn_unless_there(Section::Policy, policy);
      check_outputs(*publishment);
    }
    if (change.section == Section::Silence) warn_unless_there(Section::Policy, text_of(change.after->json, "policyId"));
  }

  Catalog& catalog_;
  const Catalog before_;
  int64_t now_;
  Severity unknown_;
  Diagnostics& diagnostics_;
  bool checks_;
  std::map<Section, std::shared_ptr<Documents>> copies_;
  std::set<std::pair<Section, std::string>> touched_;
  std::set<std::string> changed_streams_;
};

Catalog::Catalog() {
  sections_.fill(std::make_shared<const Documents>());
  replay({Edit::put(Section::Stream, job_events_stream())});
}

std::vector<std::string> Catalog::ids(Section section) const {
  return all(section) | std::views::keys | std::ranges::to<std::vector>();
}

DocumentPtr Catalog::find(Section section, std::string_view id) const {
  const auto found = all(section).find(id);
  return found != all(section).end() ? found->second : nullptr;
}

std::shared_ptr<const StreamDefinition> Catalog::stream(std::string_view id) const {
  const DocumentPtr document = find(Section::Stream, id);
  return {document, document ? &std::get<StreamDefinition>(document->parsed) : nullptr};
}

std::shared_ptr<const SourceDefinition> Catalog::source(std::string_view id) const {
  const DocumentPtr document = find(Section::Source, id);
  return {document, document ? &std::get<SourceDefinition>(document->parsed) : nullptr};
}

Error Catalog::missing(Section section, std::string_view id) const {
  constexpr size_t kMostCompared = 1000;
  return error("not-found", "there is no {} {}", facts_of(section).noun, quote(id))
      .with_help(all(section).size() <= kMostCompared ? did_you_mean(id, ids(section)) : "");
}

Result<DocumentPtr> Catalog::require(Section section, std::string_view id) const {
  if (DocumentPtr document = find(section, id)) return document;
  return missing(section, id);
}

std::vector<Change> Catalog::edit(std::vector<Edit> edits, int64_t microseconds, Severity unknown,
                                  Diagnostics& diagnostics) {
  return Editor(*this, microseconds, unknown, diagnostics, true).run(std::move(edits));
}

std::vector<Change> Catalog::replay(std::vector<Edit> edits) {
  Diagnostics told_before;
  return Editor(*this, 0, Severity::Note, told_before, false).run(std::move(edits));
}

}  // namespace erne::alert

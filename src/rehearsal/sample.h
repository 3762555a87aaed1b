#pragma once

#include "engine/plan/job.h"

namespace erne::rehearsal {

/// One output of a stage, and what pushdown keeps from those who look at it. It outlives its job.
struct Outlet {
  size_t stage = 0;
  size_t output = 0;
  std::string block;
  std::string label;
  TablePtr table;
  /// The columns that nothing reads, whose values mean nothing.
  std::vector<std::string> unread;
  /// The filter that has seen the rows before, if one has.
  std::optional<std::string> screen;

  /// As in a run of the job. A rehearsal has no pushdown.
  static Outlet of(const Job& job, size_t stage, size_t output);
};

/// Those of all stages but sinks, as a rehearsal has them.
std::vector<Outlet> rehearsed_outlets(const Job& job);

/// Rows of one outlet as JSON.
class Sample {
 public:
  Sample(Outlet outlet, Secrets secrets, size_t most_rows = SIZE_MAX, size_t most_bytes = SIZE_MAX);

  /// Takes as many rows as it has room for.
  void add(const Batch& batch);
  void note(std::string_view text) { notes_.push_back(secrets_.masked(text)); }
  [[nodiscard]] bool is_full() const { return is_cut_ || rows_.size() >= most_rows_; }

  /// `block`, `label`, `table`, `columns`, `rows` and `kinds`, without braces.
  [[nodiscard]] std::string members() const;
  /// An object of those, `step` and `notes`.
  [[nodiscard]] std::string json() const;

 private:
  [[nodiscard]] std::vector<size_t> shown_columns() const;
  [[nodiscard]] std::string cell(const Column& column, size_t row) const;
  void cut(std::string_view reason);

  Outlet outlet_;
  Secrets secrets_;
  size_t most_rows_;
  size_t bytes_left_;
  bool is_cut_ = false;
  std::vector<std::string> rows_;
  std::vector<std::string> kinds_;
  std::vector<std::string> notes_;
};

}  // namespace erne::rehearsal

#pragma once

#include "database/core/connection.h"

namespace erne::jdbc {

enum class SchemaMode : uint8_t { Create, Recreate, MustExist, Ignore };
enum class DataMode : uint8_t { Append, Drop, MustBeEmpty, Custom };
enum class NameCase : uint8_t { Original, Upper, Lower };

/// A statement of the job, cut at its parameters.
struct GivenStatement {
  /// One more than there are columns.
  std::vector<std::string> pieces;
  std::vector<size_t> columns;
};

struct WritePlan {
  /// Of the database that the table is in, and of the one that the URL names.
  db::Address address;
  std::string first_database;
  TablePtr input;
  std::optional<GivenStatement> statement;
  db::TableName target;
  NameCase name_case = NameCase::Original;
  std::vector<size_t> key;
  bool upserts = true;
  bool updates_key = true;
  bool is_exactly_once = false;
  SchemaMode schema_mode = SchemaMode::Create;
  DataMode data_mode = DataMode::Append;
  bool creates_indexes = true;
  std::string custom_sql;

  [[nodiscard]] std::string name_of(std::string_view column) const;
};

/// Makes, empties or checks the table for a new job.
Status apply_save_modes(const WritePlan& plan);
/// Gives the table the columns of `plan.input`. Doing it again changes nothing.
Status alter_table(db::Connection& connection, const WritePlan& plan, const SchemaChange& change);
/// The table's own name for each column of the input.
Result<std::vector<std::string>> target_names(const db::NativeTable& target, const WritePlan& plan);

/// `plan_of` gives the plan of a sink that was made again.
Result<std::unique_ptr<Writer>> open_table_writer(const WritePlan& plan, const SinkContext& context,
                                                  const WritePlan& (*plan_of)(const Sink&));

}  // namespace erne::jdbc
